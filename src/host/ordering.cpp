// Running totals and sorting: work along an axis, in which order matters.
#include <algorithm>
#include <array>
#include <numeric>

#include "graph/scalar.h"
#include "host/routines.h"
#include "support/real_types.h"

namespace tenfold::host {
namespace {

using Inputs = std::span<const ArrayView>;

template <class T>
bool comes_before(T a, T b) {
  return a < b || (b != b && a == a);
}

template <class T>
void sort_rows(const T* source, int64_t size, int64_t length, bool gives_order, void* result) {
  for (int64_t start = 0; start < size; start += length) {
    const T* row = source + start;
    if (gives_order) {
      int64_t* order = static_cast<int64_t*>(result) + start;
      std::iota(order, order + length, 0);
      std::stable_sort(order, order + length,
                       [&](int64_t i, int64_t j) { return comes_before(row[i], row[j]); });
    } else {
      T* sorted = static_cast<T*>(result) + start;
      std::copy_n(row, length, sorted);
      std::sort(sorted, std::partition(sorted, sorted + length, [](T x) { return x == x; }));
    }
  }
}

}  // namespace

RoutinePointer cumulate_routine(ir::Combine combine, int axis) {
  return make_routine(
      text("cumulate {} {}", name_of(combine), axis), [=](Inputs inputs, ir::Results& results) {
        const ArrayView& x = inputs[0];
        auto* totals = static_cast<char*>(results.allocate(0, x.dtype, x.shape));
        x.copy_to(totals);
        const int64_t width = ArrayView{nullptr, x.dtype, x.shape.subspan(axis + 1)}.size();
        const auto row_bytes = width * static_cast<int64_t>(size_of(x.dtype));
        const int64_t rows = width == 0 ? 0 : x.size() / width;
        for (int64_t row = 0; row < rows; ++row) {
          if (row % x.shape[axis] == 0) continue;
          char* current = totals + row * row_bytes;
          const std::array<ir::Column, 2> operands{
              {{current, x.dtype}, {current - row_bytes, x.dtype}}};
          ir::apply_each(op_of(combine), x.dtype, operands, current, width);
        }
      });
}

RoutinePointer sort_routine(bool gives_order) {
  return make_routine(gives_order ? "argsort" : "sort", [=](Inputs inputs, ir::Results& results) {
    const ArrayView& x = inputs[0];
    void* result = results.allocate(0, gives_order ? DType::Int64 : x.dtype, x.shape);
    visit_real_type(x.dtype, [&]<class T>(T) {
      sort_rows(static_cast<const T*>(x.data), x.size(), x.shape.back(), gives_order, result);
    });
  });
}

RoutinePointer nonzero_routine() {
  return make_routine("nonzero", [](Inputs inputs, ir::Results& results) {
    const ArrayView& x = inputs[0];
    const auto* mask = static_cast<const uint8_t*>(x.data);
    const int64_t count = x.size() - std::count(mask, mask + x.size(), 0);
    auto* flat = static_cast<int64_t*>(results.allocate(0, DType::Int64, {&count, 1}));
    for (int64_t i = 0, found = 0; found < count; ++i) {
      flat[found] = i;
      found += mask[i] != 0;
    }
    for (int axis = x.rank() - 1; axis > 0; --axis) {
      auto* along = static_cast<int64_t*>(results.allocate(axis, DType::Int64, {&count, 1}));
      for (int64_t i = 0; i < count; ++i) {
        along[i] = flat[i] % x.shape[axis];
        flat[i] /= x.shape[axis];
      }
    }
  });
}

}  // namespace tenfold::host

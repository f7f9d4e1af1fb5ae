// Running totals. Each is added up in order, so that it rounds as NumPy's does.
#include <array>
#include <functional>

#include "graph/scalar.h"
#include "host/blas.h"
#include "host/routines.h"

namespace tenfold::host {
namespace {

/// `blocks` of `length` rows of `width` elements. Totals run down the rows.
struct Layout {
  int64_t blocks, length, width;
};

/// Several runs at once, since each step of one waits for the last.
template <int kRuns, class T, class Combine>
void cumulate_runs(const T* x, T* totals, int64_t length, Combine combine) {
  std::array<T, kRuns> running;
  for (int r = 0; r < kRuns; ++r) totals[r * length] = running[r] = x[r * length];
  for (int64_t i = 1; i < length; ++i) {
    for (int r = 0; r < kRuns; ++r) running[r] = combine(running[r], x[r * length + i]);
    for (int r = 0; r < kRuns; ++r) totals[r * length + i] = running[r];
  }
}

template <class T, class Combine>
void cumulate(const T* x, T* totals, Layout layout, Combine combine) {
  const auto [blocks, length, width] = layout;
  const int64_t area = length * width;
  int64_t block = 0;
  for (; width == 1 && block + 4 <= blocks; block += 4) {
    cumulate_runs<4>(x + block * area, totals + block * area, length, combine);
  }
  for (; block < blocks; ++block) {
    const T* source = x + block * area;
    T* target = totals + block * area;
    if (width == 1) {
      cumulate_runs<1>(source, target, length, combine);
      continue;
    }
    std::copy_n(source, width, target);
    for (int64_t i = width; i < area; ++i) target[i] = combine(target[i - width], source[i]);
  }
}

/// For any operation and real type, through the definitions of graph/scalar.h.
void cumulate_by_rows(const ArrayView& x, char* totals, Layout layout, ir::Combine combine) {
  x.copy_to(totals);
  const auto row_bytes = layout.width * static_cast<int64_t>(size_of(x.dtype));
  for (int64_t row = 0; row < layout.blocks * layout.length; ++row) {
    if (row % layout.length == 0) continue;
    char* current = totals + row * row_bytes;
    const std::array<ir::Column, 2> operands{{{current, x.dtype}, {current - row_bytes, x.dtype}}};
    ir::apply_each(op_of(combine), x.dtype, operands, current, layout.width);
  }
}

}  // namespace

RoutinePointer cumulate_routine(ir::Combine combine, int axis) {
  const std::string name = text("cumulate {} {}", name_of(combine), axis);
  return make_routine(name, [=](Inputs inputs, ir::Results& results) {
    const ArrayView& x = inputs[0];
    void* totals = results.allocate(0, x.dtype, x.shape);
    if (x.size() == 0) return;
    const Layout layout{ArrayView{nullptr, x.dtype, x.shape.first(axis)}.size(), x.shape[axis],
                        ArrayView{nullptr, x.dtype, x.shape.subspan(axis + 1)}.size()};
    const bool adds = combine == ir::Combine::Add;
    if ((!adds && combine != ir::Combine::Mul) || x.dtype == DType::Bool ||
        x.dtype == DType::Float16) {
      return cumulate_by_rows(x, static_cast<char*>(totals), layout, combine);
    }
    const auto run = [&]<class T>(T) {
      // Narrow integers would be promoted to int, whose overflow is undefined.
      using Wide = std::conditional_t<sizeof(T) < 4, unsigned, T>;
      const auto* source = static_cast<const T*>(x.data);
      if (adds) return cumulate(source, static_cast<T*>(totals), layout, std::plus<Wide>());
      cumulate(source, static_cast<T*>(totals), layout, std::multiplies<Wide>());
    };
    if (!is_integer(x.dtype)) return visit_blas_type(x.dtype, run);
    switch (size_of(x.dtype)) {
      case 1: return run(uint8_t{});
      case 2: return run(uint16_t{});
      case 4: return run(uint32_t{});
      default: return run(uint64_t{});
    }
  });
}

}  // namespace tenfold::host

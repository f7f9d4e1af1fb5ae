// Direct correlation, in one or two dimensions.
#include "host/matrices.h"
#include "host/simd/vector_kernels.h"

namespace tenfold::host {
namespace {

/// Adds the correlation of one row of x with one row of the kernel to one row of sums.
template <class T>
struct RowCorrelator {
  void in_scalars(const T* x, const T* kernel, T* sums) const {
    for (int64_t j = 0; j < taps; ++j) {
      const int64_t end = std::min(count, length + lead - j);
      for (int64_t i = std::max<int64_t>(lead - j, 0); i < end; ++i) {
        sums[i] += x[i + j - lead] * kernel[j];
      }
    }
  }

  void operator()(const T* x, const T* kernel, T* sums) const {
    if constexpr (std::is_floating_point_v<T>) {
      // The margin's zeros would turn an infinite weight into NaN.
      if (lead == 0 || all_finite(kernel, taps)) {
        if (lead > 0) x = std::copy_backward(x, x + length, margined + length);
        return vector_kernels<T>().correlate(x, length, kernel, taps, lead, sums, count);
      }
    }
    in_scalars(x, kernel, sums);
  }

  int64_t length, taps, lead, count;
  /// Room for a row of x, between zeros.
  T* margined;
};

template <class T>
void correlate(Inputs inputs, int axes, bool full, ir::Results& results) {
  // A vector is a matrix of one row here.
  const auto rows_of = [&](const ArrayView& view) {
    Matrices<T> stack(view, axes);
    if (axes == 1) std::swap(stack.rows, stack.columns);
    return stack;
  };
  const Matrices<T> x = rows_of(inputs[0]), kernel = rows_of(inputs[1]);
  const auto extent = [&](int64_t length, int64_t taps) {
    return full ? length + taps - 1 : length - taps + 1;
  };
  const int64_t height = extent(x.rows, kernel.rows), width = extent(x.columns, kernel.columns);
  const DType dtype = inputs[0].dtype;
  T* sums =
      static_cast<T*>(axes == 1 ? allocate_stack(results, 0, dtype, x.batch, {width})
                                : allocate_stack(results, 0, dtype, x.batch, {height, width}));
  std::fill_n(sums, x.count * height * width, T{});
  if (x.area() == 0 || kernel.area() == 0) return;

  Scratch scratch;
  constexpr int64_t kMargin = VectorKernels<T>::kMargin;
  T* margined = scratch.take<T>(full ? x.columns + 2 * kMargin : kMargin) + kMargin;
  if (full) {
    std::fill_n(margined - kMargin, kMargin, T{});
    std::fill_n(margined + x.columns, kMargin, T{});
  }
  const RowCorrelator<T> add{x.columns, kernel.columns, full ? kernel.columns - 1 : 0, width,
                             margined};
  for (int64_t b = 0; b < x.count; ++b) {
    for (int64_t i = 0; i < height; ++i, sums += width) {
      for (int64_t j = 0; j < kernel.rows; ++j) {
        const int64_t row = i + j - (full ? kernel.rows - 1 : 0);
        if (row < 0 || row >= x.rows) continue;
        add(x[b] + row * x.columns, kernel[b] + j * kernel.columns, sums);
      }
    }
  }
}

}  // namespace

RoutinePointer correlate_routine(int axes, bool full) {
  const std::string name = text("correlate {} {:d}", axes, full);
  return make_routine(name, [=](Inputs inputs, ir::Results& results) {
    visit_summed_type(inputs[0].dtype,
                      [&]<class T>(T) { correlate<T>(inputs, axes, full, results); });
  });
}

}  // namespace tenfold::host

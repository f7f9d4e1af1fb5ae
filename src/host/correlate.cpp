// Direct correlation, in one or two dimensions.
#include <utility>

#include "host/matrices.h"
#include "host/simd/vector_kernels.h"

namespace tenfold::host {
namespace {

/// Sums are made this many at a time, so that they stay in the cache from zero to their last term.
constexpr int64_t kBlock = 2048;

/// Correlates rows of x, of `length` elements, with rows of the kernel.
template <class T>
class RowCorrelator {
 public:
  RowCorrelator(Scratch& scratch, int64_t length, int64_t taps, bool full)
      : length_(length),
        taps_(taps),
        lead_(full ? taps - 1 : 0),
        margined_(scratch.take<T>((full ? std::min(length, kBlock + taps) : 0) + 2 * kMargin) +
                  kMargin) {
    if (full) std::fill_n(margined_ - kMargin, kMargin, T{});
  }

  /// Adds to `count` sums, of which the first is number `first` of its row.
  void add(const T* x, const T* kernel, int64_t first, int64_t count, T* sums) {
    const int64_t begin = std::max<int64_t>(first - lead_, 0), lead = lead_ - first + begin;
    const int64_t reach = count + taps_ - 1, length = std::min(length_ - begin, reach - lead);
    x += begin;
    if constexpr (std::is_floating_point_v<T>) {
      // The margin's zeros would turn an infinite weight into NaN.
      if (length == reach || all_finite(kernel, taps_)) {
        if (length < reach) x = between_zeros(x, length);
        return vector_kernels<T>().correlate(x, length, kernel, taps_, lead, sums, count);
      }
    }
    for (int64_t j = 0; j < taps_; ++j) {
      const int64_t end = std::min(count, length + lead - j);
      for (int64_t i = std::max<int64_t>(lead - j, 0); i < end; ++i) {
        sums[i] += x[i + j - lead] * kernel[j];
      }
    }
  }

 private:
  static constexpr int64_t kMargin = VectorKernels<T>::kMargin;

  const T* between_zeros(const T* x, int64_t length) {
    if (std::exchange(margined_length_, length) != length)
      std::fill_n(margined_ + length, kMargin, T{});
    std::copy_n(x, length, margined_);
    return margined_;
  }

  int64_t length_, taps_, lead_;
  T* margined_;
  int64_t margined_length_ = 0;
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
  if (x.area() == 0 || kernel.area() == 0)
    return void(std::fill_n(sums, x.count * height * width, T{}));

  Scratch scratch;
  RowCorrelator<T> correlator(scratch, x.columns, kernel.columns, full);
  for (int64_t b = 0; b < x.count; ++b) {
    for (int64_t i = 0; i < height; ++i, sums += width) {
      for (int64_t first = 0; first < width; first += kBlock) {
        const int64_t count = std::min(kBlock, width - first);
        std::fill_n(sums + first, count, T{});
        for (int64_t j = 0; j < kernel.rows; ++j) {
          const int64_t row = i + j - (full ? kernel.rows - 1 : 0);
          if (row < 0 || row >= x.rows) continue;
          correlator.add(x[b] + row * x.columns, kernel[b] + j * kernel.columns, first, count,
                         sums + first);
        }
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

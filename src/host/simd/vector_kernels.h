// Kernels for sorting, signals and sparse products.
#pragma once

#include <cstdint>

namespace tenfold::host {

void sort_keys(uint32_t* keys, int64_t count);
void sort_keys(uint64_t* keys, int64_t count);

/// Complex numbers, with their parts in separate arrays.
struct SplitComplex {
  double* real;
  double* imag;
};

/// One pass of Stockham's self-sorting Fourier transform, for a radix of 2, 3, 4, 5 or 7. It turns
/// `width` interleaved transforms of length `radix * count` into `radix * width` of length `count`.
/// `twiddles` has, for each p below `count`, powers 1 to `radix - 1` of that length's root to the
/// p.
void fourier_pass(int radix, int64_t count, int64_t width, const double* twiddles,
                  SplitComplex source, SplitComplex target);

/// For float and double.
template <class T>
struct VectorKernels {
  /// `sums[i] += x[i + j - lead] * kernel[j]`, for i below `count`. There are `kMargin` zeros on
  /// each side of x, unless every index is in range.
  void (*correlate)(const T* x, int64_t length, const T* kernel, int64_t taps, int64_t lead,
                    T* sums, int64_t count);
  /// `sums += weights[i] * rows[indices[i]]`, for i below `count`, and dense rows of `width`.
  void (*gather_rows)(const T* weights, const int32_t* indices, int64_t count, const T* rows,
                      int64_t width, T* sums);
  /// `sums[indices[i]] += weights[i] * row`.
  void (*scatter_row)(const T* weights, const int32_t* indices, int64_t count, const T* row,
                      int64_t width, T* sums);
  /// `products[i] = dot(row, rows[indices[i]])`.
  void (*dot_rows)(const T* row, const int32_t* indices, int64_t count, const T* rows,
                   int64_t width, T* products);

  static constexpr int64_t kMargin = 128;
};

template <class T>
const VectorKernels<T>& vector_kernels();

}  // namespace tenfold::host

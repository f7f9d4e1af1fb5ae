// Kernels for row-major matrices of float or double that fit in the cache.
//
// OpenBLAS multiplies near the processor's peak, but its factorisations and triangular solves reach
// a fraction of that until n is in the high hundreds.
#pragma once

#include <cstdint>

namespace tenfold::host {

/// A matrix read through steps of any sign, so that a transpose or a reversal costs nothing.
template <class T>
struct Stepped {
  /// `stride` is the length of a stored row.
  static Stepped of(const T* data, int64_t stride, bool transposed) {
    return {data, transposed ? 1 : stride, transposed ? stride : 1};
  }
  const T& operator()(int64_t row, int64_t column) const {
    return data[row * row_step + column * column_step];
  }
  Stepped from(int64_t row, int64_t column) const {
    return {&(*this)(row, column), row_step, column_step};
  }

  const T* data;
  int64_t row_step;
  int64_t column_step;
};

/// One triangle of an n by n matrix, of whose steps one is 1.
template <class T>
struct Triangle {
  Stepped<T> elements;
  int64_t n;
  bool lower;
  bool unit_diagonal;
};

template <class T>
struct MatrixKernels {
  /// False, with `factor` unset, for a matrix that is not positive definite.
  bool (*cholesky)(const T* a, T* factor, int64_t n);
  /// Solves `a x = b` for dense b and x, which may be the same.
  void (*substitute)(const Triangle<T>& a, const T* b, T* x, int64_t columns);
  /// As `ir::Lu` describes.
  void (*lu)(const T* a, T* factors, int64_t* pivots, int64_t m, int64_t n);
};

template <class T>
const MatrixKernels<T>& matrix_kernels();

}  // namespace tenfold::host

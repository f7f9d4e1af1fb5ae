// Products with the Householder reflections that LAPACK's factorisations leave behind.
//
// Up to a few hundred rows, LAPACK's own routines reach a quarter of this speed. Unlike the
// factorisations, these products decide no sign and no order, so doing them here changes neither.
#pragma once

#include <cstdint>

#include "host/simd/matrix_kernels.h"

namespace tenfold::host {

/// Beyond this, a panel leaves the first cache, and LAPACK's blocks do better.
inline constexpr int64_t kLongestReflector = 256;

/// `H_0 H_1 ... H_(count - 1)`, where `H_k = I - scales(k, 0) v v^T`. Of the `length` elements of
/// v, the first k are 0, the next is 1, and the others are in column k of `vectors`.
template <class T>
struct Reflectors {
  Stepped<T> vectors;
  Stepped<T> scales;
  int64_t length;
  int64_t count;
};

/// Replaces x, whose rows are `row_step` apart, with `q x`. For float and double.
template <class T>
void reflect(const Reflectors<T>& q, T* x, int64_t row_step, int64_t columns);

}  // namespace tenfold::host

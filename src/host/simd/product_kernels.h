// Products of float or double matrices that have a short side.
//
// OpenBLAS packs both operands into panels, which for these shapes takes as long as multiplying.
// Here the left one is read where it lies.
#pragma once

#include "host/simd/matrix_kernels.h"

namespace tenfold::host {

/// The dense product of an m by k and a k by n matrix. One of b's steps is 1, and k is not 0.
template <class T>
void multiply_in_tiles(Stepped<T> a, Stepped<T> b, T* product, int64_t m, int64_t k, int64_t n);

}  // namespace tenfold::host

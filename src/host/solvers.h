// Products and solves of single dense row-major matrices, for the types that BLAS takes.
#pragma once

#include <cstdint>

namespace tenfold::host {

/// The product of a, m by k, and b, k by n. Each is dense, or the transpose of a dense matrix.
template <class T>
void multiply(const T* a, bool a_transposed, const T* b, bool b_transposed, T* product, int64_t m,
              int64_t k, int64_t n);

/// Replaces b, n by n, with the solution of `a x = b`, or with NaN for a singular matrix.
template <class T>
void solve_square(const T* a, T* b, int64_t n);

}  // namespace tenfold::host

// Products, linear algebra and transforms. Matrices lie in the last two axes, and the axes before
// them broadcast. A singular or indefinite matrix gives NaN, and does not throw.
#pragma once

#include "tenfold/tensor.h"

namespace tenfold {

/// NumPy's `dot`.
Tensor dot(const Tensor& a, const Tensor& b);
/// NumPy's `a @ b`.
Tensor matmul(const Tensor& a, const Tensor& b);
/// Sums over pairs of axes.
Tensor tensordot(const Tensor& a, const Tensor& b, const Axes& a_axes, const Axes& b_axes);
/// Of the flattened operands.
Tensor outer(const Tensor& a, const Tensor& b);
/// Of two matrices.
Tensor kron(const Tensor& a, const Tensor& b);
Tensor block_diag(const Tensors& blocks);
Tensor matrix_transpose(const Tensor& a);
Tensor trace(const Tensor& a);

// ---- Solves. b is a vector if it has one axis, and matrices otherwise.

enum class Assume : uint8_t { General, Symmetric, PositiveDefinite };
/// Of a symmetric or positive definite matrix, reads the lower triangle.
Tensor solve(const Tensor& a, const Tensor& b, Assume assume = Assume::General);
Tensor solve_triangular(const Tensor& a, const Tensor& b, bool lower, bool unit_diagonal = false);
/// Given the result of `cholesky`.
Tensor cho_solve(const Tensor& factor, const Tensor& b, bool lower = true);
/// The x of least norm that brings `a x` closest to b, for one matrix a.
Tensor lstsq(const Tensor& a, const Tensor& b);

Tensor inv(const Tensor& a);
Tensor pinv(const Tensor& a);
Tensor det(const Tensor& a);
struct SignedLog {
  Tensor sign, logabsdet;
};
SignedLog slogdet(const Tensor& a);
Tensor expm(const Tensor& a);

// ---- Factorisations

/// Reads the triangle that it gives.
Tensor cholesky(const Tensor& a, bool lower = true);

/// a is `matmul(l, u)[rows]`.
struct LuFactors {
  Tensor rows, l, u;
};
LuFactors lu(const Tensor& a);

struct QrFactors {
  Tensor q, r;
};
/// The vectors that `full_matrices` adds have no derivative, here and in `svd`.
QrFactors qr(const Tensor& a, bool full_matrices = false);

struct SvdFactors {
  Tensor u, s, vh;
};
SvdFactors svd(const Tensor& a, bool full_matrices = false);
Tensor svdvals(const Tensor& a);

struct Eigenpairs {
  Tensor values;
  Tensor vectors;  ///< In columns.
};
/// Of a Hermitian matrix, from its lower triangle. The values rise.
Eigenpairs eigh(const Tensor& a);
Tensor eigvalsh(const Tensor& a);
/// The results are complex.
Eigenpairs eig(const Tensor& a);

// ---- Along the last axis, as NumPy's

/// Without `full`, only where one operand covers the other.
Tensor convolve1d(const Tensor& a, const Tensor& b, bool full = true);
Tensor fft(const Tensor& x);
Tensor ifft(const Tensor& x);
Tensor rfft(const Tensor& x);
Tensor irfft(const Tensor& x, const Tensor& length);

}  // namespace tenfold

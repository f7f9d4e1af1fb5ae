// Linear algebra with NumPy's and SciPy's meaning. Operands are cast to the type that LAPACK would
// use, their leading axes broadcast, and their lengths are checked.
#pragma once

#include "graph/library.h"
#include "host/routines.h"
#include "ops/extents.h"

namespace tenfold::ops {

// ---- Operands for the builders of graph/library.h

/// `x` as matrices of a type that LAPACK takes.
Value as_matrices(const Value& x, const std::string& operation);
Value as_square_matrices(const Value& x, const std::string& operation);
/// The operands, of one type that LAPACK takes, with one batch ahead of cores of these ranks.
Values with_one_batch(const Values& operands, const Axes& core_ranks, const std::string& operation);
/// `x`, checked to have these last extents.
Value with_core(const Value& x, const Shape& core, const std::string& operation);
Value conjugate(const Value& x);
Value matrix_transpose(const Value& x);
/// The conjugate transpose.
Value adjoint(const Value& x);

// ---- Solves. With `b_rank` 1, b is a stack of vectors. A singular matrix gives NaN.

/// What is known of a matrix. Of the last three, only one triangle is read.
enum class Structure : uint8_t { General, Tridiagonal, Symmetric, Hermitian, PositiveDefinite };

Value solve_system(const Value& a, const Value& b, int b_rank,
                   Structure structure = Structure::General, bool lower = false);
Value solve_with_triangle(const Value& a, const Value& b, int b_rank, bool lower,
                          bool unit_diagonal);
Value solve_with_cholesky(const Value& factor, const Value& b, int b_rank, bool lower);
/// `factors` are those of `tridiagonal_lu`. A singular matrix gives infinities here.
Value solve_with_tridiagonal_lu(const Values& factors, const Value& b, int b_rank, bool transposed);
/// Solves `a x + x b = c`. Unless a and b are `in_schur_form`, they may be any square matrices.
Value solve_sylvester(const Value& a, const Value& b, const Value& c, bool in_schur_form);
/// NumPy's `lstsq`, for one matrix and a matrix b: the solution, the squared residuals, the rank
/// and the singular values. A `cutoff` outside (0, 1) means the machine's precision.
Values least_squares(const Value& a, const Value& b, const Value& cutoff);

// ---- Functions of a matrix

/// The sign of the determinant, and the logarithm of its magnitude.
Values signed_log_determinant(const Value& a);
Value determinant(const Value& a);
/// NaN for a singular matrix.
Value matrix_inverse(const Value& a);
/// Whether each matrix meets a zero pivot.
Value is_singular(const Value& a);
/// Singular values below 1e-15 of the largest count as zero.
Value pseudo_inverse(const Value& a, bool hermitian = false);
/// The principal root. NaN for a real matrix with a negative eigenvalue.
Value matrix_sqrt(const Value& a);
/// Of matrices of any dtypes.
Value block_diagonal(const Values& blocks);

// ---- Factorisations

/// Reads the triangle that it gives. All NaN for a matrix that is not positive definite.
Value cholesky_factor(const Value& a, bool lower);
/// The order p, L and U, for which a is `(L U)[p]`.
Values lu_factors(const Value& a);
/// The permutation that the swaps of `ir::Lu::pivots` make, for a square matrix.
Value pivots_to_permutation(const Value& pivots);
/// LAPACK's packed QR factorisation: the matrix, the reflections' scales, and the columns' order.
Values householder(const Value& a, bool pivoting);
/// Q, from the first two results of `householder`.
Value reflection_product(const Value& packed, const Value& scales, bool full);
/// Of a Hermitian matrix, from one triangle. If b is not null, of `a v = w b v` for a positive
/// definite b. `robust` is as in `ir::EighMethod`.
ir::Eigen hermitian_eigen(const Value& a, const Value& b, bool with_vectors, bool lower,
                          bool robust = false);
/// T and Z, for which a is `Z T Z^H`.
Values schur(const Value& a, host::Leading leading);
/// S, T, Q and Z, for which a is `Q S Z^H` and b is `Q T Z^H`. Then the numerators and the
/// denominators of the eigenvalues.
Values generalised_schur(const Value& a, const Value& b, host::Leading leading);
/// The results of LAPACK's `gttrf`, from the diagonals below, on and above the main one.
Values tridiagonal_lu(const Value& below, const Value& on, const Value& above);

}  // namespace tenfold::ops

#include "graph/elementwise.h"
#include "ops/creation.h"
#include "ops/linalg.h"
#include "ops/shapes.h"

namespace tenfold::ops {
namespace {

using namespace ir;

/// The type of a stack with the batch of the matrices `a`.
Type stack_like(const Value& a, DType dtype, const Shape& core) {
  Type type{dtype, {a.shape().begin(), a.shape().end() - 2}};
  type.shape.insert(type.shape.end(), core.begin(), core.end());
  return type;
}

Extent shorter_side(const Value& a) { return min(a.extent(a.rank() - 2), a.shape().back()); }

/// Square matrices of one type and shape.
Values square_pair(const Value& a, const Value& b, const std::string& operation) {
  Values pair = with_one_batch({as_square_matrices(a, operation), b}, {2, 2}, operation);
  pair[1] = conform(pair[1], pair[0].shape(), operation);
  return pair;
}

}  // namespace

Value cholesky_factor(const Value& a, bool lower) {
  const Value matrix = as_square_matrices(a, "cholesky");
  // The transpose of a Hermitian matrix is its conjugate, so none is needed here.
  return lower ? cholesky(matrix) : matrix_transpose(cholesky(matrix_transpose(matrix)));
}

Values lu_factors(const Value& a) {
  const Value matrix = as_matrices(a, "lu");
  const Lu parts = lu(matrix);
  const int rank = matrix.rank();
  const Extent& k = parts.pivots.shape().back();
  const Value left = slice(parts.factors, rank - 1, {0, k});
  const Value offsets = diagonal_numbers(matrix.extent(rank - 2), k);
  return {argsort(parts.permutation), select(offsets < 0, left, cast(eq(offsets, 0), left.dtype())),
          triangle(slice(parts.factors, rank - 2, {0, k}), false)};
}

Value pivots_to_permutation(const Value& pivots) {
  normalize_axis(-1, pivots.rank(), "pivots_to_permutation");
  const Value swaps = cast(pivots, DType::Int64);
  return batched_call(host::permutation_routine(), {swaps}, swaps.rank() - 1, {swaps.type()})[0];
}

Values householder(const Value& a, bool pivoting) {
  const Value matrix = as_matrices(a, "qr");
  return batched_call(host::householder_routine(pivoting), {matrix}, matrix.rank() - 2,
                      {matrix.type(), stack_like(matrix, matrix.dtype(), {shorter_side(matrix)}),
                       stack_like(matrix, DType::Int64, {matrix.shape().back()})});
}

Value reflection_product(const Value& packed, const Value& scales, bool full) {
  Values inputs = with_one_batch({packed, scales}, {2, 1}, "qr");
  const Value& a = inputs[0];
  const Extent m = a.extent(a.rank() - 2), k = shorter_side(a);
  inputs[1] = with_core(inputs[1], {k}, "qr");
  return batched_call(host::reflection_product_routine(full), inputs, a.rank() - 2,
                      {stack_like(a, a.dtype(), {m, full ? m : k})})[0];
}

Eigen hermitian_eigen(const Value& a, const Value& b, bool with_vectors, bool lower, bool robust) {
  const auto in_lower = [&](const Value& x) { return lower ? x : adjoint(x); };
  if (!b) return eigh(in_lower(as_square_matrices(a, "eigh")), with_vectors, {robust, !lower});

  const Values pair = square_pair(a, b, "eigh");
  const Value factor = cholesky(in_lower(pair[1])), half = in_lower(pair[0]);
  const Value matrix = triangle(half, true) + adjoint(triangle(half, true, -1));
  const auto divide = [&](const Value& x) { return solve_triangular(factor, x, true, false); };
  Eigen found = eigh(divide(adjoint(divide(matrix))), with_vectors, {robust, !lower});
  if (with_vectors) found.vectors = solve_triangular(adjoint(factor), found.vectors, false, false);
  return found;
}

Values schur(const Value& a, host::Leading leading) {
  const Value matrix = as_square_matrices(a, "schur");
  return batched_call(host::schur_routine(leading), {matrix}, matrix.rank() - 2,
                      {matrix.type(), matrix.type()});
}

Values generalised_schur(const Value& a, const Value& b, host::Leading leading) {
  const Values pair = square_pair(a, b, "qz");
  const Value& first = pair[0];
  std::vector<Type> types(4, first.type());
  for (const DType dtype : {complex_type(first.dtype()), first.dtype()}) {
    types.push_back(stack_like(first, dtype, {first.shape().back()}));
  }
  return batched_call(host::qz_routine(leading), pair, first.rank() - 2, types);
}

Values tridiagonal_lu(const Value& below, const Value& on, const Value& above) {
  const std::string name = "tridiagonal LU";
  Values bands = with_one_batch({below, on, above}, {1, 1, 1}, name);
  const Extent n = bands[1].shape().back();
  for (const int i : {0, 2}) bands[i] = with_core(bands[i], {at_least_zero(n - 1)}, name);
  Type second = bands[1].type();
  second.shape.back() = at_least_zero(n - 2);
  return batched_call(host::tridiagonal_lu_routine(), bands, bands[1].rank() - 1,
                      {bands[0].type(),
                       bands[1].type(),
                       bands[2].type(),
                       second,
                       {DType::Int32, bands[1].shape()}});
}

}  // namespace tenfold::ops

// Operands, solves and functions of a matrix. The factorisations are in linalg_factors.cpp.
#include "ops/linalg.h"

#include <cmath>

#include "graph/elementwise.h"
#include "graph/print.h"
#include "ops/broadcasting.h"
#include "ops/creation.h"
#include "ops/products.h"
#include "ops/reductions.h"
#include "ops/shapes.h"
#include "support/text.h"

namespace tenfold::ops {
namespace {

using namespace ir;

DType lapack_type(DType dtype) { return std::max(inexact_type(dtype), DType::Float32); }

void require_rank(const Value& x, int64_t rank, const std::string& operation) {
  if (x.rank() >= rank) return;
  fail(ErrorKind::Type, "{}: needs rank {} or more, but got {}", operation, rank,
       to_string(x.type()));
}

/// A matrix, or the one that it is the transpose of, so that both share one factorisation.
Value untransposed(const Value& a) {
  const Value turned = matrix_transpose(a);
  return turned.op() == Op::Transpose ? a : turned;
}

/// Runs `solver` on a square a and a matrix b that fit.
template <class Solver>
Value solve_by(const Value& a, const Value& b, int b_rank, const std::string& operation,
               const Solver& solver) {
  require_rank(b, b_rank, operation);
  const Values operands = with_one_batch(
      {as_square_matrices(a, operation), b_rank == 1 ? expand_dims(b, {b.rank()}) : b}, {2, 2},
      operation);
  const Shape core{operands[0].shape().back(), operands[1].shape().back()};
  const Value x = solver(operands[0], with_core(operands[1], core, operation));
  return b_rank == 1 ? squeeze(x, {x.rank() - 1}) : x;
}

/// The whole matrix that one triangle stands for.
Value mirrored(const Value& a, bool lower, bool hermitian) {
  const Extent& n = a.shape().back();
  const Value offsets = diagonal_numbers(n, n);
  const Value whole =
      select(lower ? offsets <= 0 : offsets >= 0, a, hermitian ? adjoint(a) : matrix_transpose(a));
  if (!hermitian || !is_complex(a.dtype())) return whole;
  return select(eq(offsets, 0), cast(elementwise(Op::Real, {a}), a.dtype()), whole);
}

Value any_zero(const Value& vectors) { return reduce_axes(eq(vectors, 0), Combine::Or, {-1}); }

Value solve_tridiagonal(const Value& a, const Value& b) {
  const Values factors = tridiagonal_lu(diagonal(a, -1), diagonal(a), diagonal(a, 1));
  const Value singular = expand_dims(any_zero(factors[1]), {b.rank() - 2, b.rank() - 1});
  return select(singular, NAN, solve_with_tridiagonal_lu(factors, b, 2, false));
}

/// Which of the values are above a fraction of the largest in magnitude.
Value is_significant(const Value& values, const Value& cutoff) {
  const Value sizes = abs(values);
  return sizes > cutoff * reduce(sizes, Combine::Max, {values.rank() - 1});
}

/// `left`, with each column divided by its value, or zero where that is not significant.
Value divide_columns(const Value& left, const Value& values, const Value& significant) {
  const Value scales = cast(select(significant, 1 / values, 0), left.dtype());
  return left * expand_dims(scales, {values.rank() - 1});
}

}  // namespace

Value as_matrices(const Value& x, const std::string& operation) {
  require_rank(x, 2, operation);
  return cast(x, lapack_type(x.dtype()));
}

Value as_square_matrices(const Value& x, const std::string& operation) {
  const Value a = as_matrices(x, operation);
  const Extent &m = a.extent(a.rank() - 2), &n = a.shape().back();
  if (m == n) return a;
  Shape shape = a.shape();
  shape.back() = shape[shape.size() - 2] = n.is_constant() ? n : m;
  // A transpose stays outermost, where solves can see it.
  const Value stored = untransposed(a);
  const Value checked =
      guard(stored, eq(m.value(), n.value()),
            {operation + ": needs a square matrix, but got ", " by ", ""}, {m.value(), n.value()});
  const Value square = slice(checked, whole(shape));
  return stored == a ? square : matrix_transpose(square);
}

Values with_one_batch(const Values& operands, const Axes& core_ranks,
                      const std::string& operation) {
  DType dtype = DType::Float32;
  std::vector<Shape> batches;
  for (const Value& x : operands) {
    const int64_t core_rank = core_ranks[batches.size()];
    require_rank(x, core_rank, operation);
    dtype = promote_types(dtype, lapack_type(x.dtype()));
    batches.emplace_back(x.shape().begin(), x.shape().end() - core_rank);
  }
  Values stretched;
  for (const Value& x : operands) {
    Shape shape = common_shape(batches);
    shape.insert(shape.end(), x.shape().end() - core_ranks[stretched.size()], x.shape().end());
    stretched.push_back(broadcast_to(cast(x, dtype), shape, operation));
  }
  return stretched;
}

Value with_core(const Value& x, const Shape& core, const std::string& operation) {
  Shape shape = x.shape();
  std::copy_backward(core.begin(), core.end(), shape.end());
  return conform(x, shape, operation);
}

Value conjugate(const Value& x) {
  if (!is_complex(x.dtype())) return x;
  return elementwise(Op::Complex, {elementwise(Op::Real, {x}), -elementwise(Op::Imag, {x})});
}

Value matrix_transpose(const Value& x) { return move_axis(x, x.rank() - 1, x.rank() - 2); }
Value adjoint(const Value& x) { return matrix_transpose(conjugate(x)); }

Value solve_system(const Value& a, const Value& b, int b_rank, Structure structure, bool lower) {
  return solve_by(a, b, b_rank, "solve", [&](const Value& matrix, const Value& right) {
    switch (structure) {
      case Structure::Tridiagonal: return solve_tridiagonal(matrix, right);
      case Structure::Symmetric: return solve(mirrored(matrix, lower, false), right);
      case Structure::Hermitian: return solve(mirrored(matrix, lower, true), right);
      case Structure::PositiveDefinite:
        return solve_with_cholesky(cholesky(lower ? matrix : adjoint(matrix)), right, 2, true);
      default: return solve(untransposed(matrix), right, untransposed(matrix) != matrix);
    }
  });
}

Value solve_with_triangle(const Value& a, const Value& b, int b_rank, bool lower,
                          bool unit_diagonal) {
  return solve_by(a, b, b_rank, "solve_triangular", [&](const Value& matrix, const Value& right) {
    return solve_triangular(matrix, right, lower, unit_diagonal);
  });
}

Value solve_with_cholesky(const Value& factor, const Value& b, int b_rank, bool lower) {
  return solve_by(factor, b, b_rank, "cho_solve", [&](const Value& c, const Value& right) {
    const Value halfway = solve_triangular(lower ? c : adjoint(c), right, true, false);
    return solve_triangular(lower ? adjoint(c) : c, halfway, false, false);
  });
}

Value solve_with_tridiagonal_lu(const Values& factors, const Value& b, int b_rank,
                                bool transposed) {
  const std::string name = "tridiagonal solve";
  require_rank(b, b_rank, name);
  Values inputs = with_one_batch({b_rank == 1 ? expand_dims(b, {b.rank()}) : b, factors.at(0),
                                  factors.at(1), factors.at(2), factors.at(3)},
                                 {2, 1, 1, 1, 1}, name);
  const Extent n = inputs[2].shape().back();
  inputs[0] = with_core(inputs[0], {n, inputs[0].shape().back()}, name);
  for (const int i : {1, 3, 4}) {
    inputs[i] = with_core(inputs[i], {at_least_zero(n - (i == 4 ? 2 : 1))}, name);
  }
  const Value pivots = with_core(cast(factors.at(4), DType::Int32), {n}, name);
  inputs.push_back(broadcast_to(pivots, inputs[2].shape(), name));
  const Value x = batched_call(host::tridiagonal_solve_routine(transposed), inputs,
                               inputs[0].rank() - 2, {inputs[0].type()})[0];
  return b_rank == 1 ? squeeze(x, {x.rank() - 1}) : x;
}

Value solve_sylvester(const Value& a, const Value& b, const Value& c, bool in_schur_form) {
  const std::string name = "solve_sylvester";
  Values inputs = with_one_batch({as_square_matrices(a, name), as_square_matrices(b, name), c},
                                 {2, 2, 2}, name);
  inputs[2] = with_core(inputs[2], {inputs[0].shape().back(), inputs[1].shape().back()}, name);
  return batched_call(
      in_schur_form ? host::triangular_sylvester_routine() : host::sylvester_routine(), inputs,
      inputs[0].rank() - 2, {inputs[2].type()})[0];
}

Values least_squares(const Value& a, const Value& b, const Value& cutoff) {
  const Values operands = with_one_batch({a, b}, {2, 2}, "lstsq");
  const Value& matrix = operands[0];
  if (matrix.rank() != 2) fail(ErrorKind::Type, "lstsq: takes one matrix, not a batch");
  const Svd parts = svd(matrix, Basis::Reduced);
  const double precision = std::ldexp(1, parts.s.dtype() == DType::Float32 ? -24 : -53);
  const Value given = cast(cutoff, parts.s.dtype());
  const Value significant =
      is_significant(parts.s, select((given > 0) & (given < 1), given, precision));
  const Value x = matrix_product(divide_columns(adjoint(parts.vh), parts.s, significant),
                                 matrix_product(adjoint(parts.u), operands[1]));
  const Value rank = reduce_all(cast(significant, DType::Int64), Combine::Add);

  const Value misses =
      abs(with_core(operands[1], {matrix.extent(0), x.extent(1)}, "lstsq") - matmul(matrix, x));
  const Value n = matrix.extent(1).value();
  const Value is_overdetermined = eq(rank, n) & (matrix.extent(0).value() > n);
  const Extent count(select(is_overdetermined, x.extent(1).value(), 0));
  return {x, slice(reduce_axes(misses * misses, Combine::Add, {0}), 0, {0, count}), rank, parts.s};
}

Values signed_log_determinant(const Value& a) {
  const Lu parts = lu(untransposed(as_square_matrices(a, "det")));
  const Value pivots = conform(diagonal(parts.factors), parts.pivots.shape(), "det");
  const Value sizes = abs(pivots);
  const Value signs = is_complex(pivots.dtype())
                          ? select(eq(sizes, 0), 0, pivots / cast(sizes, pivots.dtype()))
                          : elementwise(Op::Sign, {pivots});
  const Value stays = eq(parts.pivots, iota(parts.pivots.shape().back()));
  const Value sign = reduce_axes(select(stays, signs, -signs), Combine::Mul, {-1});
  // A singular matrix has a positive zero.
  return {select(eq(sign, 0), 0, sign), reduce_axes(log(sizes), Combine::Add, {-1})};
}

Value determinant(const Value& a) {
  // A product of the pivots could overflow on its way to a result that does not.
  const Values parts = signed_log_determinant(a);
  return parts[0] * cast(exp(parts[1]), parts[0].dtype());
}

Value matrix_inverse(const Value& a) {
  const Value matrix = as_square_matrices(a, "inv"), stored = untransposed(matrix);
  return stored == matrix ? inverse(matrix) : matrix_transpose(inverse(stored));
}

Value is_singular(const Value& a) {
  return any_zero(diagonal(lu(untransposed(as_square_matrices(a, "inv"))).factors));
}

Value pseudo_inverse(const Value& a, bool hermitian) {
  const Value matrix = as_matrices(a, "pinv");
  const Value cutoff = constant(real_type(matrix.dtype()), 1e-15);
  if (hermitian) {
    const auto [values, vectors] = eigh(as_square_matrices(matrix, "pinv"), true);
    return matmul(divide_columns(vectors, values, is_significant(values, cutoff)),
                  adjoint(vectors));
  }
  const auto [s, u, vh] = svd(matrix, Basis::Reduced);
  return matmul(divide_columns(adjoint(vh), s, is_significant(s, cutoff)), adjoint(u));
}

Value matrix_sqrt(const Value& a) {
  const Value matrix = as_square_matrices(a, "sqrtm");
  return batched_call(host::sqrtm_routine(), {matrix}, matrix.rank() - 2, {matrix.type()})[0];
}

Value block_diagonal(const Values& blocks) {
  if (blocks.empty()) fail(ErrorKind::Value, "block_diag: needs at least one matrix");
  std::vector<Shape> batches;
  Extent rows = 0, columns = 0;
  for (const Value& block : blocks) {
    require_rank(block, 2, "block_diag");
    batches.emplace_back(block.shape().begin(), block.shape().end() - 2);
    rows = rows + block.extent(block.rank() - 2);
    columns = columns + block.shape().back();
  }
  Shape shape = common_shape(batches);
  shape.insert(shape.end(), {rows, columns});
  const Values promoted = promote(blocks);
  Value joined = zeros({promoted[0].dtype(), shape});
  Region region = whole(shape);
  Range &down = region[region.size() - 2], &across = region.back();
  for (const Value& block : promoted) {
    shape[shape.size() - 2] = down.count = block.extent(block.rank() - 2);
    shape.back() = across.count = block.shape().back();
    joined = update(joined, region, broadcast_to(block, shape, "block_diag"), Combine::Set);
    down.start = down.start + down.count;
    across.start = across.start + across.count;
  }
  return joined;
}

}  // namespace tenfold::ops

// The tangents of solves, factorisations and extremes.
#include "autodiff/algebra.h"
#include "autodiff/rules.h"
#include "graph/elementwise.h"
#include "graph/library.h"
#include "ops/creation.h"
#include "ops/shapes.h"

namespace tenfold::autodiff {
namespace {

using namespace ir;
using ops::adjoint;
using ops::triangle;

int row_axis(const Value& a) { return a.rank() - 2; }
int column_axis(const Value& a) { return a.rank() - 1; }
const Extent& rows(const Value& a) { return a.extent(row_axis(a)); }
const Extent& columns(const Value& a) { return a.extent(column_axis(a)); }
Value first_rows(const Value& a, const Extent& k) { return slice(a, row_axis(a), {0, k}); }
Value first_columns(const Value& a, const Extent& k) { return slice(a, column_axis(a), {0, k}); }
Value as_row(const Value& vectors) { return expand_dims(vectors, {vectors.rank() - 1}); }
Value as_column(const Value& vectors) { return expand_dims(vectors, {vectors.rank()}); }
Value diagonal_numbers(const Value& a) { return ops::diagonal_numbers(rows(a), columns(a)); }
Value on_diagonal(const Value& a) { return eq(diagonal_numbers(a), 0); }

/// The diagonal of `a^T b`.
Value column_dots(const Value& a, const Value& b) {
  return squeeze(reduce(a * b, Combine::Add, {row_axis(a)}), {row_axis(a)});
}

/// `b u^-1`, for an upper triangle u.
Value divide_by_upper(const Value& b, const Value& u) {
  return matrix_transpose(solve_triangular(matrix_transpose(u), matrix_transpose(b), true, false));
}

/// The Hermitian matrix that a lower triangle stands for.
Value from_lower(const Value& a) {
  const Value mirrored = select(diagonal_numbers(a) <= 0, a, adjoint(a));
  return is_complex(a.dtype()) ? 0.5 * (mirrored + adjoint(mirrored)) : mirrored;
}

/// `a[i, j] / (w[j] - w[i])`, and zero on the diagonal.
Value over_gaps(const Value& a, const Value& w) {
  const Value is_diagonal = on_diagonal(a);
  return select(is_diagonal, 0, a / select(is_diagonal, 1, as_row(w) - as_column(w)));
}

/// Elements that tie share the derivative.
Value extreme_tangent(const Axes& axes, const Value& wins, const Value& t) {
  const Value ties = max(reduce(cast(wins, t.dtype()), Combine::Add, axes), 1);
  return reduce(select(wins, t, 0), Combine::Add, axes) / ties;
}

Value solve_tangent(const Node& node, Values inputs, const Value& x, const Values& tangents) {
  const bool flag = node.ints()[0];
  Value change = tangents[0];
  if (node.op == Op::SolveTriangular) {
    change = triangle(change, flag, flag ? -node.ints()[1] : node.ints()[1]);
  } else if (flag) {
    change = matrix_transpose(change);
  }
  inputs[1] = add(tangents[1], -matmul(change, x));
  return make(node.op, x.type(), inputs, node.attributes);
}

Value cholesky_tangent(const Value& l, const Value& t) {
  const Value half = solve_triangular(l, from_lower(t), true, false);
  const Value inner = solve_triangular(l, adjoint(half), true, false);
  return matmul(l, triangle(select(on_diagonal(inner), 0.5 * inner, inner), true));
}

/// L and U are made square, with ones on the rest of their diagonals.
Value lu_tangent(const Value& a, const Value& t, bool diagonal_only) {
  const Lu parts = lu(a);
  const Extent &m = rows(a), &n = columns(a), &k = parts.pivots.shape().back();
  Value l = pad_end(first_columns(parts.factors, k), column_axis(a), m);
  l = select(on_diagonal(l), 1, triangle(l, true, -1));
  Value u = pad_end(first_rows(parts.factors, k), row_axis(a), n);
  u = select(on_diagonal(u) & (iota(n) >= k.value()), 1, triangle(u, false));
  const Value inner =
      divide_by_upper(solve_triangular(l, take_in_order(t, parts.permutation), true, true), u);
  if (diagonal_only) return inner * parts.factors;
  return matmul(l, triangle(inner, true, -1)) + matmul(triangle(inner, false), u);
}

/// The vectors that complete a basis are not unique, so only a square factor may be asked to have
/// them.
Value as_factor(const Value& tangent, const Value& factor, const char* operation) {
  return factor ? conform(tangent, factor.shape(), operation) : Value();
}

/// The node's own if its vectors are wanted, since their signs must match.
Basis basis_for(const Node& node, const Values& results) {
  return results[1] || results[2] ? static_cast<Basis>(node.ints()[0]) : Basis::Reduced;
}

Values qr_tangents(const Node& node, const Value& a, const Values& results, const Value& t) {
  const Qr parts = qr(a, basis_for(node, results));
  const Extent k = min(rows(a), columns(a));
  const Value q = first_columns(parts.q, k), r = first_rows(parts.r, k);
  const Value scaled = divide_by_upper(first_columns(t, k), first_columns(r, k));
  const Value inner = matmul(matrix_transpose(q), scaled), below = triangle(inner, true, -1);
  const Value turn = below - matrix_transpose(below);
  const Value dr = triangle(matmul(matrix_transpose(q), t) - matmul(turn, r), false);
  return {results[0] ? pad_end(dr, row_axis(a), rows(results[0])) : dr,
          as_factor(scaled + matmul(q, turn - inner), results[1], "the derivative of a full qr")};
}

Values svd_tangents(const Node& node, const Value& a, const Values& results, const Value& t) {
  const Svd parts = svd(a, basis_for(node, results));
  const Value& s = parts.s;
  const Extent& k = s.shape().back();
  const Value u = first_columns(parts.u, k), v = matrix_transpose(first_rows(parts.vh, k));
  // The change of `own`, given the change of the matrix that maps `other` onto it.
  const auto vectors_tangent = [&](const Value& own, const Value& other, const Value& change) {
    const Value moved = matmul(change, other), inner = matmul(matrix_transpose(own), moved);
    const Value weighted = inner * as_row(s);
    Value within = matmul(own, over_gaps(weighted + matrix_transpose(weighted), s * s));
    if (rows(own) == k) return within;
    return within +
           select(rows(own).value() > k.value(), (moved - matmul(own, inner)) / as_row(s), 0);
  };
  const char* operation = "the derivative of a full svd";
  return {column_dots(u, matmul(t, v)), as_factor(vectors_tangent(u, v, t), results[1], operation),
          as_factor(matrix_transpose(vectors_tangent(v, u, matrix_transpose(t))), results[2],
                    operation)};
}

Values eigh_tangents(const Node& node, const Value& a, const Value& t) {
  // The signs of the vectors depend on the method, so that must stay the same.
  Attributes attributes = node.attributes;
  attributes.ints[0] = true;
  const Value pairs = make(Op::Eigh, node.type, {a}, attributes);
  const Value w = result(pairs, 0, {a.dtype(), {a.shape().begin(), a.shape().end() - 1}});
  const Value v = result(pairs, 1, a.type());
  const Value moved = matmul(from_lower(t), v);
  return {column_dots(v, moved), matmul(v, over_gaps(matmul(matrix_transpose(v), moved), w))};
}

/// Each vector keeps a length of 1, and its largest element stays real.
Values eig_tangents(const Value& a, const Value& t) {
  const auto [w, v] = eig(a, true);
  const Value left = inverse(v), moved = matmul(cast(t, v.dtype()), v);
  const Value change = matmul(v, over_gaps(matmul(left, moved), w));
  const Value is_largest = eq(expand_dims(iota(rows(v)), {1}), argmax(abs(v), row_axis(v)));
  const auto largest = [&](Op part, const Value& x) {
    return reduce(select(is_largest, elementwise(part, {x}), 0), Combine::Add, {row_axis(x)});
  };
  const Value stretch = elementwise(Op::Real, {as_row(column_dots(conjugate(v), change))});
  const Value turn = largest(Op::Imag, change) / largest(Op::Real, v);
  return {column_dots(matrix_transpose(left), moved),
          change - v * elementwise(Op::Complex, {stretch, turn})};
}

}  // namespace

Value expm_change(const Value& a, const Value& direction) {
  const Extent& n = rows(a);
  const Value block =
      concat({concat({a, direction}, column_axis(a)), concat({zeros(a.type()), a}, column_axis(a))},
             row_axis(a));
  return slice(first_rows(expm(block), n), column_axis(a), {n, n});
}

Values formula_tangents(const Node& node, const Values& inputs, Values results,
                        const Values& tangents, bool diagonal_only) {
  const Value &a = inputs[0], &t = tangents[0];
  results.resize(3);
  const Value& y = results[0];
  if (is_complex(a.dtype()) && (node.op == Op::Qr || node.op == Op::Svd || node.op == Op::Eigh)) {
    no_derivative(name_of(node.op), "a complex matrix");
  }
  switch (node.op) {
    case Op::Reduce: return {extreme_tangent(node.ints(), eq(a, y), t)};
    case Op::Solve:
    case Op::SolveTriangular: return {solve_tangent(node, inputs, y, tangents)};
    case Op::Cholesky: return {cholesky_tangent(y, t)};
    case Op::Inverse: return {-matmul(matmul(y, t), y)};
    case Op::Expm: return {expm_change(a, t)};
    case Op::Lu: return {lu_tangent(a, t, diagonal_only)};
    case Op::Qr: return qr_tangents(node, a, results, t);
    case Op::Svd: return svd_tangents(node, a, results, t);
    case Op::Eigh: return eigh_tangents(node, a, t);
    case Op::Eig: return eig_tangents(a, t);
    default:
      no_derivative(node.attributes.payload ? node.attributes.payload->describe()
                                            : std::string(name_of(node.op)));
  }
}

}  // namespace tenfold::autodiff

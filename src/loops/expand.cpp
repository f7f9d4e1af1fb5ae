#include "loops/expand.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <unordered_set>

#include "graph/primitives.h"
#include "graph/traverse.h"
#include "host/routines.h"
#include "loops/argmax.h"

namespace tenfold::loops {
namespace {

using namespace ir;

/// Up to these sizes, a call into a library would cost more than the work.
constexpr int64_t kLargestInlinedProduct = 2048;
constexpr int64_t kLargestThinSection = 64;
constexpr int64_t kLargestInlinedFactor = 5;
constexpr int64_t kLargestInlinedTotals = 8;

constexpr int64_t kUnknown = std::numeric_limits<int32_t>::max();

int64_t length_of(const Extent& extent) {
  return extent.is_constant() ? std::min(extent.constant(), kUnknown) : kUnknown;
}

Value call_host(host::RoutinePointer routine, const Value& x, Values inputs) {
  return call(std::move(routine), std::move(inputs), {CallResult::of(x.type())})[0];
}

Value part(const Value& x, int axis, int64_t position) { return slice(x, axis, {position, 1}); }

Value entry(const Value& a, int64_t row, int64_t column) {
  return part(part(a, a.rank() - 2, row), a.rank() - 1, column);
}

bool swaps_last_axes(const Value& x) {
  if (x.op() != Op::Transpose) return false;
  Axes order = x->ints();
  std::swap(order[order.size() - 1], order[order.size() - 2]);
  return std::ranges::is_sorted(order);
}

Value expand_matmul(const Value& x) {
  const Value &a = x.input(0), &b = x.input(1);
  const int rank = x.rank();
  const bool is_thin = is_thin_product(x, kLargestInlinedProduct);
  if (!is_complex(x.dtype()) && (is_thin || x.dtype() < DType::Float32)) {
    const DType dtype = x.dtype() == DType::Float16 ? DType::Float32 : x.dtype();
    const Value terms =
        expand_dims(cast(a, dtype), {rank}) * expand_dims(cast(b, dtype), {rank - 2});
    const Combine sum = dtype == DType::Bool ? Combine::Or : Combine::Add;
    return cast(reshape(reduce(terms, sum, {rank - 1}), x.shape()), x.dtype());
  }
  const bool a_swapped = swaps_last_axes(a), b_swapped = swaps_last_axes(b);
  return call_host(host::matmul_routine(a_swapped, b_swapped), x,
                   {a_swapped ? a.input(0) : a, b_swapped ? b.input(0) : b});
}

Value expand_cholesky(const Value& a, int64_t n) {
  const int rank = a.rank();
  const Value zero = zeros(entry(a, 0, 0).type());
  std::vector<Values> factor(n, Values(n, zero));
  Value is_definite = bool_constant(true);
  for (int64_t j = 0; j < n; ++j) {
    for (int64_t i = j; i < n; ++i) {
      Value rest = entry(a, i, j);
      for (int64_t k = 0; k < j; ++k) rest = rest - factor[i][k] * factor[j][k];
      if (i == j) is_definite = is_definite & (rest > 0);
      factor[i][j] = i == j ? sqrt(rest) : rest / factor[j][j];
    }
  }
  Values rows;
  for (const Values& row : factor) rows.push_back(concat(row, rank - 1));
  return select(is_definite, concat(rows, rank - 2), NAN);
}

Value expand_solve(const Value& x, int64_t n) {
  const Value &a = x.input(0), &b = x.input(1);
  const bool lower = x->ints()[0] != 0, unit_diagonal = x->ints()[1] != 0;
  const int row_axis = x.rank() - 2;
  Values rows(n);
  Value is_regular = bool_constant(true);
  for (int64_t step = 0; step < n; ++step) {
    const int64_t i = lower ? step : n - 1 - step;
    rows[i] = part(b, row_axis, i);
    for (int64_t k = lower ? 0 : i + 1; k < (lower ? i : n); ++k) {
      rows[i] = rows[i] - entry(a, i, k) * rows[k];
    }
    if (unit_diagonal) continue;
    rows[i] = rows[i] / entry(a, i, i);
    is_regular = is_regular & ne(entry(a, i, i), 0);
  }
  return select(is_regular, concat(rows, row_axis), NAN);
}

Value expand_cumulate(const Value& x, int axis) {
  Values totals{part(x.input(0), axis, 0)};
  for (int64_t i = 1; i < x.extent(axis).constant(); ++i) {
    totals.push_back(
        elementwise(op_of(x->attributes.combine), {totals.back(), part(x.input(0), axis, i)}));
  }
  return concat(totals, axis);
}

Value expand_library(const Value& x) {
  const auto is_within = [&](int axis, int64_t limit) {
    return !is_complex(x.dtype()) && x.extent(axis) != 0 && length_of(x.extent(axis)) <= limit;
  };
  const int rows = x.rank() - 2;
  switch (x.op()) {
    case Op::MatMul: return expand_matmul(x);
    case Op::Cholesky:
      if (!is_within(rows, kLargestInlinedFactor)) break;
      return expand_cholesky(x.input(0), x.extent(rows).constant());
    case Op::SolveTriangular:
      if (!is_within(rows, kLargestInlinedFactor)) break;
      return expand_solve(x, x.extent(rows).constant());
    case Op::Cumulate: {
      const int axis = static_cast<int>(x->ints()[0]);
      if (!is_within(axis, kLargestInlinedTotals)) break;
      return expand_cumulate(x, axis);
    }
    default: break;
  }
  return host::as_call(*x.node());
}

Values fuse_products(const Values& results) {
  const auto users = users_of(topological_order(results));
  const std::unordered_set<Value> shown(results.begin(), results.end());
  return rewrite(results, [&](const Value& x, const Node& original) -> Value {
    if ((x.op() != Op::Add && x.op() != Op::Sub) || x.op() != original.op ||
        (x.dtype() != DType::Float32 && x.dtype() != DType::Float64)) {
      return {};
    }
    const auto fuses = [&](int i) {
      const Value& was = original.inputs[i];
      return x.input(i).op() == Op::Mul && x.input(i).shape() == x.shape() &&
             users.at(was.node()).size() == 1 && !shown.contains(was);
    };
    const Value &a = x.input(0), &b = x.input(1);
    if (x.op() == Op::Add) {
      if (fuses(1)) return fma(b.input(0), b.input(1), a);
      return fuses(0) ? fma(a.input(0), a.input(1), b) : Value();
    }
    // A difference of equal products must stay exactly zero.
    if (a.op() == Op::Mul && b.op() == Op::Mul) return {};
    if (fuses(1)) return fma(-b.input(0), b.input(1), a);
    return fuses(0) ? fma(a.input(0), a.input(1), -b) : Value();
  });
}

}  // namespace

bool is_thin_product(const Value& product, int64_t most_terms) {
  const Value &a = product.input(0), &b = product.input(1);
  const int rank = product.rank();
  std::array sides{length_of(a.extent(rank - 2)), length_of(a.extent(rank - 1)),
                   length_of(b.extent(rank - 1))};
  std::ranges::sort(sides);
  const int64_t section = sides[0] * sides[1];
  return sides[0] <= 1 || section <= kLargestThinSection ||
         (section <= most_terms && section * sides[2] <= most_terms);
}

Values expand_for_loops(const Values& results, const Target& target) {
  const Values expanded = rewrite(results, [](const Value& x, const Node&) -> Value {
    if (x->certain_failure) return {};

    if (x.op() == Op::ArgMax) return expand_argmax(x.input(0), static_cast<int>(x->ints()[0]));
    return role_of(x.op()) == Role::Library ? expand_library(x) : Value();
  });
  return target.has_fma ? fuse_products(expanded) : expanded;
}

}  // namespace tenfold::loops

#include "rewrite/triangles.h"

#include <algorithm>

#include "eval/evaluate.h"
#include "graph/elementwise.h"
#include "graph/primitives.h"
#include "graph/traverse.h"

namespace tenfold::rewriting {
namespace {

using namespace ir;

constexpr int64_t kSmallestFactor = 24;

/// If `x` needs no input, and its element number i is `pattern(i)` times a finite number: that.
template <class Pattern>
std::optional<double> multiple_of(const Value& x, const Pattern& pattern) {
  bool is_known = true;
  topological_order({&x, 1}, [&](const Node& node) {
    is_known &= is_plain_basic(node.op) || is_view(node.op) || node.op == Op::Iota ||
                node.op == Op::Constant;
    return !is_known;
  });
  if (!is_known) return std::nullopt;
  const Array data = eval::evaluate({{}, {cast(x, DType::Float64)}})[0];
  const double* elements = data.data<double>();
  const int64_t last = data.size() - 1;
  const double scale = elements[last] / static_cast<double>(pattern(last));
  for (int64_t i = 0; i <= last; ++i) {
    if (elements[i] != scale * static_cast<double>(pattern(i))) return std::nullopt;
  }
  return scale;
}

/// The lower triangle of `column * row`.
struct TriangleOfOuterProduct {
  Value column, row;
};

std::optional<TriangleOfOuterProduct> as_triangle(const Value& x) {
  constexpr int kMostFactors = 16;
  const int64_t n = x.extent(0).constant();
  const Value one = full({1, 1}, constant(x.dtype(), 1));
  TriangleOfOuterProduct found{one, one};
  Values pending{x}, masks;
  for (int visited = 0; !pending.empty(); ++visited) {
    if (visited == kMostFactors) return std::nullopt;
    const Value factor = pending.back();
    pending.pop_back();
    if (factor.rank() == 0 || factor.extent(1) == 1) {
      found.column = found.column * factor;
    } else if (factor.extent(0) == 1) {
      found.row = found.row * factor;
    } else if (factor.op() == Op::Neg || factor.op() == Op::Mul) {
      if (factor.op() == Op::Neg) found.column = -found.column;
      pending.insert(pending.end(), factor->inputs.begin(), factor->inputs.end());
    } else {
      masks.push_back(factor);
    }
  }
  const auto is_lower = [n](int64_t i) { return i % n <= i / n; };
  const auto scale = masks.size() == 1 ? multiple_of(masks[0], is_lower) : std::nullopt;
  if (!scale) return std::nullopt;
  return TriangleOfOuterProduct{found.column * *scale, found.row};
}

Value product_with_factor(const Value& product) {
  const Value& left = product.input(0);
  Value right = product.input(1), diagonal;
  const int64_t n = product.extent(0).is_constant() ? product.extent(0).constant() : 0;
  if (product.shape() != Shape{n, n} || n < kSmallestFactor || left.op() != Op::Transpose ||
      left.input(0).op() != Op::Cholesky) {
    return {};
  }
  if (right.op() == Op::Scatter && right->attributes.combine == Combine::Add &&
      right->inputs.size() == 4 && right.input(1).shape() == Shape{n} &&
      multiple_of(right.input(2), std::identity()) == 1 &&
      multiple_of(right.input(3), std::identity()) == 1) {
    diagonal = reshape(right.input(1), {n, 1});
    right = Value(right.input(0));
  }
  const auto triangle = as_triangle(right);
  if (!triangle) return {};
  const Value& factor = left.input(0);
  const auto upside_down = [n](const Value& x) { return slice(x, 0, {n - 1, n, -1}); };
  const Value sums = upside_down(cumulate(upside_down(factor * triangle->column), Combine::Add, 0));
  const Value turned = sums * transpose(triangle->row, {1, 0});
  return transpose(diagonal ? turned + factor * diagonal : turned, {1, 0});
}

}  // namespace

Values sum_over_triangles(const Values& results) {
  const auto is_factor = [](const Node* node) { return node->op == Op::Cholesky; };
  if (std::ranges::none_of(topological_order(results), is_factor)) return results;
  return rewrite(results, [](const Value& x, const Node&) {
    const bool applies = x.op() == Op::MatMul && is_float(x.dtype()) && !x->certain_failure;
    return applies ? product_with_factor(x) : Value();
  });
}

}  // namespace tenfold::rewriting

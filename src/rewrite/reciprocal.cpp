#include "rewrite/reciprocal.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "graph/control.h"
#include "graph/elementwise.h"
#include "graph/primitives.h"
#include "graph/traverse.h"

namespace tenfold::rewriting {
namespace {

using namespace ir;

constexpr int64_t kFewestSharers = 16;

/// Why a value must keep its last bit.
enum Need : uint8_t {
  kIsShown = 1,     ///< It reaches a result without passing through a sum.
  kIsRounded = 2,   ///< It reaches a step function.
  kIsAtEdge = 4,    ///< It, or its square, meets 1, as at the edge of a support.
  kIsCompared = 8,  ///< Plain arithmetic leads from it to a comparison.
  /// Plain arithmetic leads from it to a test of a sign. That is harmless, unless a sum cancels.
  kHasSignTested = 16,
};

bool rounds(const Node& node) {
  if (node.op == Op::Cast) return !is_float(node.type.dtype);
  constexpr std::array kSteps{Op::Floor, Op::Ceil, Op::Trunc,    Op::RoundEven, Op::RoundAway,
                              Op::Rem,   Op::Mod,  Op::FloorDiv, Op::Bitcast};
  return std::ranges::count(kSteps, node.op) > 0;
}

bool is_one(const Value& x) { return is_constant(x, 1) || is_constant(x, -1); }

bool has_edge(const Node& node) {
  switch (node.op) {
    case Op::Sub: return std::ranges::any_of(node.inputs, is_one);
    case Op::Add: return is_constant(node.inputs[1], -1);
    case Op::Log1p: return node.inputs[0].op() == Op::Neg;
    case Op::Asin:
    case Op::Acos:
    case Op::Acosh:
    case Op::Atanh: return true;
    default: return false;
  }
}

/// What the node's own test asks of its operands.
uint8_t need_of_test(const Node& node) {
  constexpr std::array kBySign{Op::Sign, Op::CopySign, Op::Sqrt, Op::Log};
  if (std::ranges::count(kBySign, node.op) > 0) return kHasSignTested;
  if (!is_comparison(node.op) || node.inputs[0] == node.inputs[1]) return 0;
  const auto has = [&](double n) {
    return is_constant(node.inputs[0], n) || is_constant(node.inputs[1], n);
  };
  if (has(INFINITY) || has(-INFINITY)) return 0;
  return has(0) ? kHasSignTested : kIsCompared;
}

uint8_t need_of_operands(const Node& node, uint8_t own) {
  const bool sums = node.op == Op::MatMul || (node.attributes.combine == Combine::Add &&
                                              (node.op == Op::Reduce || node.op == Op::Scatter));
  const bool keeps_edge = is_view(node.op) || node.op == Op::Neg || node.op == Op::Abs ||
                          node.op == Op::Select ||
                          (node.op == Op::Mul && node.inputs[0] == node.inputs[1]);
  uint8_t need = own & (kIsRounded | (sums ? 0 : kIsShown) | (keeps_edge ? kIsAtEdge : 0));
  if (!sums && role_of(node.op) != Role::Function) need |= own & (kIsCompared | kHasSignTested);
  const bool cancels = node.op == Op::Add || node.op == Op::Sub || node.op == Op::Fma;
  if (cancels && (own & kHasSignTested)) need |= kIsCompared;
  if (node.type.dtype == DType::Bool) need = 0;
  if (is_tuple(node.op)) need |= kIsShown;
  return need | need_of_test(node) | (rounds(node) ? kIsRounded : 0) |
         (has_edge(node) ? kIsAtEdge : 0);
}

bool shares_divisor(const Value& x) {
  const Value& divisor = x.input(1);
  Shape shared;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (divisor.rank() == 0 || divisor.extent(axis) == 1) shared.push_back(x.extent(axis));
  }
  return static_size(shared).value_or(kFewestSharers) >= kFewestSharers;
}

/// A second factor, a power of two that is nearly always 1, keeps the reciprocal of a very small or
/// very large divisor in range. Zero, infinity and NaN come out right by themselves.
Value by_reciprocal(const Value& dividend, const Value& divisor) {
  const double edge = divisor.dtype() == DType::Float64 ? 0x1p1000 : 0x1p120;
  const Value size = abs(divisor);
  const Value lift = constant(divisor.dtype(), divisor.dtype() == DType::Float64 ? 0x1p64 : 0x1p32);
  const Value scale = select(size < 1 / edge, lift, select(size > edge, 1 / lift, 1));
  return dividend * (1 / (divisor * scale)) * scale;
}

}  // namespace

Values multiply_by_reciprocals(const Values& results) {
  NodeMap<uint8_t> needs;
  for (const Value& result : results) needs[result.node()] = kIsShown;
  const std::vector<const Node*> order = topological_order(results);
  for (size_t i = order.size(); i-- > 0;) {
    const uint8_t need = need_of_operands(*order[i], needs[order[i]]);
    for (const Value& input : order[i]->inputs) needs[input.node()] |= need;
  }
  return rewrite(results, [&](const Value& x, const Node& original) -> Value {
    const bool applies = x.op() == Op::Div &&
                         (x.dtype() == DType::Float64 || x.dtype() == DType::Float32) &&
                         (needs[&original] & ~kHasSignTested) == 0 && shares_divisor(x);
    return applies ? by_reciprocal(x.input(0), x.input(1)) : Value();
  });
}

}  // namespace tenfold::rewriting

#include "rewrite/last_bits.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "graph/control.h"
#include "graph/elementwise.h"
#include "graph/primitives.h"

namespace tenfold::rewriting {
namespace {

using namespace ir;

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

}  // namespace

NodeMap<uint8_t> last_bit_needs(const Values& results) {
  NodeMap<uint8_t> needs;
  for (const Value& result : results) needs[result.node()] = kIsShown;
  const std::vector<const Node*> order = topological_order(results);
  for (size_t i = order.size(); i-- > 0;) {
    const uint8_t need = need_of_operands(*order[i], needs[order[i]]);
    for (const Value& input : order[i]->inputs) needs[input.node()] |= need;
  }
  return needs;
}

}  // namespace tenfold::rewriting

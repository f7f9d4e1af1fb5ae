#include "rewrite/hoist.h"

#include <algorithm>
#include <unordered_set>

#include "autodiff/vectorize.h"
#include "graph/control.h"
#include "graph/primitives.h"
#include "graph/traverse.h"

namespace tenfold::rewriting {
namespace {

using namespace ir;

constexpr int64_t kFewestSteps = 8;

/// What can neither fail nor change its shape.
bool can_run_ahead(const Node& node) {
  const auto is_fixed = [](const Value& start) { return start.op() == Op::Constant; };
  if (!is_small_enough_to_hoist(node.type.shape)) return false;
  if (node.op == Op::Slice)
    return std::all_of(node.inputs.begin() + 1, node.inputs.end(), is_fixed);
  return is_elementwise(node.op) || is_view(node.op) || node.op == Op::Reduce ||
         node.op == Op::Concat || node.op == Op::MatMul;
}

bool is_slow(const Node& node) {
  return role_of(node.op) == Role::Function || node.op == Op::Div || node.op == Op::Sqrt ||
         node.op == Op::Iterate;
}

/// The values of the body that need no carry and took slow work, where the rest picks them up.
Values worth_hoisting(const Loop& loop, const Values& body) {
  // Nested bodies and sides are left alone, since they may not run.
  const auto order = topological_order(
      body, [&](const Node& node) { return !node.varies_in(loop.id) || is_tuple(node.op); });
  NodeMap<bool> took_slow_work;
  for (const Loop::Sequence& sequence : loop.sequences)
    took_slow_work[sequence.variable.node()] = false;
  for (const Node* node : order) {
    bool runs_ahead = can_run_ahead(*node), slow = is_slow(*node);
    for (const Value& input : node->inputs) {
      const auto known = took_slow_work.find(input.node());
      runs_ahead &= known != took_slow_work.end() || !input->varies_in(loop.id);
      slow |= known != took_slow_work.end() && known->second;
    }
    if (runs_ahead) took_slow_work[node] = slow;
  }
  Values chosen;
  std::unordered_set<const Node*> seen;
  const auto consider = [&](Value x) {
    while (is_view(x.op())) x = x.input(0);
    const auto known = took_slow_work.find(x.node());
    if (known != took_slow_work.end() && known->second && seen.insert(x.node()).second)
      chosen.push_back(x);
  };
  std::ranges::for_each(body, consider);
  for (const Node* node : order) {
    if (!took_slow_work.contains(node)) std::ranges::for_each(node->inputs, consider);
  }
  return chosen;
}

/// From each sequence's variable to all the rows that it takes.
ValueMap whole_sequences(const Loop& loop) {
  ValueMap whole;
  for (const auto& [variable, source] : loop.sequences)
    whole[variable] = slice(source, 0, {0, Extent(loop.count)});
  return whole;
}

Value hoisted(const Node& node) {
  Loop loop = Loop::of(node);
  const Extent count(loop.count);
  if (!is_constant(loop.stop, 0) || (count.is_constant() && count.constant() < kFewestSteps))
    return {};
  const Values chosen = worth_hoisting(loop, body_of(loop));
  if (chosen.empty()) return {};

  ValueMap rows;
  const Values batches = autodiff::vectorize(chosen, whole_sequences(loop), count);
  for (size_t i = 0; i < chosen.size(); ++i) rows[chosen[i]] = loop.add_sequence(batches[i]);
  substitute_in_body(loop, rows);
  return loop.node();
}

}  // namespace

Values body_of(const Loop& loop) {
  Values body = loop.stacked;
  for (const Loop::Carry& carry : loop.carries) body.push_back(carry.next);
  return body;
}

void substitute_in_body(Loop& loop, const ValueMap& replacements) {
  const Values body = substitute(body_of(loop), replacements);
  std::copy_n(body.begin(), loop.stacked.size(), loop.stacked.begin());
  for (size_t i = 0; i < loop.carries.size(); ++i)
    loop.carries[i].next = body[loop.stacked.size() + i];
}

bool is_small_enough_to_hoist(const Shape& shape) {
  constexpr int64_t kLargestValue = 32;
  return static_size(shape).value_or(kLargestValue + 1) <= kLargestValue;
}

Value for_every_step(const Loop& loop, const Value& x) {
  const ValueMap whole = whole_sequences(loop);
  const auto is_known = [&](const Node& node) {
    return !node.varies_in(loop.id) || whole.contains(Value(&node));
  };
  for (const Node* node : topological_order(Values{x}, is_known)) {
    if (!can_run_ahead(*node)) return {};
  }
  return autodiff::vectorize({x}, whole, Extent(loop.count))[0];
}

Values hoist_from_loops(const Values& results) {
  return rewrite(results, [](const Value& x, const Node&) {
    return x.op() == Op::Loop && !x->certain_failure ? hoisted(*x.node()) : Value();
  });
}

}  // namespace tenfold::rewriting

#include "autodiff/activity.h"

#include <algorithm>

#include "autodiff/rules.h"
#include "graph/control.h"
#include "support/text.h"

namespace tenfold::autodiff {
namespace {

using namespace ir;
using Edges = NodeMap<std::vector<const Node*>>;
using NodeSet = std::unordered_set<const Node*>;

/// Calls `link(from, to)` for each way that a change travels because of `node`.
template <class Link>
void for_each_link(const Node& node, const Link& link) {
  const Value self(&node);
  if (node.op == Op::Loop) {
    const Loop loop = Loop::of(node);
    for (const auto& [variable, initial, next] : loop.carries) {
      link(initial, variable);
      link(next, variable);
    }
    for (const auto& [variable, source] : loop.sequences) link(source, variable);
  } else if (node.op != Op::Result) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (has_slope(node, i)) link(node.inputs[i], self);
    }
  } else if (const Node& tuple = *node.inputs[0].node(); tuple.op == Op::Loop) {
    const Loop loop = Loop::of(tuple);
    const size_t position = node.ints()[0], carries = loop.carries.size();
    if (position < carries) {
      link(loop.carries[position].variable, self);
    } else if (position < carries + loop.stacked.size()) {
      link(loop.stacked[position - carries], self);
    }
  } else if (tuple.op == Op::Branch) {
    for (const int side : {0, 1}) link(branch_side(tuple, side)[node.ints()[0]], self);
  } else {
    for (const Value& input : tuple.inputs) link(input, self);
  }
}

NodeSet reachable(const Values& starts, const Edges& edges) {
  NodeSet seen;
  std::vector<const Node*> pending;
  for (const Value& start : starts) pending.push_back(start.node());
  while (!pending.empty()) {
    const Node* node = pending.back();
    pending.pop_back();
    const auto found = edges.find(node);
    if (!seen.insert(node).second || found == edges.end()) continue;
    pending.insert(pending.end(), found->second.begin(), found->second.end());
  }
  return seen;
}

}  // namespace

Activity::Activity(const Values& outputs, const Values& inputs) : outputs_(outputs) {
  analyse(inputs);
  const auto is_restated = [&](const Node* node) {
    return contains(node) && needs_restating(*node);
  };
  if (std::ranges::none_of(order_, is_restated)) return;
  outputs_ = rewrite(outputs, [&](const Value& rebuilt, const Node& original) {
    if (!is_restated(&original) || !needs_restating(*rebuilt.node())) return Value();
    return originals_.emplace(restate(*rebuilt.node()), Value(&original)).first->first;
  });
  analyse(inputs);
}

void Activity::analyse(const Values& inputs) {
  order_ = topological_order(outputs_);
  Edges forward, backward;
  for (const Node* node : order_) {
    for_each_link(*node, [&](const Value& from, const Value& to) {
      if (!is_continuous(from.dtype()) || !is_continuous(to.dtype())) return;
      forward[from.node()].push_back(to.node());
      backward[to.node()].push_back(from.node());
    });
  }
  const NodeSet needed = reachable(outputs_, backward);
  active_ = reachable(inputs, forward);
  std::erase_if(active_, [&](const Node* node) {
    return !needed.contains(node) || !is_continuous(node->type.dtype);
  });
  results_.clear();
  for (const Node* node : order_) {
    if (node->op != Op::Result || !contains(node)) continue;
    active_.insert(node->inputs[0].node());
    Values& results = results_[node->inputs[0].node()];
    const size_t position = node->ints()[0];
    results.resize(std::max(results.size(), position + 1));
    expect(!results[position], "one type for each result of a tuple");
    results[position] = Value(node);
  }
}

Values Activity::restored(Values derivatives) const {
  if (originals_.empty()) return derivatives;
  Values present;
  std::ranges::copy_if(derivatives, std::back_inserter(present), &Value::node);
  present = substitute(present, originals_);
  auto next = present.begin();
  for (Value& derivative : derivatives) {
    if (derivative) derivative = *next++;
  }
  return derivatives;
}

Values Activity::results_of(const Node& node) const {
  if (!is_tuple(node.op)) return {Value(&node)};
  const auto found = results_.find(&node);
  return found == results_.end() ? Values() : found->second;
}

}  // namespace tenfold::autodiff

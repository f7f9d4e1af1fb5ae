#include "rewrite/prune.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "graph/control.h"
#include "graph/primitives.h"
#include "graph/traverse.h"

namespace tenfold::rewriting {
namespace {

using namespace ir;

bool is_pick(const Node& node) { return node.op == Op::Result || node.op == Op::ResultExtent; }
bool is_prunable(const Node& node) { return node.op == Op::Loop || node.op == Op::Branch; }

/// Marks nodes from the results, entering a tuple only as far as its picks ask.
class Liveness {
 public:
  explicit Liveness(const Values& results) {
    for (const Value& result : results) mark(result);
    while (!pending_.empty()) {
      const Node* node = pending_.back();
      pending_.pop_back();
      visit(*node);
    }
  }

  bool is_live(const Value& x) const { return live_.contains(x.node()); }

  /// The positions of each tuple that are used, inside it or outside.
  NodeMap<std::set<int64_t>> positions;

 private:
  void mark(const Value& x) {
    if (live_.insert(x.node()).second) pending_.push_back(x.node());
  }

  void use(const Node& tuple, int64_t position) {
    if (!positions[&tuple].insert(position).second) return;
    if (tuple.op == Op::Branch) {
      for (const int side : {0, 1}) mark(branch_side(tuple, side)[position]);
      return;
    }
    const Loop& loop = loops_.try_emplace(&tuple, Loop::of(tuple)).first->second;
    const int64_t carries = std::ssize(loop.carries);
    if (position < carries) {
      const auto& [variable, initial, next] = loop.carries[position];
      for (const Value& part : {variable, initial, next}) mark(part);
    } else if (position - carries < std::ssize(loop.stacked)) {
      mark(loop.stacked[position - carries]);
    }
  }

  /// Runs `action` once the variable is live, which it may be already.
  void when_live(const Value& variable, std::function<void()> action) {
    if (is_live(variable)) return action();
    waiting_[variable.node()].push_back(std::move(action));
  }

  void visit(const Node& node) {
    if (node.op == Op::Branch) return mark(node.inputs[0]);
    if (node.op == Op::Loop) {
      const Loop loop = Loop::of(node);
      mark(loop.count);
      mark(loop.stop);
      for (int64_t i = 0; i < std::ssize(loop.carries); ++i) {
        when_live(loop.carries[i].variable, [this, &node, i] { use(node, i); });
      }
      for (const Loop::Sequence& sequence : loop.sequences) {
        when_live(sequence.variable, [this, source = sequence.source] { mark(source); });
      }
      return;
    }
    for_each_dependency(node, [&](const Value& used) { mark(used); });
    if (is_pick(node) && is_prunable(*node.inputs[0].node()))
      use(*node.inputs[0].node(), node.ints()[0]);
    if (const auto actions = waiting_.extract(&node)) {
      for (const auto& action : actions.mapped()) action();
    }
  }

  std::unordered_set<const Node*> live_;
  std::vector<const Node*> pending_;
  NodeMap<std::vector<std::function<void()>>> waiting_;
  NodeMap<Loop> loops_;
};

template <class T, class Keep>
void keep_if(std::vector<T>& items, const Keep& keep) {
  std::vector<T> kept;
  for (int64_t i = 0; i < std::ssize(items); ++i) {
    if (keep(i)) kept.push_back(items[i]);
  }
  items = std::move(kept);
}

Value pruned(const Value& tuple, const Node& original, Liveness& liveness) {
  const std::set<int64_t>& used = liveness.positions[&original];
  if (tuple.op() == Op::Branch) {
    Values inputs = tuple->inputs;
    const int64_t count = std::ssize(inputs) / 2;
    keep_if(inputs, [&](int64_t i) { return i == 0 || used.contains((i - 1) % count); });
    return make(Op::Branch, tuple.type(), std::move(inputs));
  }
  const Loop before = Loop::of(original);
  Loop loop = Loop::of(*tuple.node());
  keep_if(loop.stacked, [&](int64_t i) { return used.contains(std::ssize(before.carries) + i); });
  keep_if(loop.carries, [&](int64_t i) { return used.contains(i); });
  keep_if(loop.sequences,
          [&](int64_t i) { return liveness.is_live(before.sequences[i].variable); });
  return loop.node();
}

}  // namespace

Values prune_unused_results(const Values& results) {
  Liveness liveness(results);
  if (liveness.positions.empty()) return results;
  // A pick is rebuilt on the whole tuple, where its position still holds, and then moved.
  NodeMap<Value> tuples;
  return rewrite(results, [&](const Value& x, const Node& original) -> Value {
    if (is_prunable(original)) tuples[&original] = pruned(x, original, liveness);
    if (!is_pick(original) || !is_prunable(*original.inputs[0].node())) return {};
    const Node* tuple = original.inputs[0].node();
    const std::set<int64_t>& used = liveness.positions[tuple];
    if (!used.contains(original.ints()[0]) || x.op() != original.op) return {};
    Attributes attributes = original.attributes;
    attributes.ints[0] = std::distance(used.begin(), used.find(attributes.ints[0]));
    return make(original.op, x.type(), {tuples.at(tuple)}, std::move(attributes));
  });
}

}  // namespace tenfold::rewriting

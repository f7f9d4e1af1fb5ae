// Forward mode. Tangents are ordinary values, so they find their own place in loops and branches.
#include <algorithm>

#include "autodiff/activity.h"
#include "autodiff/algebra.h"
#include "autodiff/differentiate.h"
#include "autodiff/rules.h"
#include "graph/control.h"

namespace tenfold::autodiff {
namespace {

using namespace ir;

class Forward {
 public:
  Forward(const Values& outputs, const Values& inputs, const Values& tangents)
      : activity_(outputs, inputs) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!activity_.contains(inputs[i])) continue;
      tangents_[inputs[i].node()] = add(tangent(inputs[i]), tangents[i]);
    }
  }

  Values run() {
    for (const Node* node : activity_.order()) {
      if (node->op == Op::Loop) add_variables(Loop::of(*node));
    }
    for (const Node* node : activity_.order()) {
      if (activity_.contains(node) && role_of(node->op) != Role::Leaf && node->op != Op::Result) {
        visit(*node);
      }
    }
    Values tangents;
    for (const Value& output : activity_.outputs()) tangents.push_back(tangent(output));
    return activity_.restored(tangents);
  }

 private:
  Value tangent(const Value& x) const {
    const auto found = tangents_.find(x.node());
    return found == tangents_.end() ? Value() : found->second;
  }
  Value dense_tangent(const Value& x) const { return or_zeros(tangent(x), x.type()); }

  /// The body comes before its loop, so the tangents of the variables must exist first.
  void add_variables(Loop loop) {
    Values variables;
    for (const Loop::Carry& carry : loop.carries) variables.push_back(carry.variable);
    for (const Loop::Sequence& sequence : loop.sequences) variables.push_back(sequence.variable);
    for (const Value& variable : variables) {
      if (activity_.contains(variable))
        tangents_.emplace(variable.node(), loop.add_carry(variable));
    }
  }

  void visit(const Node& node) {
    const Values results = activity_.results_of(node);
    const Values changes = node.op == Op::Loop     ? through_loop(node)
                           : node.op == Op::Branch ? through_branch(node)
                                                   : through_primitive(node, results);
    for (size_t i = 0; i < std::min(results.size(), changes.size()); ++i) {
      if (!results[i] || !changes[i]) continue;
      tangents_[results[i].node()] = assume_shape(changes[i], results[i].shape());
    }
  }

  Values through_primitive(const Node& node, const Values& results) const {
    Values tangents;
    bool is_linear = true, moves = false;
    Value sum;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      tangents.push_back(has_slope(node, i) ? tangent(node.inputs[i]) : Value());
      if (!tangents[i]) continue;
      moves = true;
      is_linear &= is_linear_in(node, i);
      if (is_elementwise(node.op)) sum = add(sum, times_slope(node, i, tangents[i]));
    }
    if (!moves) return {};
    if (sum) return {broadcast(sum, node.type.shape)};
    if (is_linear) return {apply_linear(node, tangents)};
    return formula_tangents(node, node.inputs, results, tangents);
  }

  Values through_branch(const Node& node) const {
    const Values results = activity_.results_of(node);
    Values sides[2];
    for (size_t i = 0; i < results.size(); ++i) {
      for (const int side : {0, 1}) {
        sides[side].push_back(results[i] ? dense_tangent(branch_side(node, side)[i])
                                         : bool_constant(false));
      }
    }
    return branch(node.inputs[0], sides[0], sides[1]);
  }

  /// The same loop with more carries, sequences and rows.
  Values through_loop(const Node& node) const {
    const Loop old = Loop::of(node);
    Loop loop = old;
    std::vector<size_t> origins;
    for (size_t i = 0; i < old.carries.size(); ++i) {
      const auto& [variable, initial, next] = old.carries[i];
      if (!activity_.contains(variable)) continue;
      loop.carries.push_back({tangent(variable), dense_tangent(initial), dense_tangent(next)});
      origins.push_back(i);
    }
    for (const auto& [variable, source] : old.sequences) {
      if (!activity_.contains(variable)) continue;
      loop.sequences.push_back({tangent(variable), dense_tangent(source)});
    }
    for (size_t i = 0; i < old.stacked.size(); ++i) {
      if (!tangent(old.stacked[i])) continue;
      loop.stacked.push_back(tangent(old.stacked[i]));
      origins.push_back(old.carries.size() + i);
    }
    const Values results = loop.finish();
    Values changes(old.carries.size() + old.stacked.size());
    size_t position = old.carries.size();
    for (const size_t origin : origins) {
      const bool is_row = origin >= old.carries.size();
      changes[origin] = results[position++ + (is_row ? old.stacked.size() : 0)];
    }
    return changes;
  }

  Activity activity_;
  NodeMap<Value> tangents_;
};

}  // namespace

Values push_forward(const Values& outputs, const Values& inputs, const Values& tangents) {
  return Forward(outputs, inputs, tangents).run();
}

}  // namespace tenfold::autodiff

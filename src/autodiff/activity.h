// Which values carry derivatives.
#pragma once

#include <unordered_set>

#include "graph/traverse.h"

namespace tenfold::autodiff {

/// A value is active if the inputs move it and it moves the outputs.
class Activity {
 public:
  /// Restates the active operations that have no rule of their own. See `outputs`.
  Activity(const ir::Values& outputs, const ir::Values& inputs);

  /// Equal to those given, and the graph that the other members describe.
  const ir::Values& outputs() const { return outputs_; }
  const std::vector<const ir::Node*>& order() const { return order_; }
  /// A tuple is active if any of its results is.
  bool contains(const ir::Node* node) const { return active_.contains(node); }
  bool contains(const ir::Value& value) const { return contains(value.node()); }
  /// A tuple's active results by position, with null for the others. Any other node is its own.
  ir::Values results_of(const ir::Node& node) const;
  /// Puts the operations that were restated back, so that derivatives share the original's work.
  /// Null values stay null.
  ir::Values restored(ir::Values derivatives) const;

 private:
  void analyse(const ir::Values& inputs);

  ir::Values outputs_;
  ir::ValueMap originals_;
  std::vector<const ir::Node*> order_;
  std::unordered_set<const ir::Node*> active_;
  ir::NodeMap<ir::Values> results_;
};

}  // namespace tenfold::autodiff

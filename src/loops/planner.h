// The state behind `plan_scope`, which only the plan_*.cpp files and plan.cpp share.
#pragma once

#include <algorithm>

#include "loops/plan.h"

namespace tenfold::loops {

class Planner {
 public:
  Planner(Context& context, const ir::Scope& scope, const Unrolling& unrolling)
      : context_(context), scope_(scope), unrolling_(unrolling), nodes_(scope.nodes) {}

  Plan plan(std::vector<Delivery>& deliveries);

 private:
  struct Facts {
    /// Each node has three events: its elements can be read, whether from memory or inline; it is
    /// in memory; and every check behind it has run.
    TaskId available = kNone, stored = kNone, verified = kNone;
    /// For a scatter that adds: the target is ready to be added to.
    TaskId opened = kNone;
    Storage* storage = nullptr;
    /// Null stands for a delivery.
    std::vector<const ir::Node*> users;
    size_t position = 0;
    bool overwrites_base = false;
    /// Its operand will be overwritten, so it must have a copy of its own.
    bool is_detached = false;
    int cost = 0, depth = 0;
    double weight = 0;
  };

  // ---- Tasks

  TaskId add_task(Task task = {});
  void wait(TaskId task, TaskId prerequisite);
  /// A node of an enclosing scope has no facts here, and nothing to wait for.
  Facts* facts_of(const ir::Value& x);
  void wait_for_extents(TaskId task, const ir::Shape& shape);
  void wait_for_checks(TaskId task, const ir::Node* node);
  /// Counts a use of `x` inline, and returns the event after which that is possible.
  TaskId use_inline(const ir::Value& x);
  TaskId add_write(Write write, TaskId after = kNone);

  // ---- Getting values into memory: plan_places.cpp

  /// Gives an inlined node a write of its own.
  void force(const ir::Node* node);
  /// The event after which any element of `x` is at most a load.
  TaskId in_memory(ir::Value x);
  /// The memory that holds `x` as a row-major run without a copy, if any can.
  std::optional<Place> alias(ir::Value x, TaskId ready);
  /// The event after which `plan_.dense` holds `x`.
  TaskId dense(const ir::Value& x);
  /// An extent that the graph need not hold, with a write of its own after both terms.
  ir::Extent sum_of(const ir::Extent& a, const ir::Extent& b);
  /// Computes the value straight into its destination where it can, and otherwise copies it.
  void deliver(Delivery& delivery);
  void settle(Storage& storage);

  // ---- Nodes

  template <class Visit>
  void for_each_need(const ir::Node& node, const Visit& visit) {
    for (size_t i = 0; i < eager_input_count(node); ++i) visit(node.inputs[i].node());
    for (const ir::Extent& extent : node.type.shape) {
      if (!extent.is_constant()) visit(extent.symbol().node());
    }
    if (!scope_.inner.contains(&node)) return;
    for (const auto& inner : scope_.inner.at(&node)) std::ranges::for_each(inner->captures, visit);
  }

  void find_users(const std::vector<Delivery>& deliveries);
  bool is_inlined(const ir::Node& node) const;
  /// An update may overwrite a base that is ours, once the parts that others read are copied.
  void choose_in_place(const ir::Node& node);
  void add_node(const ir::Node& node);
  bool is_read_from_memory(const ir::Node& node, size_t input);
  void add_inlined(const ir::Node& node);
  /// A concatenation that is only a piece of another goes straight into that one's memory.
  bool is_absorbed(const ir::Node& node);
  void add_stored(const ir::Node& node);
  std::vector<TaskId> add_pieces(const ir::Node& concatenation);
  std::vector<TaskId> add_writes(const ir::Node& node);

  // ---- Checks, calls, loops and branches: plan_statements.cpp

  Storage* new_result_storage(const ir::Type& type);
  Storage* storage_of_result(const ir::Node& node);
  void add_statement(const ir::Node& node);

  Context& context_;
  const ir::Scope& scope_;
  const Unrolling& unrolling_;
  std::span<const ir::Node* const> nodes_;
  Plan plan_;
  ir::NodeMap<Facts> facts_;
  ir::NodeMap<TaskId> dense_events_;
};

}  // namespace tenfold::loops

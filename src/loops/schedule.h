// Puts a plan in order, as the statements of a block.
#pragma once

#include <deque>

#include "loops/plan.h"

namespace tenfold::loops {

/// Emits one scope. Whatever can run at once does, and of the writes, those of the smallest domain
/// go first. So a long loop waits until as much as possible can join it.
class Scheduler {
 public:
  Scheduler(Context& context, const ir::Scope& scope, bool repeats, Block& block)
      : context_(context),
        scope_(scope),
        repeats_(repeats),
        unrolling_(scope, repeats),
        block_(block) {}

  void emit(std::vector<Delivery>& deliveries);
  /// Where the scope left a delivery that had no destination.
  Cell cell_of(const ir::Value& x) const;
  /// A kernel of its own for one write, whose source is in memory or constant.
  void emit_alone(const Write& write);
  void forget_places();

 private:
  struct Group {
    ir::Shape domain;
    std::deque<TaskId> tasks;
  };

  void finish(TaskId id);
  Count count_of(const ir::Extent& extent) const;
  Counts counts_of(const ir::Shape& shape) const;
  void allocate(Storage& storage, bool zeroed = false);
  void push(Kernel kernel);

  // ---- Kernels

  void join_group(TaskId task);
  size_t emit_smallest_group();
  /// The costly values that these writes compute on the way, and that later kernels need too.
  std::vector<const ir::Node*> worth_keeping(const std::vector<Write>& writes,
                                             const ir::Shape& domain);

  // ---- Checks, calls, loops and branches: schedule_statements.cpp

  void emit_statement(const ir::Node& node);
  void emit_call(const ir::Node& node);
  void emit_branch(const ir::Node& node);
  void emit_loop(const ir::Node& node);

  Context& context_;
  const ir::Scope& scope_;
  bool repeats_;
  Unrolling unrolling_;
  Block& block_;
  Plan plan_;
  std::deque<TaskId> immediate_;
  std::vector<Group> groups_;
};

}  // namespace tenfold::loops

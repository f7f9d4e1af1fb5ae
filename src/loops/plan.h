// For one scope: which tensors go to memory, the writes that put them there, and what each write
// waits for. The order is left open, so that the scheduler can bring like writes together.
#pragma once

#include <optional>
#include <vector>

#include "loops/storage.h"
#include "loops/unrolling.h"

namespace tenfold::loops {

/// A value that the scope must leave somewhere.
struct Delivery {
  ir::Value value;
  /// If null, any dense memory will do, and `Plan::dense` says where.
  Storage* destination = nullptr;
  /// A loop's carry. If the value was computed there in place, the destination is not written.
  Storage* carry = nullptr;
  bool stayed_in_carry = false;
};

using TaskId = int32_t;

/// A write, a statement, or with neither, a mere event that others wait for.
struct Task {
  std::optional<Write> write;
  /// A check, a call, a loop or a branch.
  const ir::Node* statement = nullptr;
  /// Once the task is done, this node is in memory at `place`.
  const ir::Node* stores = nullptr;
  Place place;

  int waits_for = 0;
  std::vector<TaskId> followers;
};

/// A node that is computed where it is used.
struct Inlined {
  /// In the scope's order.
  size_t position;
  /// The writes and the inlined nodes that have yet to use it.
  int users = 0;
  /// The inlined nodes that it is computed from.
  std::vector<const ir::Node*> operands;
  /// Computing it again costs more than storing and loading it.
  bool is_costly = false;
  /// It has a write of its own.
  bool is_written = false;
};

struct Plan {
  std::vector<Task> tasks;
  ir::NodeMap<Inlined> inlined;
  /// A row-major form of each value that a statement, an extent or a delivery needs so.
  ir::NodeMap<Place> dense;
};

/// The scope's parameters and carries, and its captures or what they view, must be in memory.
Plan plan_scope(Context& context, const ir::Scope& scope, const Unrolling& unrolling,
                std::vector<Delivery>& deliveries);

}  // namespace tenfold::loops

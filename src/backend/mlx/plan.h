// How a graph runs on MLX, which has no loop, branch, check or data-dependent shape: segments of
// MLX operations, between steps that the host takes.
//
// Values live in numbered slots. A slot holds its value in MLX, on the host or in both, and a step
// that needs the other form converts it.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "backend/mlx/abilities.h"
#include "graph/node.h"

namespace tenfold::backend::mlx {

/// Constants have negative slots: constant i has `~i`.
using Slot = int32_t;
using Slots = std::vector<Slot>;

/// An extent or a position: a constant, unless a slot holds it.
struct Size {
  static constexpr Slot kNone = -1;

  bool is_constant() const { return slot == kNone; }
  auto operator<=>(const Size&) const = default;

  int64_t constant = 0;
  Slot slot = kNone;
};
using Sizes = std::vector<Size>;

struct Output {
  Slot slot;
  DType dtype;
  Sizes shape;
};

/// A node with its operands resolved.
struct Operation {
  const ir::Node* node;
  Slots inputs;
  /// Those of a slice or an update, which `inputs` leaves out.
  Sizes starts;
  /// One, except for a call. It may be a reshape of the node's own result.
  std::vector<Output> outputs;
  /// Of a call's outputs among its results, some of which may go unread.
  std::vector<size_t> positions;
};

/// One primitive of MLX's graph. MLX's cost is mostly per primitive.
struct Instruction {
  enum class Kind : uint8_t {
    Single,  ///< One operation of MLX.
    View,    ///< A chain of views, as one change of strides.
    Kernel,  ///< Elementwise operations of one shape, which MLX compiles into one loop.
    Host,    ///< A call of `Offloaded`, on the CPU stream.
  };

  Kind kind;
  std::vector<Operation> operations;
  /// A kernel's leave out the scalar constants, which are part of its code.
  Slots inputs;
  std::vector<Output> outputs;
  /// Whether it runs on the CPU stream, whatever the device.
  bool on_cpu = false;
  /// Whether a view is made dense.
  bool copies = false;
};

struct Block;

/// Instructions with no step of the host between them.
struct Segment {
  std::vector<Instruction> instructions;
  /// What it reads from earlier steps, constants aside, and what later steps read from it.
  Slots inputs, outputs;
  /// Whether it runs through MLX's `compile`, which would trace it anew for each shape.
  bool is_traced = false;
};

/// Waits for values that the next steps need on the host.
struct Fetch {
  Slots slots;
};

/// Shape arithmetic, a result's extent, a check or a call.
struct HostStep {
  Operation operation;
  /// A tuple's results are in consecutive slots.
  Slot result = 0;
};

struct LoopStep {
  struct Carry {
    Slot variable, initial, result;
  };
  struct Sequence {
    Slot variable, source;
  };

  Slot count, index, steps_taken;
  std::vector<Carry> carries;
  std::vector<Sequence> sequences;
  /// With the shape of one row.
  std::vector<Output> stacked;
  /// One. Its results: each carry's next value, each row, then whether to stop.
  std::vector<Block> body;
};

struct BranchStep {
  Slot condition, first_result;
  /// The true side, then the false.
  std::vector<Block> sides;
};

struct Step {
  /// A lone instruction is a view of an array that is already computed, which costs MLX nothing.
  std::variant<Instruction, Segment, Fetch, HostStep, LoopStep, BranchStep> action;
  /// The slots that are not needed after it. MLX reuses the memory of what nobody holds.
  Slots dead;
};

struct Block {
  std::vector<Step> steps;
  Slots results;
  /// The slots that the block owns and that its steps do not release.
  Slots dead;
};

struct Argument {
  Slot slot;
  /// For each axis, the slot that takes its extent, or `Size::kNone`.
  Slots extents;
};

struct Plan {
  /// Keeps the nodes alive.
  ir::Graph graph;
  Abilities abilities;
  std::vector<const ir::Node*> constants;
  /// Of each slot that is not a constant's.
  std::vector<DType> dtypes;
  std::vector<Argument> arguments;
  Block top;

  DType dtype_of(Slot slot) const { return slot < 0 ? constants[~slot]->type.dtype : dtypes[slot]; }
};

/// Which streams have MLX's compiler.
struct Fusion {
  bool on_gpu = false;
  bool on_cpu = false;
};

/// For a graph from `legalise`.
Plan make_plan(const ir::Graph& graph, const Abilities& abilities, Fusion fusion);

/// One line for each step and each instruction.
std::string to_string(const Plan& plan);

/// Visits the slots that an instruction's shapes and positions read on the host.
template <class Visit>
void for_each_size_slot(const Instruction& instruction, const Visit& visit) {
  const auto visit_all = [&](const Sizes& sizes) {
    for (const Size& size : sizes) {
      if (!size.is_constant()) visit(size.slot);
    }
  };
  for (const Operation& operation : instruction.operations) {
    visit_all(operation.starts);
    for (const Output& output : operation.outputs) visit_all(output.shape);
  }
}

}  // namespace tenfold::backend::mlx

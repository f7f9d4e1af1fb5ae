// A graph as loop nests over buffers. The CPU and CUDA back ends generate their code from this.
#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "graph/control.h"
#include "graph/elementwise.h"
#include "graph/scalar.h"

namespace tenfold::loops {

using BufferId = int32_t;
using ExprId = int32_t;
inline constexpr int32_t kNone = -1;

// ---- Memory

struct Buffer {
  enum class Kind : uint8_t { Input, Output, Constant, Temporary };

  Kind kind;
  DType dtype;
  /// In elements. If unknown, an `Allocate` or a `Call` provides the memory.
  std::optional<int64_t> size;
  /// Which input or output.
  size_t position = 0;
  /// A constant's elements. Code refers to them by address, and never contains them.
  Array data;
};

/// An element at a fixed offset, or the start of a dense array.
struct Cell {
  BufferId buffer = kNone;
  int64_t offset = 0;

  bool operator==(const Cell&) const = default;
};

/// `factor`, times the int64 in `symbol` if there is one.
struct Count {
  int64_t factor = 0;
  Cell symbol;

  bool is_constant() const { return symbol.buffer == kNone; }
  bool operator==(const Count&) const = default;
};
using Counts = std::vector<Count>;

// ---- Scalar expressions

/// A constant plus a sum of multiples of int64 expressions.
struct Affine {
  struct Term {
    ExprId expr;
    int64_t factor;
    auto operator<=>(const Term&) const = default;
  };

  int64_t constant = 0;
  /// By rising expression, with no zero factor.
  std::vector<Term> terms;

  /// Zero if the expression is not among the terms.
  int64_t factor_of(ExprId expr) const;
  auto operator<=>(const Affine&) const = default;
};
Affine operator+(const Affine& a, const Affine& b);
Affine operator*(const Affine& a, int64_t factor);

struct Address {
  BufferId buffer = kNone;
  /// In elements.
  Affine offset;

  auto operator<=>(const Address&) const = default;
};

struct Expr {
  enum class Kind : uint8_t {
    Constant,  ///< `immediate` is its `Scalar::bits`.
    Axis,      ///< The int64 position along axis `immediate` of the kernel.
    Argument,  ///< Argument `immediate` of a step.
    /// If `immediate` is not 0, the offset's one term indexes a table of that many elements.
    Load,
    /// `op` on the operands. For `Lookup`, `Iterate` and `Foreign`, `immediate` picks from the
    /// program's tables, steps and foreign functions. An `Iterate` stands for all of its states.
    Apply,
    State,  ///< State `immediate` of its operand, an `Iterate`.
    Lane,   ///< Any int64 from 0 to `immediate` - 1 that differs between neighbouring elements.
    Chunk,  ///< The int64 number of the chunk, in a kernel that is split among threads.
  };

  Kind kind;
  DType dtype;
  ir::Op op = ir::Op::Constant;
  int64_t immediate = 0;
  std::vector<ExprId> operands;
  Address address;
  /// A bit for each axis of the kernel along which it varies.
  uint64_t axes = 0;

  auto operator<=>(const Expr&) const = default;
};

/// Each expression comes after its operands and the terms of its address.
using Exprs = std::vector<Expr>;

uint64_t axes_of(const Affine& affine, const Exprs& exprs);

/// Adds an expression, with the axes of what it uses, whether or not an equal one is there.
ExprId append(Exprs& exprs, Expr expr);

/// The step of an `Iterate`. Arguments: the state, then the invariants.
struct Step {
  std::vector<DType> arguments;
  Exprs exprs;
  /// The next state, then whether to go on.
  std::vector<ExprId> results;
};

// ---- Statements

/// Combines a value into memory, for each point of a kernel. An address that repeats makes a
/// reduction or a scatter. Under `Set`, the last point along the axis of repeats wins.
struct Sink {
  Address address;
  ExprId value;
  ir::Combine combine = ir::Combine::Set;
  /// For a reduction: the buffer holds nothing yet. The kernel's sinks then cover the buffer, and
  /// the axes that the address lacks are the innermost, so each total can simply be stored.
  bool fresh = false;
  /// A scatter: any two points may have the same address.
  bool is_indexed = false;
};

/// A perfect loop nest. It never reads a buffer that it writes, other than through a sink.
struct Kernel {
  Counts extents;
  /// The axes from outermost to innermost. An axis that is not listed stays at 0.
  std::vector<int> order;
  /// The axis along which memory is most nearly contiguous, unless there are no axes.
  int vector_axis = kNone;
  Exprs exprs;
  std::vector<Sink> sinks;
  /// If not 1, the outermost axis is split into this many chunks, which may run at once.
  Count chunks{1};
  /// The indices that are likely to come in runs of equal values along the vector axis.
  std::vector<ExprId> runs;

  /// If `rows` is not 0, the chunks are tiles of that many rows in all, and step s of the outermost
  /// axis belongs to row `first + s * per_step`.
  struct Tiling {
    int64_t rows = 0, first = 0, per_step = 1;
  } tiling;
  /// Kernels with the same tiles, which do each in turn, right after this one.
  std::vector<Kernel> followers;

  /// The expression of an axis, if anything uses it.
  ExprId axis_expr(int axis) const;
  /// The number of points, if it is known.
  std::optional<int64_t> points() const;
};

/// The first kernel, with the others as its followers.
Kernel joined(std::vector<Kernel> members);

/// Calls `visit` for a kernel, and then for its followers.
template <class AnyKernel, class Visit>
void for_each_member(AnyKernel& kernel, const Visit& visit) {
  visit(kernel);
  for (AnyKernel& follower : kernel.followers) visit(follower);
}

struct Allocate {
  BufferId buffer;
  Counts shape;
  bool zeroed = false;
};

/// A dense array that a routine reads.
struct Argument {
  Cell start;
  DType dtype;
  Counts shape;
};

struct Call {
  struct Result {
    /// Allocated when the routine asks, unless its size is known.
    BufferId buffer;
    /// For each axis, an int64 buffer that receives the extent, or `kNone`.
    std::vector<BufferId> extents;
  };

  std::shared_ptr<const ir::Routine> routine;
  std::vector<Argument> arguments;
  std::vector<Result> results;
};

/// Stops the program with the failure, unless the condition holds.
struct Check {
  Cell condition;
  std::shared_ptr<const ir::Failure> failure;
  Counts details;
};

struct CopyObject {
  BufferId from, to;
};

struct Statement;
using Block = std::vector<Statement>;

struct Loop {
  Count count;
  /// Holds the step during the loop, and the number of steps taken after it.
  BufferId index;
  /// Read after each step, if it has a buffer.
  Cell stop;
  Block body;
};

struct Branch {
  Cell condition;
  Block if_true, if_false;
};

struct Statement {
  std::variant<Kernel, Allocate, Call, Check, CopyObject, Loop, Branch> node;
};

struct Program {
  /// An int64 buffer that starts out holding an extent of an input.
  struct Symbol {
    BufferId buffer;
    size_t input, axis;
  };

  /// The inputs come first, in order.
  std::vector<Buffer> buffers;
  std::vector<Symbol> symbols;
  /// The outputs of known shape, which are allocated before the body runs.
  std::vector<Allocate> fixed_outputs;
  Block body;

  std::vector<Step> steps;
  std::vector<std::vector<ir::Scalar>> tables;
  std::vector<std::shared_ptr<const ir::ForeignFunction>> foreign;

  BufferId add_temporary(DType dtype, std::optional<int64_t> size);
};

/// Calls `visit(statement)` for each statement, and then for those inside it.
template <class AnyBlock, class Visit>
void for_each_statement(AnyBlock& block, const Visit& visit) {
  for (auto& statement : block) {
    visit(statement);
    if (auto* loop = std::get_if<Loop>(&statement.node)) for_each_statement(loop->body, visit);
    if (auto* branch = std::get_if<Branch>(&statement.node)) {
      for_each_statement(branch->if_true, visit);
      for_each_statement(branch->if_false, visit);
    }
  }
}

/// Calls `visit(block)` for a block, and then for each block inside what that leaves.
template <class Visit>
void for_each_block(Block& block, const Visit& visit) {
  visit(block);
  for (Statement& statement : block) {
    if (auto* loop = std::get_if<Loop>(&statement.node)) for_each_block(loop->body, visit);
    if (auto* branch = std::get_if<Branch>(&statement.node)) {
      for_each_block(branch->if_true, visit);
      for_each_block(branch->if_false, visit);
    }
  }
}

/// How a statement touches a buffer.
struct Use {
  BufferId buffer;
  /// Always at a constant offset, and not by a host routine.
  bool is_fixed;
};

/// Of the statement itself, and not of those inside it.
std::vector<Use> uses_of(const Statement& statement);

/// For a pass that has replaced constants by copies of its own.
void release_unused_constants(Program& program);

/// Everything that generated code can depend on, so equal texts may share their code.
std::string to_string(const Program& program);

}  // namespace tenfold::loops

// Checks, loops, branches and external calls.
//
// A loop's body and a branch's sides are ordinary inputs of its node, and use outer values
// directly. So a traversal needs no special case for them, and graph/scopes.h works out where each
// node runs: invariants outside their loop, and what only one side needs inside that side.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/node.h"
#include "tenfold/array.h"

namespace tenfold::ir {

// ---- Checks

/// What a failed check throws.
struct Failure : Payload {
  Failure(ErrorKind error_kind, std::vector<std::string> message, Object attached = nullptr)
      : kind(error_kind), pieces(std::move(message)), tag(std::move(attached)) {}
  std::string describe() const override;
  uint64_t hash() const override;
  bool equals(const Payload& other) const override;
  Error error(std::span<const int64_t> details) const;

  ErrorKind kind;
  /// The message. The check's details go between these, so that no user's text is a pattern.
  std::vector<std::string> pieces;
  Object tag;
};

enum class CheckKind : uint8_t {
  Guard,      ///< Using the value is unsafe unless the condition holds.
  Assertion,  ///< Using the value is safe, so the test may run after work that uses it.
};

/// `x`, provided that a rank-0 bool holds. The details are rank-0 int64 values for the message.
/// inputs: x, the condition, the details. ints: the kind. Payload: `Failure`.
Value check(const Value& x, const Value& condition, CheckKind kind, Failure failure,
            const Values& details = {});
inline CheckKind check_kind(const Node& node) { return static_cast<CheckKind>(node.ints()[0]); }

/// `x` under `shape`, of the same rank, checking each extent that is not known to be equal. Even a
/// certain mismatch fails only if it runs. `operation` is named in the message.
Value conform(const Value& x, const Shape& shape, const std::string& operation);

/// Throws the error that computing `x` is known to end in, if there is one.
void throw_if_certain_to_fail(const Value& x);

// ---- Results of loops, branches and calls

/// inputs: the tuple. ints: the position.
Value result(const Value& tuple, size_t position, Type type);
/// An extent that is known only once the tuple has run. ints: the position, the axis.
Extent result_extent(const Value& tuple, size_t position, size_t axis);
/// The number of a node's leading inputs that are needed whenever the node is.
size_t eager_input_count(const Node& node);

// ---- Loops

/// A loop, either being built or read back from its node.
///
/// Results: each carry's final value; then each stacked value, with a leading axis of `count`, of
/// which rows past an early stop are zero; then the number of steps taken.
struct Loop {
  struct Carry {
    Value variable, initial, next;
  };
  /// `variable` is row `index` of `source`, which has at least `count` rows.
  struct Sequence {
    Value variable, source;
  };

  /// A new loop of up to `steps` steps, which must not be negative.
  explicit Loop(const Extent& steps);
  static Loop of(const Node& node);

  /// Returns the variable. Set `carries[i].next` before `finish`.
  Value add_carry(const Value& initial);
  Value add_sequence(const Value& source);
  /// Checks that shapes stay the same from step to step, and returns the results.
  Values finish() const;
  /// The tuple alone, with nothing checked.
  Value node() const;

  /// Names the loop in `Node::free_loops`, and in ints[0] of its node and its variables.
  int64_t id;
  Value count;
  /// The step, from 0.
  Value index;
  std::vector<Carry> carries;
  std::vector<Sequence> sequences;
  Values stacked;
  /// A rank-0 bool. The step in which it is true is the last.
  Value stop;

 private:
  Loop() = default;
  Value new_variable(Type type);
  Extent at_first_step(const Extent& extent) const;
};

// ---- Branches

/// The values of one side, chosen by a rank-0 bool. The other side does not run. Pairs agree in
/// dtype and rank. inputs: the condition, the true side, the false side.
Values branch(const Value& condition, const Values& if_true, const Values& if_false);
/// Side 0 is the true one.
std::span<const Value> branch_side(const Node& node, int side);

// ---- Calls

/// Provides the memory for results.
class Results {
 public:
  virtual ~Results();
  /// Dense memory for a result, asked for once. For an object, a live `Object` to assign to.
  virtual void* allocate(size_t position, DType dtype, std::span<const int64_t> shape) = 0;
};

/// Results as new arrays.
class ArrayResults : public Results {
 public:
  void* allocate(size_t position, DType dtype, std::span<const int64_t> shape) override;
  std::vector<Array> arrays;
};

/// Host code that a graph calls: a library function, a random draw, a Python Op.
class Routine : public Payload {
 public:
  /// Allocates and writes every result, and changes no input. Inputs are dense. It may throw, and
  /// may be called from several threads at once.
  virtual void run(std::span<const ArrayView> inputs, Results& results) const = 0;
  /// Whether it depends on its inputs alone and has no effects, so that it may run ahead or twice.
  virtual bool is_pure() const { return true; }
};

struct CallResult {
  DType dtype;
  /// An extent that is left out is whatever the routine allocates. The others are trusted.
  std::vector<std::optional<Extent>> shape;

  static CallResult of(const Type& type);
};

/// inputs: the routine's. ints: the dtype and the rank of each result. Payload: `Routine`.
Values call(std::shared_ptr<const Routine> routine, Values inputs,
            const std::vector<CallResult>& results);

}  // namespace tenfold::ir

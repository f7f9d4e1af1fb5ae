// Builders of elementwise operations.
//
// Operands share one dtype; nothing is promoted. In a node, each operand has rank 0 or the rank of
// the result, and each of its extents is the result's or the constant 1.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "graph/node.h"

namespace tenfold::ir {

/// Any elementwise operation that needs no attributes. Operands of lower rank gain leading axes.
///
/// Of those not named below: on integers, `Div` and `Rem` truncate. `Scale` is `x * 2^n`, for a
/// float n that holds an integer. `Mantissa` is in [0.75, 1.5), and `Exponent` is `floor(log2|x|)`.
Value elementwise(Op op, Values operands);

Value cast(const Value& x, DType dtype);
/// Between types of one size.
Value bitcast(const Value& x, DType dtype);
/// The type of a complex number's parts. Any other type is its own.
DType real_type(DType dtype);

/// An operand, or a number that takes the dtype of the other operands.
struct Operand {
  Operand(Value v) : value(std::move(v)) {}
  Operand(double n) : number(n) {}
  Value value;
  double number = 0;
};

Value select(const Value& condition, const Operand& if_true, const Operand& if_false);
Value fma(const Operand& a, const Operand& b, const Operand& c);
Value min(const Operand& a, const Operand& b);
Value max(const Operand& a, const Operand& b);
Value copysign(const Operand& magnitude, const Operand& sign);
Value eq(const Operand& a, const Operand& b);
Value ne(const Operand& a, const Operand& b);
Value operator+(const Operand& a, const Operand& b);
Value operator-(const Operand& a, const Operand& b);
Value operator*(const Operand& a, const Operand& b);
Value operator/(const Operand& a, const Operand& b);
Value operator<(const Operand& a, const Operand& b);
Value operator<=(const Operand& a, const Operand& b);
Value operator>(const Operand& a, const Operand& b);
Value operator>=(const Operand& a, const Operand& b);
Value operator&(const Operand& a, const Operand& b);
Value operator|(const Operand& a, const Operand& b);
Value operator^(const Operand& a, const Operand& b);
Value operator<<(const Operand& a, const Operand& b);
Value operator>>(const Operand& a, const Operand& b);
inline Value operator-(const Value& x) { return elementwise(Op::Neg, {x}); }
inline Value operator~(const Value& x) { return elementwise(Op::Not, {x}); }
inline Value abs(const Value& x) { return elementwise(Op::Abs, {x}); }
inline Value sqrt(const Value& x) { return elementwise(Op::Sqrt, {x}); }
inline Value floor(const Value& x) { return elementwise(Op::Floor, {x}); }
inline Value exp(const Value& x) { return elementwise(Op::Exp, {x}); }
inline Value log(const Value& x) { return elementwise(Op::Log, {x}); }
inline Value log1p(const Value& x) { return elementwise(Op::Log1p, {x}); }
inline Value is_nan(const Value& x) { return ne(x, x); }

Extent operator+(const Extent& a, const Extent& b);
Extent operator-(const Extent& a, const Extent& b);
Extent operator*(const Extent& a, const Extent& b);
Extent min(const Extent& a, const Extent& b);
Extent max(const Extent& a, const Extent& b);
/// The number of elements.
Extent size_of(const Shape& shape);
using tenfold::size_of;

/// `table[index % table.size()]`, for a float dtype and 2, 4, 8 or 16 entries, which fit in vector
/// registers. The index is an integer of the dtype's size. ints: the entries' `Scalar::bits`.
Value lookup(DType dtype, std::span<const double> table, const Value& index);

/// The step of `iterate`: a closed graph of rank-0 elementwise operations.
struct IterationStep : Payload {
  /// Parameters: the state, then the invariants. Results: the next state, then whether to go on.
  Graph graph;
  std::string describe() const override;
  size_t state_count() const { return graph.results.size() - 1; }
};

/// From rank-0 state and invariants to the next state, followed by whether to take another step.
using StepBuilder = std::function<Values(const Values& state, const Values& invariants)>;

/// A loop for each element on its own: while `active`, step. Returns the final state. The step may
/// use only its arguments and constants, and must end. One step that always stops makes a path that
/// is skipped when no lane needs it.
/// inputs: active, the state, the invariants. ints: which state. Payload: `IterationStep`.
Values iterate(const Value& active, const Values& state, const Values& invariants,
               const StepBuilder& step);

/// A rare function, which a host library computes one element at a time. It must not throw.
struct ForeignFunction : Payload {
  using Pointer = double (*)(const double* arguments);
  ForeignFunction(std::string words, Pointer function) : name(std::move(words)), call(function) {}
  std::string describe() const override { return name; }
  uint64_t hash() const override { return reinterpret_cast<uintptr_t>(call); }
  bool equals(const Payload& other) const override { return other.hash() == hash(); }
  std::string name;
  Pointer call;
};

/// On float64 operands, eight at most. Payload: `ForeignFunction`.
Value foreign(std::string name, ForeignFunction::Pointer function, Values operands);

}  // namespace tenfold::ir

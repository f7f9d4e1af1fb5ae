// Elementwise operations run on the smallest shape that their operands allow, fold on scalar
// constants, and drop identities.
#include <algorithm>

#include "graph/elementwise.h"
#include "graph/peephole.h"
#include "graph/primitives.h"

namespace tenfold::ir {
namespace {

/// Strips the operands' broadcasts, and returns the shape that they still span.
Shape narrow_operands(Draft& draft) {
  Shape spanned;
  for (Value& operand : draft.inputs) {
    if (operand.op() == Op::Broadcast) operand = operand.input(0);
    if (operand.rank() > 0 && static_size(operand.shape()) == 1) operand = reshape(operand, {});
    if (operand.rank() > 0) spanned.resize(operand.rank(), 1);
    for (int axis = 0; axis < operand.rank(); ++axis) {
      if (operand.extent(axis) != 1) spanned[axis] = operand.extent(axis);
    }
  }
  return spanned;
}

Value fold(const Draft& draft) {
  if (!is_plain_basic(draft.op) || is_complex(draft.type.dtype)) return {};
  std::vector<Scalar> operands;
  for (const Value& operand : draft.inputs) {
    const auto value = uniform_value(operand);
    if (!value) return {};
    operands.push_back(*value);
  }
  return constant(apply(draft.op, draft.type.dtype, operands));
}

/// Whether every value of `from` survives a cast to `to`.
bool holds(DType to, DType from) {
  if (from == DType::Bool) return true;
  if (size_of(to) <= size_of(from) || is_complex(to) || is_complex(from)) return false;
  return is_float(to) || (is_integer(from) && (is_signed(to) || is_unsigned(from)));
}

/// Keeps sums of extents in the form `symbol + constant`, so that equal lengths are one node.
Value simplify_integers(Op op, const Value& a, const Value& b) {
  const auto has_constant = [](const Value& x, Op wanted) {
    return x.op() == wanted && x.input(1).op() == Op::Constant && x.input(1).rank() == 0;
  };
  const bool b_is_constant = uniform_value(b).has_value();
  if (op == Op::Mul && is_constant(b, 0)) return b;
  if (op == Op::Sub && a == b) return constant(a.dtype(), 0);
  if (op == Op::Sub && b_is_constant) return a + -b;
  if (op == Op::Sub && a.op() == Op::Add && a.input(0) == b) return a.input(1);
  if (op == Op::Sub && a.op() == Op::Add && a.input(1) == b) return a.input(0);
  if ((op == Op::Add || op == Op::Min || op == Op::Max) && b_is_constant && has_constant(a, op)) {
    return elementwise(op, {a.input(0), elementwise(op, {a.input(1), b})});
  }
  if (is_comparison(op) && a == b) return bool_constant(op == Op::Eq || op == Op::Le);
  return {};
}

Value simplify_binary(Draft& draft) {
  Value &a = draft.inputs[0], &b = draft.inputs[1];
  const DType dtype = a.dtype();
  if (dtype == DType::Bool) {
    if (draft.op == Op::Add || draft.op == Op::Max) draft.op = Op::Or;
    if (draft.op == Op::Mul || draft.op == Op::Min) draft.op = Op::And;
  }
  const Op op = draft.op;
  if (is_commutative(op) && uniform_value(a)) std::swap(a, b);
  if ((op == Op::Min || op == Op::Max || op == Op::And || op == Op::Or) && a == b) return a;
  if ((op == Op::Mul || op == Op::Div) && is_constant(b, 1)) return a;
  // Adding +0 would turn -0 into +0, and subtracting -0 likewise.
  if (const auto known = uniform_value(b)) {
    if (op == Op::Add && known == Scalar::of(dtype, -0.0)) return a;
    if ((op == Op::Sub || op == Op::Or) && known->bits == 0) return a;
    if (op == Op::And && known->bits == 0) return b;
    if (dtype == DType::Bool && (op == Op::And || op == Op::Or)) return op == Op::And ? a : b;
  }
  return is_integer(dtype) ? simplify_integers(op, a, b) : Value();
}

/// May return a value of a smaller shape, for the caller to broadcast.
Value drop_identity(Draft& draft) {
  const Value& x = draft.inputs[0];
  switch (draft.op) {
    case Op::Select:
      if (const auto known = uniform_value(x)) return draft.inputs[known->bits ? 1 : 2];
      if (x.op() == Op::Not) return select(x.input(0), draft.inputs[2], draft.inputs[1]);
      return draft.inputs[1] == draft.inputs[2] ? draft.inputs[1] : Value();
    case Op::Cast:
      if (x.op() == Op::Cast && holds(x.dtype(), x.input(0).dtype()) &&
          (!is_float(x.dtype()) || is_float(draft.type.dtype))) {
        return cast(x.input(0), draft.type.dtype);
      }
      [[fallthrough]];
    case Op::Bitcast: return x.dtype() == draft.type.dtype ? x : Value();
    case Op::Neg:
    case Op::Not: return x.op() == draft.op ? x.input(0) : Value();
    case Op::Abs:
      if (x.op() == Op::Abs || x.dtype() == DType::Bool || is_unsigned(x.dtype())) return x;
      return x.op() == Op::Neg ? abs(x.input(0)) : Value();
    case Op::Real:
    case Op::Imag: return x.op() == Op::Complex ? x.input(draft.op == Op::Real ? 0 : 1) : Value();
    case Op::Iterate:
      return is_constant(x, 0) ? draft.inputs[1 + draft.attributes.ints[0]] : Value();
    default: return arity_of(draft.op) == 2 ? simplify_binary(draft) : Value();
  }
}

}  // namespace

Value simplify_elementwise(Draft& draft) {
  Shape spanned = narrow_operands(draft);
  Value simpler;
  if (spanned != draft.type.shape) {
    simpler =
        make(draft.op, {draft.type.dtype, std::move(spanned)}, draft.inputs, draft.attributes);
  } else if (simpler = fold(draft); !simpler) {
    simpler = drop_identity(draft);
  }
  return simpler ? broadcast(simpler, draft.type.shape) : Value();
}

}  // namespace tenfold::ir

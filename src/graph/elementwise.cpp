#include "graph/elementwise.h"

#include <algorithm>
#include <bit>

#include "graph/primitives.h"
#include "graph/print.h"
#include "graph/traverse.h"
#include "support/text.h"

namespace tenfold::ir {
namespace {

bool accepts(Op op, DType dtype) {
  const bool whole = is_integer(dtype) || dtype == DType::Bool;
  switch (op) {
    case Op::And:
    case Op::Or:
    case Op::Xor:
    case Op::Not: return whole;
    case Op::Shl:
    case Op::Shr: return is_integer(dtype);
    case Op::Sub:
    case Op::Neg:
    case Op::Div:
    case Op::Rem:
    case Op::FloorDiv:
    case Op::Mod:
    case Op::Sign:
    case Op::Pow: return dtype != DType::Bool && dtype != DType::Object;
    case Op::Select:
    case Op::Add:
    case Op::Mul:
    case Op::Abs:
    case Op::Min:
    case Op::Max:
    case Op::StopGradient: return dtype != DType::Object;
    case Op::Complex: return dtype == DType::Float32 || dtype == DType::Float64;
    case Op::Real:
    case Op::Imag: return is_complex(dtype);
    default: return is_float(dtype) || is_complex(dtype) || (whole && is_comparison(op));
  }
}

DType result_dtype(Op op, DType operands) {
  if (is_comparison(op)) return DType::Bool;
  if (op == Op::Abs || op == Op::Real || op == Op::Imag) return real_type(operands);
  if (op != Op::Complex) return operands;
  return operands == DType::Float32 ? DType::Complex64 : DType::Complex128;
}

Value build(Op op, DType dtype, Values operands, Attributes attributes = {}) {
  int rank = 0;
  for (const Value& operand : operands) rank = std::max(rank, operand.rank());
  Shape shape(rank, 1);
  for (Value& operand : operands) {
    if (operand.rank() == 0) continue;
    Shape padded(rank - operand.rank(), 1);
    padded.insert(padded.end(), operand.shape().begin(), operand.shape().end());
    for (int axis = 0; axis < rank; ++axis) {
      if (padded[axis] == 1) continue;
      if (shape[axis] != 1 && shape[axis] != padded[axis]) reject(op, operands, "like shapes");
      shape[axis] = padded[axis];
    }
    operand = reshape(operand, padded);
  }
  return make(op, {dtype, std::move(shape)}, std::move(operands), std::move(attributes));
}

Values with_one_dtype(std::initializer_list<const Operand*> operands) {
  DType dtype = DType::Float64;
  for (const Operand* operand : operands) {
    if (operand->value) dtype = operand->value.dtype();
  }
  Values values;
  for (const Operand* operand : operands) {
    values.push_back(operand->value ? operand->value : constant(dtype, operand->number));
  }
  return values;
}

Value binary(Op op, const Operand& a, const Operand& b) {
  return elementwise(op, with_one_dtype({&a, &b}));
}

Extent on_extents(Op op, const Extent& a, const Extent& b) {
  return Extent(elementwise(op, {a.value(), b.value()}));
}

Values scalar_parameters_like(const Values& values) {
  Values parameters;
  for (const Value& value : values) parameters.push_back(parameter({value.dtype()}));
  return parameters;
}

void require_closed_and_scalar(const Graph& step) {
  for (const Node* node : topological_order(step.results)) {
    const bool allowed = node->op == Op::Constant || is_elementwise(node->op) ||
                         std::ranges::count(step.parameters, Value(node)) > 0;
    if (!allowed || !node->type.shape.empty()) {
      reject(Op::Iterate, {Value(node)}, "a step that uses only its arguments and constants");
    }
  }
}

}  // namespace

Value elementwise(Op op, Values operands) {
  if (!is_elementwise(op) || arity_of(op) != std::ssize(operands) || op == Op::Cast ||
      op == Op::Bitcast || op == Op::Lookup) {
    reject(op, operands, "its own builder, or another number of operands");
  }
  const DType dtype = operands.back().dtype();
  for (size_t i = 0; i < operands.size(); ++i) {
    const DType wanted = op == Op::Select && i == 0 ? DType::Bool : dtype;
    if (operands[i].dtype() != wanted) reject(op, operands, "one dtype");
  }
  if (!accepts(op, dtype)) reject(op, operands, "another dtype");
  return build(op, result_dtype(op, dtype), std::move(operands));
}

Value cast(const Value& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  if (x.dtype() == DType::Object || dtype == DType::Object) reject(Op::Cast, {x}, "numbers");
  return build(Op::Cast, dtype, {x});
}

Value bitcast(const Value& x, DType dtype) {
  if (size_of(x.dtype()) != size_of(dtype)) reject(Op::Bitcast, {x}, "types of one size");
  return build(Op::Bitcast, dtype, {x});
}

DType real_type(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::Complex64 ? DType::Float32 : DType::Float64;
}

Value select(const Value& condition, const Operand& if_true, const Operand& if_false) {
  Values operands = with_one_dtype({&if_true, &if_false});
  operands.insert(operands.begin(), condition);
  return elementwise(Op::Select, std::move(operands));
}

Value fma(const Operand& a, const Operand& b, const Operand& c) {
  return elementwise(Op::Fma, with_one_dtype({&a, &b, &c}));
}

Value min(const Operand& a, const Operand& b) { return binary(Op::Min, a, b); }
Value max(const Operand& a, const Operand& b) { return binary(Op::Max, a, b); }
Value copysign(const Operand& magnitude, const Operand& sign) {
  return binary(Op::CopySign, magnitude, sign);
}
Value eq(const Operand& a, const Operand& b) { return binary(Op::Eq, a, b); }
Value ne(const Operand& a, const Operand& b) { return binary(Op::Ne, a, b); }
Value operator+(const Operand& a, const Operand& b) { return binary(Op::Add, a, b); }
Value operator-(const Operand& a, const Operand& b) { return binary(Op::Sub, a, b); }
Value operator*(const Operand& a, const Operand& b) { return binary(Op::Mul, a, b); }
Value operator/(const Operand& a, const Operand& b) { return binary(Op::Div, a, b); }
Value operator<(const Operand& a, const Operand& b) { return binary(Op::Lt, a, b); }
Value operator<=(const Operand& a, const Operand& b) { return binary(Op::Le, a, b); }
Value operator>(const Operand& a, const Operand& b) { return binary(Op::Lt, b, a); }
Value operator>=(const Operand& a, const Operand& b) { return binary(Op::Le, b, a); }
Value operator&(const Operand& a, const Operand& b) { return binary(Op::And, a, b); }
Value operator|(const Operand& a, const Operand& b) { return binary(Op::Or, a, b); }
Value operator^(const Operand& a, const Operand& b) { return binary(Op::Xor, a, b); }
Value operator<<(const Operand& a, const Operand& b) { return binary(Op::Shl, a, b); }
Value operator>>(const Operand& a, const Operand& b) { return binary(Op::Shr, a, b); }

Extent operator+(const Extent& a, const Extent& b) { return on_extents(Op::Add, a, b); }
Extent operator-(const Extent& a, const Extent& b) { return on_extents(Op::Sub, a, b); }
Extent operator*(const Extent& a, const Extent& b) { return on_extents(Op::Mul, a, b); }
Extent min(const Extent& a, const Extent& b) { return on_extents(Op::Min, a, b); }
Extent max(const Extent& a, const Extent& b) { return on_extents(Op::Max, a, b); }

Extent size_of(const Shape& shape) {
  Extent size = 1;
  for (const Extent& extent : shape) size = size * extent;
  return size;
}

Value lookup(DType dtype, std::span<const double> table, const Value& index) {
  if (!is_float(dtype) || !is_integer(index.dtype()) || size_of(dtype) != size_of(index.dtype()) ||
      !std::has_single_bit(table.size()) || table.size() > 16) {
    reject(Op::Lookup, {index}, "up to 16 floats, and an index of their size");
  }
  Attributes attributes;
  for (const double entry : table) attributes.ints.push_back(Scalar::of(dtype, entry).bits);
  return build(Op::Lookup, dtype, {index}, std::move(attributes));
}

std::string IterationStep::describe() const { return text("{} states", state_count()); }

Values iterate(const Value& active, const Values& state, const Values& invariants,
               const StepBuilder& step) {
  Values inputs{active};
  inputs.insert(inputs.end(), state.begin(), state.end());
  inputs.insert(inputs.end(), invariants.begin(), invariants.end());

  const Values parameters = scalar_parameters_like({inputs.begin() + 1, inputs.end()});
  const auto first_invariant = parameters.begin() + std::ssize(state);
  auto body = std::make_shared<IterationStep>();
  body->graph = {parameters,
                 step({parameters.begin(), first_invariant}, {first_invariant, parameters.end()})};
  const Values& next = body->graph.results;
  bool fits = next.size() == state.size() + 1 && next.back().dtype() == DType::Bool &&
              active.dtype() == DType::Bool;
  for (size_t i = 0; fits && i < state.size(); ++i) fits = next[i].dtype() == state[i].dtype();
  if (!fits) reject(Op::Iterate, next, "a step that returns the state and a condition");
  require_closed_and_scalar(body->graph);

  Values results;
  for (int64_t i = 0; i < std::ssize(state); ++i) {
    results.push_back(build(Op::Iterate, state[i].dtype(), inputs, {.ints = {i}, .payload = body}));
  }
  return results;
}

Value foreign(std::string name, ForeignFunction::Pointer function, Values operands) {
  for (const Value& operand : operands) {
    if (operand.dtype() != DType::Float64 || operands.size() > 8) {
      reject(Op::Foreign, operands, "up to eight float64 operands");
    }
  }
  return build(Op::Foreign, DType::Float64, std::move(operands),
               {.payload = std::make_shared<ForeignFunction>(std::move(name), function)});
}

}  // namespace tenfold::ir

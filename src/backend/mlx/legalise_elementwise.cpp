// MLX's elementwise operations are C++'s, undefined cases included. Ours are total.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "backend/mlx/legalise.h"
#include "graph/elementwise.h"
#include "graph/primitives.h"
#include "graph/traverse.h"
#include "math/definitions.h"

namespace tenfold::backend::mlx {
namespace {

using namespace ir;

DType unsigned_type(DType dtype) {
  constexpr int kDistance = static_cast<int>(DType::UInt8) - static_cast<int>(DType::Int8);
  return is_signed(dtype) ? static_cast<DType>(static_cast<int>(dtype) + kDistance) : dtype;
}

Value as_unsigned(const Value& x) { return cast(x, unsigned_type(x.dtype())); }
Value integer(DType dtype, int64_t value) { return constant(Scalar::of_integer(dtype, value)); }

Value saturating_cast(const Value& x, DType dtype) {
  constexpr double kLimit = 0x1p63;
  using Limits = std::numeric_limits<int64_t>;
  const Value wide = x.dtype() == DType::Float16 ? cast(x, DType::Float32) : x;
  const Value inside = cast(select(abs(wide) < kLimit, wide, 0), DType::Int64);
  const Value whole = select(wide >= kLimit, int64_constant(Limits::max()),
                             select(wide <= -kLimit, int64_constant(Limits::min()), inside));
  if (dtype != DType::UInt64) return cast(whole, dtype);
  const Value is_high = (wide >= kLimit) & (wide < 2 * kLimit);
  return select(wide >= 2 * kLimit, integer(dtype, -1),
                select(is_high, cast(select(is_high, wide, 0), dtype), cast(whole, dtype)));
}

/// MLX's division traps on some divisors, and rounds differently from one release to the next.
Value truncated_quotient(const Value& a, const Value& b) {
  const DType dtype = a.dtype();
  const auto magnitude = [&](const Value& x) {
    return is_signed(dtype) ? select(x < 0, 0 - as_unsigned(x), as_unsigned(x)) : x;
  };
  Value quotient = magnitude(a) / max(magnitude(b), 1);
  if (is_signed(dtype)) quotient = select(ne(a < 0, b < 0), 0 - quotient, quotient);
  return select(eq(b, 0), 0, cast(quotient, dtype));
}

Value bounded_shift(Op op, const Value& x, const Value& count) {
  const auto last = static_cast<double>(8 * size_of(x.dtype()) - 1);
  const Value is_short = as_unsigned(count) <= last;
  const Value shifted = elementwise(op, {x, select(is_short, count, last)});
  return op == Op::Shr && is_signed(x.dtype()) ? shifted : select(is_short, shifted, 0);
}

/// The reciprocal tells -0 from 0.
Value with_sign_of(const Value& magnitude, const Value& sign) {
  return select((sign < 0) | (1 / sign < 0), -abs(magnitude), abs(magnitude));
}

Value table_lookup(const Value& x) {
  const Value& index = x.input(0);
  Values entries;
  for (const int64_t bits : x->ints()) entries.push_back(constant(Scalar{x.dtype(), bits}));
  for (double bit = 1; entries.size() > 1; bit *= 2) {
    const Value is_odd = ne(index & bit, 0);
    for (size_t i = 0; i < entries.size() / 2; ++i) {
      entries[i] = select(is_odd, entries[2 * i + 1], entries[2 * i]);
    }
    entries.resize(entries.size() / 2);
  }
  return entries[0];
}

/// An elementwise node on other operands, whose shapes may be larger.
Value reapplied(const Node& node, Values operands) {
  Shape shape;
  for (const Value& operand : operands) {
    if (operand.rank() > 0) shape.resize(operand.rank(), 1);
    for (int axis = 0; axis < operand.rank(); ++axis) {
      if (operand.extent(axis) != 1) shape[axis] = operand.extent(axis);
    }
  }
  return intern(node.op, {node.type.dtype, shape}, std::move(operands), node.attributes);
}

/// `x` as `make` would have built it.
Value simplified(const Value& x) { return make(x.op(), x.type(), x->inputs, x->attributes); }

/// Whether a float64 definition leans on exact products or on bits. MLX has neither within a fused
/// kernel, and the CPU that runs float64 can run our own kernel instead.
bool needs_our_kernel(const Graph& definition) {
  return std::ranges::any_of(topological_order(definition.results), [](const Node* node) {
    return node->op == Op::Fma || node->op == Op::Bitcast || node->op == Op::Lookup;
  });
}

}  // namespace

Value ElementwiseLegaliser::operator()(const Value& x) const {
  if (role_of(x.op()) == Role::Function) return function(x);
  const Values& in = x->inputs;
  const DType from = in[0].dtype(), to = x.dtype();
  switch (x.op()) {
    case Op::Cast:
      // MLX would round twice, by way of float32.
      if (from == DType::Float64 && to == DType::Float16) return {};
      if (!is_float(from) || !is_integer(to)) return x;
      // MLX's is undefined for NaN and out of range. Only a GPU cannot run ours in its stream.
      return abilities_.device == Device::Cpu ? Value() : saturating_cast(in[0], to);
    case Op::Bitcast: return is_integer(from) && is_integer(to) ? cast(in[0], to) : x;
    case Op::Div: return is_float(to) ? x : truncated_quotient(in[0], in[1]);
    case Op::Rem:
      if (is_float(to)) return with_sign_of(elementwise(Op::Rem, {abs(in[0]), abs(in[1])}), in[0]);
      return select(eq(in[1], 0), 0, in[0] - truncated_quotient(in[0], in[1]) * in[1]);
    case Op::Shl:
    case Op::Shr: return bounded_shift(x.op(), in[0], in[1]);
    case Op::Sub: return to == DType::Bool ? ne(in[0], in[1]) : x;
    case Op::Neg: return to == DType::Bool ? in[0] : x;
    case Op::Trunc: return select(in[0] < 0, elementwise(Op::Ceil, in), floor(in[0]));
    case Op::CopySign: return with_sign_of(in[0], in[1]);
    case Op::Fma: return fused_multiply_add(x);
    case Op::Lookup: return table_lookup(x);
    case Op::Iterate: return single_step(x);
    case Op::Foreign: return {};
    default: return x;
  }
}

Value ElementwiseLegaliser::function(const Value& x) const {
  const Op op = x.op();
  const DType dtype = x.input(0).dtype();
  if (abilities_.computes(op, dtype)) return x;
  if (dtype == DType::Float32 && abilities_.has_float64) {
    const Value wide = cast(x.input(0), DType::Float64);
    if (abilities_.computes(op, DType::Float64)) return cast(elementwise(op, {wide}), dtype);
    if (op == Op::Exp) {
      return cast(elementwise(Op::Pow, {constant(wide.dtype(), std::numbers::e), wide}), dtype);
    }
  }
  const Graph& definition = math::definition(op, dtype, math::Fma::RoundsTwice);
  if (dtype == DType::Float64 && needs_our_kernel(definition)) return {};
  return expand(definition, 0, x->inputs);
}

Value ElementwiseLegaliser::fused_multiply_add(const Value& x) const {
  const Values& in = x->inputs;
  // A step of Horner's rule bears a second rounding. Other uses recover what a product lost.
  if (x.dtype() != DType::Float32 || !abilities_.has_float64 || uniform_value(in[2])) {
    return in[0] * in[1] + in[2];
  }
  const auto wide = [&](size_t i) { return cast(in[i], DType::Float64); };
  return cast(wide(0) * wide(1) + wide(2), x.dtype());
}

/// A step that always stops is a choice between its result and the state.
Value ElementwiseLegaliser::single_step(const Value& x) const {
  const Graph& step = x->payload<IterationStep>().graph;
  if (!is_constant(step.results.back(), 0)) return {};
  const auto which = static_cast<size_t>(x->ints()[0]);
  const Values arguments(x->inputs.begin() + 1, x->inputs.end());
  const Value stepped = expand(step, which, arguments);
  return stepped ? broadcast(select(x.input(0), stepped, arguments[which]), x.shape()) : Value();
}

// This recurses over definitions that use other functions, and never over the user's graph.
Value ElementwiseLegaliser::expand(const Graph& graph, size_t result,
                                   const Values& operands) const {
  const bool may_widen = abilities_.has_float64 || std::ranges::any_of(operands, [](auto& x) {
                           return x.dtype() == DType::Float64;
                         });
  NodeMap<Value> values;
  for (size_t i = 0; i < operands.size(); ++i) values[graph.parameters[i].node()] = operands[i];
  for (const Node* node : topological_order({&graph.results[result], 1})) {
    if (node->inputs.empty()) {
      values.emplace(node, Value(node));
      continue;
    }
    if (node->type.dtype == DType::Float64 && !may_widen) return {};
    Values inputs;
    for (const Value& input : node->inputs) inputs.push_back(values.at(input.node()));
    const Value applied = reapplied(*node, std::move(inputs));
    const Value legal = (*this)(applied);
    if (!legal) return {};
    values[node] = legal == applied ? simplified(applied) : legal;
  }
  return values.at(graph.results[result].node());
}

}  // namespace tenfold::backend::mlx

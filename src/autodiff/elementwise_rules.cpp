// The slopes of the elementwise operations.
#include <numbers>

#include "autodiff/algebra.h"
#include "autodiff/differentiate.h"
#include "autodiff/rules.h"
#include "graph/elementwise.h"
#include "graph/traverse.h"
#include "support/text.h"

namespace tenfold::autodiff {
namespace {

using namespace ir;
using std::numbers::inv_sqrtpi;
using std::numbers::ln10;
using std::numbers::ln2;
using std::numbers::pi;
using std::numbers::sqrt2;

template <class... Operands>
Value f(Op op, const Operands&... operands) {
  return elementwise(op, {operands...});
}

/// `n * log(x)`, and 0 where n is, whatever x.
Value log_of_power(const Value& x, const Value& n) {
  return n * log(select(eq(n, 0) & eq(x, 0), 1, x));
}

Value gamma_density(const Value& a, const Value& x) {
  return exp(log_of_power(x, a - 1) - x - f(Op::Lgamma, a));
}

Value beta_density(const Value& a, const Value& b, const Value& x) {
  const Value log_beta = f(Op::Lgamma, a) + f(Op::Lgamma, b) - f(Op::Lgamma, a + b);
  return exp(log_of_power(x, a - 1) + log_of_power(1 - x, b - 1) - log_beta);
}

Value pow_rule(const Value& y, size_t operand, const Value& t) {
  const Value &x = y.input(0), &n = y.input(1);
  if (operand == 1) return t * (y * log(select(eq(x, 0), 1, x)));
  if (is_constant(n, 0)) return zeros(t.type());
  if (is_constant(n, 1)) return t;
  if (is_constant(n, 2)) return (t * n) * x;
  const Value lowered = uniform_value(n) ? n - 1 : select(eq(n, 0) & eq(x, 0), 1, n - 1);
  return (t * n) * f(Op::Pow, x, lowered);
}

/// The closed form cancels in the right tail, where the asymptotic series takes over.
Value erfcx_slope(const Value& x, const Value& y) {
  Value closed = 2 * x * y - 2 * inv_sqrtpi;
  if (is_complex(x.dtype())) return closed;
  const Value is_far = x > 12, u = 0.5 / select(is_far, x * x, 1);
  Value series = constant(x.dtype(), 1);
  for (int k = 15; k > 0; --k) series = 1 - (2.0 * k + 1) * u * series;
  return select(is_far, -2 * inv_sqrtpi * u * series, closed);
}

/// Runs the iteration again, with the tangent of its state as more state.
Value iterate_slope(const Node& node, size_t operand) {
  const Graph& step = node.payload<IterationStep>().graph;
  const size_t states = node.payload<IterationStep>().state_count(), moved = operand - 1;
  const auto first_invariant = node.inputs.begin() + 1 + static_cast<int64_t>(states);
  Values state(node.inputs.begin() + 1, first_invariant);
  for (size_t i = 0; i < states; ++i) state.push_back(constant(state[i].dtype(), i == moved));
  const auto step_both = [&](const Values& now, const Values& invariants) {
    const auto first_tangent = now.begin() + static_cast<int64_t>(states);
    Values arguments(now.begin(), first_tangent), tangents(first_tangent, now.end());
    for (const Value& invariant : invariants) {
      tangents.push_back(constant(invariant.dtype(), arguments.size() == moved));
      arguments.push_back(invariant);
    }
    Values next = inline_graph(step, arguments);
    const Value goes_on = next.back();
    next.pop_back();
    const Values changes = push_forward(next, arguments, tangents);
    for (size_t i = 0; i < states; ++i) next.push_back(or_zeros(changes[i], next[i].type()));
    next.push_back(goes_on);
    return next;
  };
  return iterate(node.inputs[0], state, {first_invariant, node.inputs.end()},
                 step_both)[states + node.ints()[0]];
}

Value unary_rule(const Value& y, const Value& t) {
  const Value& x = y.input(0);
  switch (y.op()) {
    case Op::Neg: return -t;
    case Op::Abs: return t * f(Op::Sign, x);
    case Op::Sqrt: return (t * 0.5) / y;
    case Op::Mantissa: return t * (y / x);
    case Op::Exp: return t * y;
    case Op::Exp2: return (t * ln2) * y;
    case Op::Expm1: return t * exp(x);
    case Op::Log: return t / x;
    case Op::Log2: return (t / ln2) / x;
    case Op::Log10: return (t / ln10) / x;
    case Op::Log1p: return t / (x + 1);
    case Op::Sin: return t * f(Op::Cos, x);
    case Op::Cos: return -t * f(Op::Sin, x);
    case Op::Tan: return t * (y * y + 1);
    case Op::Asin: return t / sqrt((1 - x) * (x + 1));
    case Op::Acos: return -t / sqrt((1 - x) * (x + 1));
    case Op::Atan: return t / (x * x + 1);
    case Op::Sinh: return t * f(Op::Cosh, x);
    case Op::Cosh: return t * f(Op::Sinh, x);
    case Op::Tanh: return t * ((1 - y) * (y + 1));
    case Op::Asinh: return t / sqrt(x * x + 1);
    case Op::Acosh: return t / (sqrt(x - 1) * sqrt(x + 1));
    case Op::Atanh: return t / ((1 - x) * (x + 1));
    case Op::Sigmoid: return t * (y * f(Op::Sigmoid, -x));
    case Op::Softplus: return t * f(Op::Sigmoid, x);
    case Op::Log1mexp: return -t / f(Op::Expm1, 0 - x);
    case Op::Erf: return (t * (2 * inv_sqrtpi)) * exp(-(x * x));
    case Op::Erfc: return (t * (-2 * inv_sqrtpi)) * exp(-(x * x));
    case Op::Erfcx: return t * erfcx_slope(x, y);
    case Op::Erfinv: return (t * (0.5 / inv_sqrtpi)) * exp(y * y);
    case Op::Erfcinv: return (t * (-0.5 / inv_sqrtpi)) * exp(y * y);
    // The normal distribution function over its density, with no cancellation in the left tail.
    case Op::NdtriExp: return (t * (1 / (sqrt2 * inv_sqrtpi))) * f(Op::Erfcx, y / -sqrt2);
    case Op::Gamma: return t * (y * f(Op::Digamma, x));
    case Op::Lgamma: return t * f(Op::Digamma, x);
    case Op::Digamma: return t * f(Op::Trigamma, x);
    case Op::Trigamma: return t * f(Op::Polygamma, constant(x.dtype(), 2), x);
    case Op::BesselJ0: return -t * f(Op::BesselJ1, x);
    case Op::BesselJ1:
      return (t * 0.5) * (f(Op::BesselJ0, x) - f(Op::BesselJ, constant(x.dtype(), 2), x));
    case Op::BesselI0: return t * f(Op::BesselI1, x);
    case Op::BesselI1: {
      const Value second = f(Op::BesselIScaled, constant(x.dtype(), 2), x) * exp(abs(x));
      return (t * 0.5) * (f(Op::BesselI0, x) + second);
    }
    default: no_derivative(name_of(y.op()));
  }
}

/// Functions of an order or a parameter, then an argument.
Value special_slope(const Value& y, size_t operand) {
  const Op op = y.op();
  Values operands = y->inputs;
  const Value a = operands[0], b = operands[1], x = operands.back();
  const bool in_argument = operand + 1 == operands.size();
  switch (op) {
    case Op::GammaInc:
    case Op::GammaIncC:
      if (!in_argument) return parameter_slope(op, operands, operand);
      return op == Op::GammaInc ? gamma_density(a, x) : -gamma_density(a, x);
    case Op::BetaInc:
      return in_argument ? beta_density(a, b, x) : parameter_slope(op, operands, operand);
    case Op::GammaIncInv:
    case Op::GammaIncCInv:
    case Op::BetaIncInv: {
      const Op direct = op == Op::BetaIncInv    ? Op::BetaInc
                        : op == Op::GammaIncInv ? Op::GammaInc
                                                : Op::GammaIncC;
      operands.back() = y;
      const Value round_trip = elementwise(direct, operands);
      const Value density = special_slope(round_trip, operands.size() - 1);
      return in_argument ? 1 / density : -special_slope(round_trip, operand) / density;
    }
    case Op::Hyp2F1:
      if (!in_argument) return parameter_slope(op, operands, operand);
      return a * b / operands[2] * f(op, a + 1, b + 1, operands[2] + 1, x);
    case Op::OwensT:
      if (in_argument) return exp(-0.5 * (a * a) * (x * x + 1)) / (2 * pi * (x * x + 1));
      return exp(-0.5 * (a * a)) * f(Op::Erf, a * x / sqrt2) * (-0.5 * inv_sqrtpi / sqrt2);
    default: break;
  }
  if (!in_argument) no_derivative(name_of(op), "its order");
  const Value above = f(op, a + 1, x);
  switch (op) {
    case Op::Polygamma: return above;
    case Op::BesselJ: return 0.5 * (f(op, a - 1, x) - above);
    case Op::BesselIScaled: return 0.5 * (f(op, a - 1, x) + above) - f(Op::Sign, x) * y;
    case Op::BesselKScaled: return y - 0.5 * (f(op, a - 1, x) + above);
    default: no_derivative(name_of(op));
  }
}

/// For operations whose operands and result have one dtype.
Value plain_rule(const Node& node, size_t operand, const Value& t) {
  const Value y(&node);
  if (node.op == Op::Foreign) no_derivative(node.attributes.payload->describe());
  if (node.inputs.size() == 1) return unary_rule(y, t);
  const Value &a = node.inputs[0], &b = node.inputs[1];
  const bool first = operand == 0;
  switch (node.op) {
    case Op::Select: return operand == 1 ? select(a, t, 0) : select(a, 0, t);
    case Op::Add: return t;
    case Op::Sub: return first ? t : -t;
    case Op::Fma:
      if (operand == 2) return t;
      [[fallthrough]];
    case Op::Mul: return t * (first ? b : a);
    case Op::Div: return first ? t / b : -((t * y) / b);
    // The quotient is recovered from the remainder, since a / b may round up to a whole number.
    case Op::Rem:
    case Op::Mod: return first ? t : t * f(Op::RoundEven, (y - a) / b);
    case Op::Min:
    case Op::Max: return first ? select(eq(y, a), t, 0) : select(eq(y, a), 0, t);
    case Op::CopySign: return t * (f(Op::Sign, a) * copysign(1, b));
    case Op::Scale: return f(Op::Scale, t, b);
    case Op::Pow: return pow_rule(y, operand, t);
    case Op::Atan2: return t * ((first ? b : -a) / (a * a + b * b));
    default: return t * special_slope(y, operand);
  }
}

}  // namespace

bool has_slope(const Node& node, size_t operand) {
  switch (node.op) {
    case Op::StopGradient:
    case Op::Bitcast:
    case Op::Floor:
    case Op::Ceil:
    case Op::Trunc:
    case Op::RoundEven:
    case Op::RoundAway:
    case Op::FloorDiv:
    case Op::Sign:
    case Op::Exponent: return false;
    case Op::CopySign:
    case Op::Scale:
    case Op::Inverse: return operand == 0;
    case Op::Solve: return operand < 2;
    default: return true;
  }
}

void no_derivative(std::string_view operation, std::string_view with_respect_to) {
  fail(ErrorKind::Unsupported, "{} has no derivative{}{}; use stop_gradient to hold it constant",
       operation, with_respect_to.empty() ? "" : " with respect to ", with_respect_to);
}

Value times_slope(const Node& node, size_t operand, const Value& t) {
  const Value& x = node.inputs[operand];
  switch (node.op) {
    case Op::Cast: return cast(t, node.type.dtype);
    case Op::Iterate: return cast(t, node.type.dtype) * iterate_slope(node, operand);
    case Op::Real:
    case Op::Imag: return f(node.op, t);
    case Op::Complex: {
      const Value zero = constant(t.dtype(), 0);
      return operand == 0 ? f(Op::Complex, t, zero) : f(Op::Complex, zero, t);
    }
    case Op::Abs:
      if (is_complex(x.dtype())) return f(Op::Real, t * conjugate(x)) / Value(&node);
      [[fallthrough]];
    default: return plain_rule(node, operand, t);
  }
}

Value times_transposed_slope(const Node& node, size_t operand, const Value& t) {
  const Value& x = node.inputs[operand];
  switch (node.op) {
    case Op::Cast:
    case Op::Real: return cast(t, x.dtype());
    case Op::Iterate: return cast(t * iterate_slope(node, operand), x.dtype());
    case Op::Imag: return f(Op::Complex, constant(t.dtype(), 0), -t);
    case Op::Complex: return operand == 0 ? f(Op::Real, t) : -f(Op::Imag, t);
    case Op::Abs:
      if (is_complex(x.dtype())) return cast(t / Value(&node), x.dtype()) * conjugate(x);
      [[fallthrough]];
    default: return plain_rule(node, operand, t);
  }
}

}  // namespace tenfold::autodiff

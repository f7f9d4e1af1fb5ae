#include <cmath>

#include "graph/elementwise.h"
#include "graph/primitives.h"
#include "rewrite/algebra.h"

namespace tenfold::rewriting {
namespace {

using namespace ir;

bool is_negation(const Value& x) { return x.op() == Op::Neg; }

std::optional<double> number_in(const Value& x) {
  const auto value = uniform_value(x);
  return value ? std::optional(value->to_double()) : std::nullopt;
}

Value simplify_sum(const Value& a, const Value& b) {
  if (is_constant(b, 0)) return a;
  if (is_negation(b)) return a - b.input(0);
  return is_negation(a) ? b - a.input(0) : Value();
}

Value simplify_difference(const Value& a, const Value& b) {
  if (is_constant(b, 0)) return a;
  return is_negation(b) ? a + b.input(0) : Value();
}

/// Signs move outwards, where sums absorb them, so that opposite products are computed once.
Value simplify_product(Op op, const Value& a, const Value& b) {
  if (is_constant(b, -1)) return -a;
  if (op == Op::Div && is_constant(a, -1)) return -(1 / b);
  if (is_negation(a) && number_in(b)) return elementwise(op, {a.input(0), -b});
  if (is_negation(a) && a.shape() == elementwise(op, {a, b}).shape())
    return -elementwise(op, {a.input(0), b});
  if (is_negation(b) && b.shape() == elementwise(op, {a, b}).shape())
    return -elementwise(op, {a, b.input(0)});
  int exponent = 0;
  const auto divisor = number_in(b);
  if (op == Op::Div && divisor && std::abs(std::frexp(*divisor, &exponent)) == 0.5 &&
      std::abs(exponent) < 14) {
    return a * (1 / *divisor);
  }
  return {};
}

Value simplify_power(const Value& base, const Value& exponent) {
  const auto n = number_in(exponent);
  if (!n) return {};
  if (*n == 0) return constant(base.dtype(), 1);
  if (*n == 1) return base;
  if (*n == 2) return base * base;
  if (*n == 3) return base * base * base;
  if (*n == 4) return (base * base) * (base * base);
  return *n == -1 && is_float(base.dtype()) ? 1 / base : Value();
}

Value simplify_select(const Value& condition, const Value& a, const Value& b) {
  if (a.op() == Op::Select && a.input(0) == condition) return select(condition, a.input(1), b);
  if (b.op() == Op::Select && b.input(0) == condition) return select(condition, a, b.input(2));
  return {};
}

Value simplify_floats(const Value& x) {
  switch (x.op()) {
    case Op::Add: return simplify_sum(x.input(0), x.input(1));
    case Op::Sub: return simplify_difference(x.input(0), x.input(1));
    case Op::Mul:
    case Op::Div: return simplify_product(x.op(), x.input(0), x.input(1));
    default: return {};
  }
}

}  // namespace

Value simplify_arithmetic(const Value& x) {
  Value simpler;
  if (x.op() == Op::StopGradient) simpler = x.input(0);
  if (x.op() == Op::Pow) simpler = simplify_power(x.input(0), x.input(1));
  if (x.op() == Op::Select) simpler = simplify_select(x.input(0), x.input(1), x.input(2));
  if (!simpler && is_float(x.dtype())) simpler = simplify_floats(x);
  return simpler ? broadcast(simpler, x.shape()) : Value();
}

}  // namespace tenfold::rewriting

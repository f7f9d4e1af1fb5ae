#include "math/complex.h"

#include <numbers>

#include "support/text.h"

namespace tenfold::math {
namespace {

using namespace ir;
using std::numbers::ln2;

Complex real_number(const Value& x) { return {x, like(x, 0)}; }
Complex swapped(const Complex& z) { return {z.im, z.re}; }
Complex negated(const Complex& z) { return {-z.re, -z.im}; }
Complex shifted(const Complex& z, double by) { return {z.re + by, z.im}; }
Complex times(const Complex& z, const Operand& factor) { return {z.re * factor, z.im * factor}; }
Complex choose(const Value& condition, const Complex& a, const Complex& b) {
  return {select(condition, a.re, b.re), select(condition, a.im, b.im)};
}

Value is_zero(const Complex& z) { return eq(z.re, 0) & eq(z.im, 0); }
Value has_nan(const Complex& z) { return is_nan(z.re) | is_nan(z.im); }
Value has_infinity(const Complex& z) { return is_infinite(z.re) | is_infinite(z.im); }
Value atan2(const Value& y, const Value& x) { return apply(Op::Atan2, y, x); }

/// By real part and then by imaginary part, as NumPy orders them. `op` is `Lt` or `Le`.
Value precedes(Op op, const Complex& a, const Complex& b) {
  return ((a.re < b.re) & ~is_nan(a.im) & ~is_nan(b.im)) | (eq(a.re, b.re) & apply(op, a.im, b.im));
}

Complex multiply(const Complex& a, const Complex& b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/// Smith's method, which squares nothing.
Complex divide(const Complex& a, const Complex& b) {
  const Value is_flat = abs(b.re) >= abs(b.im);
  const Complex top = choose(is_flat, a, {a.im, -a.re}), bottom = choose(is_flat, b, {b.im, -b.re});
  const Value ratio = bottom.im / bottom.re;
  const Complex scaled{top.re + top.im * ratio, top.im - top.re * ratio};
  const Complex numerator = choose(is_zero(b), a, scaled);
  const Value denominator = select(is_zero(b), 0, bottom.re + bottom.im * ratio);
  return {numerator.re / denominator, numerator.im / denominator};
}

/// z as `unit * 4^order`, with a unit whose square neither overflows nor underflows.
struct Normalised {
  explicit Normalised(const Complex& z) {
    const double limit = (Format(z.re).bias - 3) * 0.5;
    const Value exponent = apply(Op::Exponent, max(abs(z.re), abs(z.im)));
    order = max(min(floor(exponent * 0.5), limit), -limit);
    unit = times(z, scale(like(z.re, 1), order * -2));
    norm = select(has_infinity(z), kInfinity, fma(unit.re, unit.re, unit.im * unit.im));
    order = select(is_nan(order), 0, order);
  }

  Complex unit;
  Value order, norm;
};

Value modulus(const Complex& z) {
  const Normalised parts(z);
  return scale(sqrt(parts.norm), parts.order * 2);
}

Complex direction(const Complex& z) {
  const Normalised parts(z);
  const Value length = sqrt(parts.norm), zero = like(z.re, 0);
  const auto if_infinite = [&](const Value& x) {
    return select(is_infinite(x), copysign(1, x), zero);
  };
  const Complex finite{parts.unit.re / length, parts.unit.im / length};
  return choose(is_infinite(z.re) ^ is_infinite(z.im), {if_infinite(z.re), if_infinite(z.im)},
                choose(is_zero(z), {zero, zero}, finite));
}

Complex square_root(const Complex& z) {
  const Normalised parts(z);
  const Value root = scale(sqrt(0.5 * (sqrt(parts.norm) + abs(parts.unit.re))), parts.order);
  const Value larger = select(has_infinity(z), kInfinity, root);
  const Value quotient = select(is_zero(z), 0, abs(z.im) / (larger + larger));
  const Value smaller = select(is_infinite(z.im), kInfinity, quotient);
  return {select(z.re < 0, smaller, larger), copysign(select(z.re < 0, larger, smaller), z.im)};
}

/// `size * factor`, where a factor of 0 wins over an infinite or undefined size.
Value weighted(const Value& size, const Value& factor) {
  return select(eq(factor, 0) & ~is_finite(size), factor, size * factor);
}

Complex on_circle(const Value& angle) { return {apply(Op::Cos, angle), apply(Op::Sin, angle)}; }

Complex exponential(const Complex& z) {
  const Complex turn = on_circle(select(eq(z.re, -kInfinity) & ~is_finite(z.im), 0, z.im));
  // The size may overflow where its product with a sine does not.
  const Value excess = select(z.re > by_precision(z.re, 88, 709), like(z.re, 64), 0);
  const Value size = exp(z.re - excess), rest = select(excess > 0, exp(like(z.re, 64)), 1);
  return {size * turn.re * rest, weighted(size, turn.im) * rest};
}

Complex exponential_minus_one(const Complex& z) {
  const Complex turn = on_circle(z.im);
  const Value half_sine = apply(Op::Sin, z.im * 0.5);
  return {expm1(z.re) * turn.re - 2 * half_sine * half_sine, weighted(exp(z.re), turn.im)};
}

Complex logarithm(const Complex& z) {
  const Normalised parts(z);
  const Value larger = max(abs(z.re), abs(z.im)), smaller = min(abs(z.re), abs(z.im));
  const Value excess = fma(larger - 1, larger + 1, smaller * smaller);
  const Value twice =
      select(abs(excess) < 0.5, log1p(excess), fma(parts.order, 4 * ln2, log(parts.norm)));
  return {0.5 * twice, atan2(z.im, z.re)};
}

Complex logarithm_of_one_plus(const Complex& z) {
  const Complex plain = logarithm(shifted(z, 1));
  const Value near = 0.5 * log1p(fma(z.re, z.re + 2, z.im * z.im));
  return {select(max(abs(z.re), abs(z.im)) < 0.25, near, plain.re), plain.im};
}

/// Small whole exponents multiply, as in NumPy, so that they are exact where they can be.
Complex power(const Complex& z, const Complex& w) {
  const auto square_and_multiply = [](const Values& state, const Values&) {
    const Complex product{state[0], state[1]}, square{state[2], state[3]};
    const Complex next = choose(is_odd(state[4]), multiply(product, square), product);
    const Complex next_square = multiply(square, square);
    const Value rest = floor(state[4] * 0.5);
    return Values{next.re, next.im, next_square.re, next_square.im, rest, rest > 0};
  };
  const Complex one = real_number(like(z.re, 1));
  const Value multiplies = eq(w.im, 0) & is_whole(w.re) & (abs(w.re) < 100);
  const Values state =
      iterate(multiplies, {one.re, one.im, z.re, z.im, abs(w.re)}, {}, square_and_multiply);
  const Complex product{state[0], state[1]};
  const Complex general = choose(multiplies, choose(w.re < 0, divide(one, product), product),
                                 exponential(multiply(w, logarithm(z))));
  const Value of_zero = select(w.re > 0, like(z.re, 0), kNan);
  return choose(is_zero(w), one, choose(is_zero(z), {of_zero, of_zero}, general));
}

/// sinh(z) if `of_real` is `Sinh`, and cosh(z) if it is `Cosh`.
Complex hyperbolic(Op of_real, const Complex& z) {
  const Complex turn = on_circle(z.im);
  const Op of_imaginary = of_real == Op::Sinh ? Op::Cosh : Op::Sinh;
  return {apply(of_real, z.re) * turn.re, weighted(apply(of_imaginary, z.re), turn.im)};
}

// The next five are as in Kahan's "Branch cuts for complex elementary functions".

Complex hyperbolic_tangent(const Complex& z) {
  const Value t = apply(Op::Tan, z.im), secant_squared = fma(t, t, 1), s = apply(Op::Sinh, z.re);
  const Value divisor = fma(secant_squared, s * s, 1);
  const Complex near{secant_squared * sqrt(fma(s, s, 1)) * s / divisor,
                     select(eq(t, 0), t, t / divisor)};
  const Complex far{copysign(1, z.re), 4 * t / secant_squared * exp(-2 * abs(z.re))};
  return choose(abs(z.re) > by_precision(z.re, 10, 20), far, near);
}

Complex arc_sine(const Complex& z) {
  const Complex a = square_root(shifted(negated(z), 1)), b = square_root(shifted(z, 1));
  return {atan2(z.re, a.re * b.re - a.im * b.im), apply(Op::Asinh, a.re * b.im - a.im * b.re)};
}

Complex arc_cosine(const Complex& z) {
  const Complex a = square_root(shifted(negated(z), 1)), b = square_root(shifted(z, 1));
  return {2 * atan2(a.re, b.re), apply(Op::Asinh, b.re * a.im - b.im * a.re)};
}

Complex area_cosine(const Complex& z) {
  const Complex a = square_root(shifted(z, -1)), b = square_root(shifted(z, 1));
  return {apply(Op::Asinh, a.re * b.re + a.im * b.im), 2 * atan2(a.im, b.re)};
}

Complex area_tangent(const Complex& z) {
  const Value size = abs(z.re), distance = modulus({1 - size, z.im});
  const Value real_part = select(distance < Format(size).epsilon, 0.5 * (ln2 - log(distance)),
                                 0.25 * log1p(4 * (size / distance) / distance));
  return {copysign(select(has_infinity(z), 0, real_part), z.re),
          0.5 * atan2(z.im, 0.5 * fma(-z.im, z.im, (1 - size) * (1 + size)))};
}

Complex converted(const Complex& z, DType dtype) {
  if (dtype == DType::Bool) return {~is_zero(z)};
  const Value re = cast(z.re, real_type(dtype));
  if (!is_complex(dtype)) return {re};
  return z.im ? Complex{re, cast(z.im, re.dtype())} : real_number(re);
}

Complex apply_function(Op op, const Complex& z) {
  const Complex one = real_number(like(z.re, 1));
  switch (op) {
    case Op::Sqrt: return square_root(z);
    case Op::Exp: return exponential(z);
    case Op::Exp2: return exponential(times(z, ln2));
    case Op::Expm1: return exponential_minus_one(z);
    case Op::Log: return logarithm(z);
    case Op::Log2: return times(logarithm(z), std::numbers::log2e);
    case Op::Log10: return times(logarithm(z), std::numbers::log10e);
    case Op::Log1p: return logarithm_of_one_plus(z);
    case Op::Sinh:
    case Op::Cosh: return hyperbolic(op, z);
    case Op::Tanh: return hyperbolic_tangent(z);
    case Op::Sin: return swapped(hyperbolic(Op::Sinh, swapped(z)));
    case Op::Cos: return hyperbolic(Op::Cosh, {-z.im, z.re});
    case Op::Tan: return swapped(hyperbolic_tangent(swapped(z)));
    case Op::Asin: return arc_sine(z);
    case Op::Acos: return arc_cosine(z);
    case Op::Atan: return swapped(area_tangent(swapped(z)));
    case Op::Asinh: return swapped(arc_sine(swapped(z)));
    case Op::Acosh: return area_cosine(z);
    case Op::Atanh: return area_tangent(z);
    // PyTensor's rewrites make these three of exp and log, whatever the dtype.
    case Op::Sigmoid: return divide(one, shifted(exponential(negated(z)), 1));
    case Op::Softplus: return logarithm_of_one_plus(exponential(z));
    case Op::Log1mexp: return logarithm(negated(exponential_minus_one(z)));
    default: fail(ErrorKind::Unsupported, "{} is not defined for complex numbers", name_of(op));
  }
}

}  // namespace

Complex apply_complex(Op op, DType dtype, std::span<const Complex> operands) {
  const Complex &a = operands.front(), &b = operands.back();
  switch (op) {
    case Op::Complex: return {a.re, b.re};
    case Op::Real: return {a.re};
    case Op::Imag: return {a.im};
    case Op::Cast: return converted(a, dtype);
    case Op::Select: return choose(a.re, operands[1], b);
    case Op::StopGradient:
    case Op::Neg:
    case Op::Floor:
    case Op::Ceil:
    case Op::Trunc:
    case Op::RoundEven:
    case Op::RoundAway: return {apply(op, a.re), apply(op, a.im)};
    case Op::Add:
    case Op::Sub: return {apply(op, a.re, b.re), apply(op, a.im, b.im)};
    case Op::Mul: return multiply(a, b);
    case Op::Div: return divide(a, b);
    case Op::Pow: return power(a, b);
    case Op::Fma: {
      const Complex product = multiply(a, operands[1]);
      return {product.re + b.re, product.im + b.im};
    }
    case Op::Abs: return {modulus(a)};
    case Op::Sign: return direction(a);
    case Op::Eq: return {eq(a.re, b.re) & eq(a.im, b.im)};
    case Op::Ne: return {ne(a.re, b.re) | ne(a.im, b.im)};
    case Op::Lt:
    case Op::Le: return {precedes(op, a, b)};
    case Op::Min: return choose(has_nan(a) | precedes(Op::Le, a, b), a, b);
    case Op::Max: return choose(has_nan(a) | precedes(Op::Le, b, a), a, b);
    default: return apply_function(op, a);
  }
}

}  // namespace tenfold::math

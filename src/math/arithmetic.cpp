#include "math/arithmetic.h"

#include <cmath>

namespace tenfold::math {
namespace {

using namespace ir;

/// Whether a truncated quotient with this remainder lies above the floored one.
Value was_rounded_up(const Value& remainder, const Value& divisor) {
  return ne(remainder, 0) & ((remainder < 0) ^ (divisor < 0));
}

/// 2^n, for a whole n among the normal exponents.
Value power_of_two(const Value& n) {
  const Format format(n);
  const Value biased = n + (1 / format.epsilon + format.bias);
  return bitcast(bitcast(biased, format.integer) << format.fraction_bits, n.dtype());
}

/// What a subnormal is multiplied by, as an exponent, so that its bits can be taken apart.
constexpr int kSubnormalShift = 64;

Value is_subnormal(const Value& x) { return abs(x) < Format(x).smallest_normal; }

Value normalised_bits(const Value& x) {
  const Value size = abs(x);
  const Value normal = select(is_subnormal(x), size * std::ldexp(1, kSubnormalShift), size);
  return bitcast(normal, Format(x).integer);
}

Value scale_in_general(const Value& x, const Value& n) {
  const Format format(x);
  // In up to three steps. Those downwards stop short, so that only the last can round.
  const double up = format.bias, down = 2 - format.bias + format.fraction_bits;
  Value scaled = x, left = min(max(floor(n), 2 * down + 1 - up), 3 * up);
  for (int i = 0; i < 2; ++i) {
    const Value step = select(left > up, up, select(left < 1 - up, like(x, down), 0));
    scaled = scaled * power_of_two(step);
    left = left - step;
  }
  const Value limit = select(is_nan(x), 1, x) * max(n, 0);
  return select(is_finite(n), scaled * power_of_two(left), limit);
}

Value mod_by_remainder(const Value& a, const Value& b) {
  const Value remainder = apply(Op::Rem, a, b);
  return select(was_rounded_up(remainder, b), remainder + b, remainder);
}

Value floor_div_by_remainder(const Value& a, const Value& b) {
  const Value remainder = apply(Op::Rem, a, b);
  const Value excess = cast(was_rounded_up(remainder, b), a.dtype());
  if (is_integer(a.dtype())) return a / b - excess;
  // The division is nearly exact, so its nearest whole number is the quotient.
  const Value near = (a - remainder) / b - excess, below = floor(near);
  const Value quotient = select(near - below > 0.5, below + 1, below);
  return select(eq(b, 0), a / b, select(eq(near, 0), copysign(0, a / b), quotient));
}

/// Floored division of floats without `Rem`, which no processor has for vectors.
struct FloatDivision {
  FloatDivision(const Value& a, const Value& b) {
    const Value estimate = floor(a / b);
    quotient = select(was_rounded_up(fma(-estimate, b, a), b), estimate - 1, estimate);
    remainder = fma(-quotient, b, a);
    is_exact = (abs(estimate) < 0.125 / Format(a).epsilon) & is_finite(b);
  }

  Value quotient, remainder, is_exact;
};

}  // namespace

Value define_floor_div(const Value& a, const Value& b, Fma fma) {
  if (is_unsigned(a.dtype())) return a / b;
  if (is_signed(a.dtype()) || fma != Fma::Fused) return floor_div_by_remainder(a, b);
  const FloatDivision division(a, b);
  return rarely(~division.is_exact, division.quotient, {a, b},
                [](const Values& v) { return floor_div_by_remainder(v[0], v[1]); });
}

Value define_mod(const Value& a, const Value& b, Fma fma) {
  if (is_unsigned(a.dtype())) return apply(Op::Rem, a, b);
  if (is_signed(a.dtype())) return mod_by_remainder(a, b);
  if (fma != Fma::Fused) return copysign(mod_by_remainder(a, b), b);
  const FloatDivision division(a, b);
  const Value remainder = rarely(~division.is_exact, division.remainder, {a, b},
                                 [](const Values& v) { return mod_by_remainder(v[0], v[1]); });
  return copysign(remainder, b);
}

Value define_sign(const Value& x) {
  if (is_unsigned(x.dtype())) return min(x, 1);
  if (is_integer(x.dtype())) return max(min(x, 1), -1);
  return select(x > 0, 1, select(x < 0, -1, abs(x)));
}

Value define_round_away(const Value& x) {
  // Adding a whole half would carry the float just below it up to 1.
  return apply(Op::Trunc, x + copysign(0.5 - Format(x).epsilon / 4, x));
}

Value define_integer_pow(const Value& base, const Value& exponent) {
  const auto square_and_multiply = [](const Values& state, const Values&) {
    const Value &product = state[0], &square = state[1], rest = state[2] >> 1;
    return Values{select(ne(state[2] & 1, 0), product * square, product), square * square, rest,
                  rest > 0};
  };
  const Value power =
      iterate(exponent > 0, {like(base, 1), base, exponent}, {}, square_and_multiply)[0];
  if (is_unsigned(base.dtype())) return power;
  const Value of_unit = select(ne(exponent & 1, 0), base, 1);
  return select(exponent < 0, select(eq(abs(base), 1), of_unit, 0), power);
}

Value define_scale(const Value& x, const Value& n) {
  const Value is_moderate = abs(n) < Format(x).bias - 1;
  return rarely(~is_moderate, x * power_of_two(floor(n)), {x, n},
                [](const Values& v) { return scale_in_general(v[0], v[1]); });
}

Value define_exponent(const Value& x) {
  const Format format(x);
  // The field becomes the low bits of a float, since few targets convert int64 vectors.
  const Value unit = like(x, 1 / format.epsilon);
  const Value field = (normalised_bits(x) >> format.fraction_bits) | bitcast(unit, format.integer);
  const Value offset = unit + format.bias;
  const Value exponent =
      bitcast(field, x.dtype()) - select(is_subnormal(x), offset + kSubnormalShift, offset);
  return select(is_finite(x), select(eq(x, 0), -kInfinity, exponent), abs(x));
}

Value define_mantissa(const Value& x) {
  const Format format(x);
  const Value lowest = bitcast(like(x, 0.75), format.integer);
  const Value fraction = (normalised_bits(x) - lowest) & (1 / format.epsilon - 1);
  return select(x >= 0, copysign(bitcast(fraction + lowest, x.dtype()), x), kNan);
}

}  // namespace tenfold::math

// Functions that split their argument as n log(2) + r, take a polynomial in r, and scale by 2^n.
// `Scale` sees to overflow and to subnormal results.
#include "math/coefficients.h"
#include "math/elementary.h"

namespace tenfold::math {
namespace {

using namespace ir;

/// Beyond this in either direction, exp is 0 or infinite.
double exp_limit(const Value& x) { return by_precision(x, 105, 746); }

/// x = n log(2) + r, with |r| at most log(2) / 2.
struct Reduction {
  explicit Reduction(const Value& x) : ln2(kLn2.like(x)) {
    const double shifter = 1.5 / Format(x).epsilon;
    n = fma(x, kLog2E.high, shifter) - shifter;
    r_high = fma(n, -ln2.high, x);
    r = fma(n, -ln2.low, r_high);
  }

  /// What `r_high` lacks. That part is exact.
  Value r_low() const { return n * -ln2.low; }

  Wide ln2;
  Value n, r_high, r;
};

/// x^y, given |x|^y as the usual path computed it, and that path's exponent y log|x|.
Value unusual_pow(const Value& x, const Value& y, const Value& usual, const Value& exponent) {
  const Value trend = y * (abs(x) - 1);
  const Value limit = select(trend > 0, kInfinity, select(trend < 0, 0, trend));
  const Value size = select(abs(exponent) < exp_limit(x), usual, limit);
  const Value is_one = eq(y, 0) | eq(x, 1) | (eq(x, -1) & is_infinite(y));
  const Value of_fraction = select((x < 0) & is_finite(x), kNan, size);
  const Value of_whole = select(is_odd(y), copysign(size, x), size);
  return select(is_one, 1, select(is_whole(y), of_whole, of_fraction));
}

/// (e^|x| + sign e^-|x|) / 2, as 2^(n - 1) ((1 + sign 4^-n) cosh(r) + (1 - sign 4^-n) sinh(r)).
Value hyperbolic(const Value& x, double sign) {
  const Reduction split(min(abs(x), exp_limit(x)));
  const Value &r = split.r, square = r * r;
  const Value cosh_rest = square * polynomial(square, kCosh);
  const Value sinh_rest = fma(square * r, polynomial(square, kSinh), split.r_low());
  const Value mirror = scale(like(x, sign), split.n * -2);
  const Wide of_cosh = ordered_sum(1, mirror);
  const Value of_sinh = 1 - mirror;
  const Value rest = fma(of_cosh.high, cosh_rest, fma(of_sinh, sinh_rest, of_cosh.low));
  return scale(fma(of_sinh, split.r_high, of_cosh.high) + rest, split.n - 1);
}

}  // namespace

Value define_exp(const Value& x) {
  const Reduction split(max(min(x, exp_limit(x)), -exp_limit(x)));
  return scale(polynomial(split.r, kExp), split.n);
}

Value define_exp2(const Value& x) {
  // An infinite x makes the polynomial NaN, which an infinite scale overrides.
  const Value n = round_even(x);
  return scale(polynomial(x - n, kExp2), n);
}

/// 2^n ((1 - 2^-n) + r + r^2 P(r)), in which the sum that cancels is exact.
Value define_expm1(const Value& x) {
  const Reduction split(max(min(x, exp_limit(x)), -40));
  const Value rest = fma(split.r * split.r, polynomial(split.r, kExpm1), split.r_low());
  const Value head = (1 - scale(like(x, 1), -split.n)) + split.r_high;
  return copysign(scale(head + rest, split.n), x);
}

/// exp(y log|x|), with the exponent in twice the precision.
Value define_pow(const Value& x, const Value& y) {
  const Wide exponent = product_of(y, wide_log(abs(x)));
  const Reduction split(exponent.high);
  const Value r = split.r_high + fma(split.n, -split.ln2.low, exponent.low);
  const Value usual = scale(polynomial(r, kExp), split.n);
  const Value is_usual = (x > 0) & (abs(exponent.high) < exp_limit(x));
  return rarely(~is_usual, usual, {x, y, usual, exponent.high},
                [](const Values& v) { return unusual_pow(v[0], v[1], v[2], v[3]); });
}

Value define_sinh(const Value& x) { return copysign(hyperbolic(x, -1), x); }
Value define_cosh(const Value& x) { return hyperbolic(x, 1); }

/// The addition formula, for |x| = n log(2) / 2 + r with r not negative, so that nothing cancels.
Value define_tanh(const Value& x) {
  const Value size = min(abs(x), by_precision(x, 10, 20));
  const Value n = floor(size * (2 * kLog2E.high));
  const Value tanh_r = odd_series(fma(n, -kLn2.high / 2, size), kTanh);
  const Value power = scale(like(x, 1), n), below = power - 1, above = power + 1;
  // Taking 0, 1/2 or 1 out of the quotient leaves less of it to be rounded.
  const Value base = min(n * 0.5, 1);
  const Value rest = fma(fma(-base, below, above), tanh_r, fma(-base, above, below));
  return copysign(base + rest / fma(below, tanh_r, above), x);
}

}  // namespace tenfold::math

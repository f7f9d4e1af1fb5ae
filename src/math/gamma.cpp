// The gamma function and its relatives: rational functions for small arguments, Stirling's series
// for large ones, and the reflection formulas as rare paths for negative ones. lgamma(x) and
// digamma(x) share their logarithm and their reciprocal.
#include <cmath>
#include <numbers>

#include "math/coefficients.h"
#include "math/special.h"

namespace tenfold::math {
namespace {

using namespace ir;

constexpr double kStirlingFrom = 8;
constexpr double kRootTwoPi = std::numbers::sqrt2 / std::numbers::inv_sqrtpi;

/// Where the function is evaluated before it is reflected.
Value reflected(const Value& x) { return select(x < 0, 1 - x, x); }

/// sin(pi x) / pi, up to its sign, which flips with each whole number taken from x.
Value reduced_sine(const Value& x) { return odd_series(x - round_even(x), kSinPi); }

}  // namespace

// Adding 0 keeps lgamma(1) from being -0.
Value lgamma1p(const Value& t) { return fma(t, t - 1, 0) * rational(t, kLgamma); }

Value scaled_factorial(const Value& x) {
  const Value reciprocal = 1 / x;
  return sqrt(x) * fma(reciprocal, rational(reciprocal, kScaledGamma), kRootTwoPi);
}

/// From gamma(1 + |x|), which is kept as two factors so that neither overflows early.
Value define_gamma(const Value& x) {
  const Value size = min(abs(x), by_precision(x, 46, 190)), is_small = size < 1;
  const Value half_power = select(is_small, 1, apply(Op::Pow, size, size * 0.5));
  const Value decay = exp(select(is_small, lgamma1p(size), -size));
  const Value rest = select(is_small, decay, half_power * decay * scaled_factorial(size));
  const Value value = rest / copysign(size, x) * half_power;
  const auto reflect = [](const Values& v) {
    const Value sine = reduced_sine(v[0]);
    const Value result = 1 / (select(is_odd(round_even(v[0])), -sine, sine) * v[1]) / v[2];
    return select(is_whole(v[0]), kNan, result);
  };
  // The small factorials come out exact.
  const Value usual = select(is_whole(x), round_even(value), value);
  return rarely(x < 0, usual, {x, rest, half_power}, reflect);
}

Value define_lgamma(const Value& x) {
  const Value y = reflected(x), logarithm = log(y), reciprocal = 1 / y;
  const Value series =
      fma(polynomial(reciprocal * reciprocal, kStirling), reciprocal, std::log(kRootTwoPi) - 0.5);
  const Value large = fma(y - 0.5, logarithm - 1, series);
  const Value is_below_one = y < 1, small = lgamma1p(select(is_below_one, y, y - 1));
  const Value value =
      select(y < kStirlingFrom, select(is_below_one, small - logarithm, small), large);
  return rarely(x < 0, value, {x, value}, [](const Values& v) {
    const Value result = -log(abs(reduced_sine(v[0]))) - v[1];
    return select(is_whole(v[0]), select(is_finite(v[0]), kInfinity, v[0]), result);
  });
}

Value define_digamma(const Value& x) {
  const Value y = reflected(x), reciprocal = 1 / y;
  const Value series = fma(polynomial(reciprocal * reciprocal, kDigammaTail), reciprocal, -0.5);
  const Value large = fma(series, reciprocal, log(y));
  const Wide root = kDigammaRoot.like(x);
  const Value small = ((y - root.high) - root.low) * rational(y, kDigamma) * reciprocal;
  const Value value = select(y < kStirlingFrom, small, large);
  return rarely(x < 0, value, {x, value}, [](const Values& v) {
    const Value cosine = odd_series(0.5 - abs(v[0] - round_even(v[0])), kSinPi);
    const Value result = fma(-std::numbers::pi, cosine / reduced_sine(v[0]), v[1]);
    return select(is_whole(v[0]), kNan, result);
  });
}

/// 1 / x^2 + trigamma(1 + x), of which the second is rational in 1 / (1 + x).
Value define_trigamma(const Value& x) {
  const Value size = abs(x), u = 1 / (1 + size), reciprocal = 1 / size;
  const Value shifted = fma(u * u, rational(u, kTrigamma), u);
  return rarely(x < 0, fma(reciprocal, reciprocal, shifted), {x, shifted}, [](const Values& v) {
    const Value cosecant = 1 / reduced_sine(v[0]);
    return select(is_whole(v[0]), kInfinity, fma(cosecant, cosecant, -v[1]));
  });
}

}  // namespace tenfold::math

// The gamma function and its relatives: rational functions for small arguments, Stirling's series
// for large ones, and rare paths for negative ones. lgamma(x) and digamma(x) share their logarithm
// and their reciprocal. Without exact products, they take the plain reflection formulas below 0.
#include <cmath>
#include <numbers>

#include "math/coefficients.h"
#include "math/elementary.h"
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

/// Down to here, the two terms of lgamma's reflection formula can cancel.
constexpr double kRecurrenceFrom = -40;

/// For float64. It divides gamma(1 + t), with t in (0, 1], by the exact product of x, x + 1 ... t.
/// Near a root both logarithms are then below 1/8, so they lose little when they cancel.
Value lgamma_below_zero(const Value& x, const Value& of_reflection) {
  const auto multiply = [](const Values& state, const Values&) {
    const Value factor = state[0] + 1;
    const Wide product = product_of(factor, {state[1], state[2]});
    return Values{factor, product.high, product.low, factor < 0};
  };
  const Value recurs = (x > kRecurrenceFrom) & (x < 0);
  const Values state = iterate(recurs, {x, x, like(x, 0)}, {}, multiply);
  return select(recurs, lgamma1p(state[0]) - state[2] / state[1], -of_reflection) -
         log(abs(select(recurs, state[1], reduced_sine(x))));
}

/// For float64. The first root is a factor. Below -1, the large terms of digamma(1 - x) and of
/// pi cot(pi x) are kept in twice the precision, since they cancel at a root in each interval.
Value digamma_below_zero(const Value& x) {
  const Wide root = kDigammaNegativeRoot.like(x);
  const Value first =
      ((x - root.high) - root.low) * rational(x + 1, kDigammaNegative) / (x * (x + 1));

  const Wide w = exact_sum(0.5, -x), logarithm = wide_log(w.high);
  const Value u = 1 / w.high, r = x - round_even(x), pole = 1 / r;
  const Wide head = exact_sum(logarithm.high, -pole), line = product_of(r, kCotSlope.like(x));
  const Value lost = fma(fma(pole, r, -1), pole, (head.low + line.low) + logarithm.low);
  const Value tail = fma(fma(u, rational(u * u, kDigammaHalf), w.low), u, lost);
  return select(x > -1, first, fma(r * r * r, rational(r * r, kCot), head.high + line.high) + tail);
}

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

Value define_lgamma(const Value& x, Fma rounding) {
  const Value y = reflected(x), logarithm = log(y), reciprocal = 1 / y;
  const Value series =
      fma(polynomial(reciprocal * reciprocal, kStirling), reciprocal, std::log(kRootTwoPi) - 0.5);
  const Value large = fma(y - 0.5, logarithm - 1, series);
  const Value is_below_one = y < 1, small = lgamma1p(select(is_below_one, y, y - 1));
  const Value value =
      select(y < kStirlingFrom, select(is_below_one, small - logarithm, small), large);
  return rarely(x < 0, value, {x, value}, [rounding](const Values& v) {
    if (rounding == Fma::Fused && is_single(v[0])) {
      return cast(apply(Op::Lgamma, cast(v[0], DType::Float64)), DType::Float32);
    }
    const Value result = rounding == Fma::Fused ? lgamma_below_zero(v[0], v[1])
                                                : -log(abs(reduced_sine(v[0]))) - v[1];
    return select(is_whole(v[0]), select(is_finite(v[0]), kInfinity, v[0]), result);
  });
}

Value define_digamma(const Value& x, Fma rounding) {
  const Value y = reflected(x), reciprocal = 1 / y;
  const Value series = fma(polynomial(reciprocal * reciprocal, kDigammaTail), reciprocal, -0.5);
  const Value large = fma(series, reciprocal, log(y));
  const Wide root = kDigammaRoot.like(x);
  const Value small = ((y - root.high) - root.low) * rational(y, kDigamma) * reciprocal;
  const Value value = select(y < kStirlingFrom, small, large);
  return rarely(x < 0, value, {x, value}, [rounding](const Values& v) {
    const Value cosine = odd_series(0.5 - abs(v[0] - round_even(v[0])), kSinPi);
    const Value result = rounding == Fma::Fused
                             ? cast(digamma_below_zero(cast(v[0], DType::Float64)), v[0].dtype())
                             : fma(-std::numbers::pi, cosine / reduced_sine(v[0]), v[1]);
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

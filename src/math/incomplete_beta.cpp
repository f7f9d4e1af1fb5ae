// The regularised incomplete beta function: DiDonato and Morris's continued fraction for the tail
// on the side of the mean where x is. Rare paths take over where its complement would cancel, and
// near the mean of huge parameters, where it would need more than about 10,000 terms.
#include <numbers>

#include "math/coefficients.h"
#include "math/incomplete.h"
#include "math/special.h"

namespace tenfold::math {
namespace {

using namespace ir;

/// I_x(a, b) a B(a, b) / (x^a y^b), where y = 1 - x and `shortfall` is a - (a + b) x.
Value beta_fraction(const Value& active, const Value& a, const Value& b, const Value& x,
                    const Value& shortfall) {
  const auto terms = [](const Value& k, const Values& v) {
    const Value &a = v[0], &b = v[1], &x = v[2], &lead = v[3];
    const Value before = a + (k - 1), reciprocal = 1 / (before + k);
    const Value coupling = k * ((b - k) * x) * reciprocal;
    // The first numerator lacks its factor a, as the first denominator does.
    const Value growth = select(eq(k, 1), 1, before) * reciprocal;
    return FractionTerms{coupling * (growth * ((before + b) * x)),
                         fma((a + k) / (before + k + 2), fma(k, 2 - x, lead), k + coupling)};
  };
  const Value lead = shortfall + 1;
  return continued_fraction(active, lead / (a + 1), {a, b, x, lead}, terms);
}

/// lgamma(a + b) - lgamma(a), precise relative to a small b.
Value log_rising_factorial(const Value& a, const Value& b) {
  constexpr int kShift = 16;
  // The product of 1 + b / (a + k), less 1.
  const auto multiply = [](const Values& state, const Values& v) {
    const Value ratio = v[1] / (v[0] + state[0]);
    return Values{state[0] + 1, state[1] + fma(state[1], ratio, ratio), state[0] < kShift - 1};
  };
  const Value excess = iterate(b > 0, {like(a, 0), like(a, 0)}, {a, b}, multiply)[1];
  const Value start = a + kShift, u = 1 / start, v = 1 / (start + b);
  // The divided difference of Stirling's series between u and v, from its Bernoulli numbers.
  constexpr double kSeries[] = {1. / 156,  -691. / 360360, 1. / 1188, -1. / 1680,
                                1. / 1260, -1. / 360,      1. / 12};
  Value at_u = like(a, 0), slope = at_u;
  for (const double coefficient : kSeries) {
    slope = fma(slope, v * v, at_u * (u + v));
    at_u = fma(at_u, u * u, coefficient);
  }
  const Value stirling = fma(start - 0.5, log1p(b * u), -b) - b * u * v * fma(slope, v, at_u);
  return fma(b, log(start + b), stirling) - log1p(excess);
}

/// 1 - I_y(b, a), for b and a y below 1 (DLMF 8.17.7).
Value for_small_b(const Value& active, const Value& a, const Value& b, const Value& y) {
  const auto step = [](const Values& state, const Values& v) {
    const Value &k = state[0], term = state[1] * ((k - v[0]) * v[2] / k);
    return Values{k + 1, term, state[2] + term / (v[1] + k), abs(term) > kNegligible};
  };
  const Value one = like(y, 1);
  const Value sum = iterate(active, {one, one, like(y, 0)}, {a, b, y}, step)[2];
  const Value excess = expm1(fma(b, log(y), log_rising_factorial(a, b) - lgamma1p(b)));
  return -fma(1 + excess, b * sum, excess);
}

/// The saddle-point approximation, to two terms in the distance from the mean. Its error is of
/// order min(a, b)^(-3/2).
Value near_mean_of_huge(const Value& a, const Value& b, const Value& shortfall,
                        const Value& deviance) {
  const Value p = a / (a + b), q = b / (a + b), variance = a * q;
  const Value skew = (q - p) / sqrt(variance), distance = -shortfall / sqrt(variance);
  const Value slope = skew * skew / 6 - (1 - 3 * p * q) / (4 * variance);
  const Value density = exp(-deviance) * (std::numbers::inv_sqrtpi / std::numbers::sqrt2);
  const Value normal = 0.5 * apply(Op::Erfc, copysign(sqrt(max(deviance, 0)), shortfall));
  return fma(density, fma(distance, slope, skew / 3), normal);
}

/// Where a parameter is 0 or infinite, or x is 0 or 1, all the mass is at one end.
Value at_edge(const Value& a, const Value& b, const Value& x) {
  const Value is_defined =
      (a >= 0) & (b >= 0) & (x >= 0) & (x <= 1) & (ne(a, b) | ((a > 0) & is_finite(a)));
  const Value is_past_mass = eq(x, 1) | ((x > 0) & (a < b));
  return select(is_defined, cast(is_past_mass, x.dtype()), kNan);
}

}  // namespace

Value define_betainc(const Value& a, const Value& b, const Value& x) {
  const Value is_regular = (a > 0) & (b > 0) & is_finite(a + b) & (x > 0) & (x < 1);
  const Wide n = exact_sum(a, b), y = ordered_sum(1, -x);
  const Wide n_x = product_of(x, n), n_y = sum_of(n, {-n_x.high, -n_x.low});
  const Value shortfall = (a - n_x.high) - n_x.low;

  // x^a y^b / B(a, b) is a b / n times two Poisson terms over a third.
  const PoissonTerm of_a(a, n_x), of_b(b, n_y), of_n(n.high, n);
  const Wide deviance =
      sum_of(sum_of(of_a.deviance, of_b.deviance), {-of_n.deviance.high, -of_n.deviance.low});
  const Value vanishes = ~(deviance.high < 746);

  const Value is_above = select(b < 1, y.high * (n.high + 2) < 1, shortfall + 1 < x + x);
  const Value has_small_b = is_regular & is_above & (b < 1);
  const Value is_huge = is_regular & (min(a, b) > 1e10) & (deviance.high < 0.5);
  const Value other = select(is_above, a, b);
  const Value fraction =
      beta_fraction(is_regular & ~(vanishes | has_small_b | is_huge), select(is_above, b, a), other,
                    select(is_above, y.high, x), select(is_above, -shortfall, shortfall));
  const Value factor = other / n.high * (of_n.scale / of_a.scale / of_b.scale) * fraction;
  const Value tail = select(vanishes, 0, min(times_decay(factor, deviance), 1));

  Value value = select(is_above, 1 - tail, tail);
  value = rarely(has_small_b, value, {has_small_b, a, b, y.high},
                 [](const Values& v) { return for_small_b(v[0], v[1], v[2], v[3]); });
  value = rarely(is_huge, value, {a, b, shortfall, deviance.high},
                 [](const Values& v) { return near_mean_of_huge(v[0], v[1], v[2], v[3]); });
  return select(is_regular, value, at_edge(a, b, x));
}

}  // namespace tenfold::math

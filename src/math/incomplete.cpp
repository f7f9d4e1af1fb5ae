#include "math/incomplete.h"

#include "math/elementary.h"
#include "math/special.h"

namespace tenfold::math {

using namespace ir;

PoissonTerm::PoissonTerm(const Value& a, const Wide& x) {
  const Value centre = max(a, 1), zero = like(a, 0);
  const Wide ratio = quotient_of(x, {centre, zero});
  const Wide logarithm = wide_log(ratio.high);
  const Wide log_power = product_of(-a, {logarithm.high, logarithm.low + ratio.low / ratio.high});
  deviance = sum_of(sum_of(x, {-centre, zero}), log_power);
  // A ratio that underflows, or a product that overflows, leaves NaN.
  deviance.high = select(is_nan(deviance.high), kInfinity, deviance.high);
  scale = select(a < 1, exp(1 + lgamma1p(a)), scaled_factorial(centre));
}

Value times_decay(const Value& factor, const Wide& depth) {
  const Value decay = exp(-depth.high);
  return select(eq(decay, 0), 0, decay * fma(-factor, depth.low, factor));
}

Value continued_fraction(const Value& active, const Value& first, const Values& invariants,
                         const FractionBuilder& terms) {
  // Far more than any caller needs.
  constexpr double kMostTerms = 1e6;
  const auto step = [&](const Values& state, const Values& fixed) {
    Value ratio = state[1], change = state[2], changes = like(ratio, -0.0);
    // The denominators of two convergents in a row. Their recurrence waits on no division.
    Value before = ratio, current = like(ratio, 1);
    for (int i = 0; i < kTermsPerStep; ++i) {
      const auto [numerator, denominator] = terms(i == 0 ? state[0] : state[0] + i, fixed);
      const Value coupling = numerator * ratio;
      before = std::exchange(current, fma(denominator, current, numerator * before));
      ratio = before / current;
      change = -coupling * ratio * change;
      changes = change + changes;
    }
    const Value k = state[0] + kTermsPerStep, sum = state[3] + changes;
    const Value goes_on = (abs(change) > abs(sum) * kNegligible) & (k < kMostTerms);
    return Values{k, ratio, change, sum, goes_on};
  };
  const Value start = 1 / first;
  return iterate(active, {like(first, 1), start, start, start}, invariants, step)[3];
}

}  // namespace tenfold::math

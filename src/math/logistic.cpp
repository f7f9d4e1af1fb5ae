// All of sigmoid(x), sigmoid(-x), softplus(x) and softplus(-x) share one exp(-|x|).
#include "math/coefficients.h"
#include "math/special.h"

namespace tenfold::math {

using namespace ir;

Value define_sigmoid(const Value& x) {
  const Value odds = exp(-abs(x)), larger = 1 / (1 + odds);
  return select(x < 0, odds * larger, larger);
}

/// max(x, 0) + log1p(exp(-|x|)). That log1p has an argument in [0, 1], which needs no reduction.
Value define_softplus(const Value& x) {
  const Value odds = exp(-abs(x)), s = odds / (odds + 2);
  return max(x, 0) + fma(s, fma(s * s, polynomial(s * s, kSoftplus), -odds), odds);
}

/// One logarithm serves both ends: log(-x) and a series near 0, and log1p(-exp(x)) away from it.
Value define_log1mexp(const Value& x) {
  const Value is_near = x > -1, power = exp(x), rest = 1 - power;
  const Value series = x * fma(x, polynomial(x * x, kLog1mexp), 0.5);
  const Value lost = (1 - rest) - power;
  return copysign(log(select(is_near, -x, rest)) + select(is_near, series, fma(lost, power, lost)),
                  -1);
}

}  // namespace tenfold::math

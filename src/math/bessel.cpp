// The modified Bessel functions of orders 0 and 1: a polynomial in x^2 up to 8, and above that
// exp(x) / sqrt(x) times a polynomial in 1 / x.
#include "math/coefficients.h"
#include "math/special.h"

namespace tenfold::math {
namespace {

using namespace ir;

Value joined(const Value& x, const Value& near, const Coefficients& scaled) {
  // The exponential overflows before the result does, so it is applied in two halves.
  const Value size = min(abs(x), 720), half = exp(size * 0.5);
  return select(size < 8, near, half * (polynomial(1 / size, scaled) / sqrt(size)) * half);
}

}  // namespace

Value define_i0(const Value& x) { return joined(x, polynomial(x * x, kI0Series), kI0Scaled); }

Value define_i1(const Value& x) {
  return copysign(joined(x, x * polynomial(x * x, kI1Series), kI1Scaled), x);
}

}  // namespace tenfold::math

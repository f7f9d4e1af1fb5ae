#include <numbers>

#include "math/coefficients.h"
#include "math/special.h"

namespace tenfold::math {
namespace {

using namespace ir;

/// From here on, erfcx(x) is 1 / (x sqrt(pi)) to the last bit.
double erfcx_limit(const Value& x) { return by_precision(x, 0x1p13, 0x1p27); }

Value clamped_size(const Value& x) { return min(abs(x), erfcx_limit(x)); }

/// The x above 27 for which erfc(x) = exp(-depth), by iterating x^2 = depth + log(erfcx(x)). Each
/// step gains more than 10 bits.
Value far_erfcinv(const Value& is_far, const Value& usual, const Value& depth) {
  const auto refine = [](const Values& state, const Values& v) {
    const Value x = sqrt(v[0] + log(apply(Op::Erfcx, state[0])));
    return Values{x, state[1] - 1, state[1] > 1};
  };
  return iterate(is_far, {select(is_far, sqrt(depth), usual), like(depth, 5)}, {depth}, refine)[0];
}

/// erfinv(y), given also w = -log(1 - y^2), which each caller can compute without cancellation.
/// Only ndtri_exp `reaches_far`, to where 1 - |y| would underflow.
Value inverse_error_function(const Value& y, const Value& w, bool reaches_far) {
  constexpr double kTailFrom = 2.5, kFarFrom = 27.4;
  const auto tail = [reaches_far](const Values& v) {
    const Value depth = v[1] + log(1 + abs(v[0])), s = sqrt(depth);
    Value x = s - rational(s - kTailFrom, kErfinvTail);
    if (reaches_far) x = far_erfcinv(s > kFarFrom, x, depth);
    return copysign(select(is_infinite(s), s, x), v[0]);
  };
  return rarely(w > kTailFrom * kTailFrom, y * rational(w, kErfinv), {y, w}, tail);
}

}  // namespace

/// A polynomial below 1, and above that a rational erfcx, which need only be precise near 1.
Value define_erf(const Value& x) {
  const Value size = abs(x), square = x * x;
  const Value near = fma(size, polynomial(square, kErf), size);
  const Value far = fma(-exp(-square), rational(min(size, 6), kErfTail), 1);
  return copysign(select(size < 1, near, far), x);
}

/// exp(-x^2) erfcx(|x|), with one rational function for the whole half line.
Value define_erfc(const Value& x) {
  const Value size = clamped_size(x);
  const Value tail = times_exp(rational(size, kErfcx), exact_product(-size, size));
  return select(x < 0, 2 - tail, tail);
}

Value define_erfcx(const Value& x) {
  const Value size = clamped_size(x), near = rational(size, kErfcx);
  const Value far = std::numbers::inv_sqrtpi / x;
  // exp(27^2) is infinite in both precisions.
  const Value limited = min(size, 27);
  const Value reflected = times_exp(like(x, 2), exact_product(limited, limited)) - near;
  return select(x < 0, reflected, select(x > erfcx_limit(x), far, near));
}

Value define_erfinv(const Value& y) {
  return inverse_error_function(y, -log((1 - y) * (1 + y)), false);
}

Value define_erfcinv(const Value& q) {
  return inverse_error_function(1 - q, -log(q * (2 - q)), false);
}

/// sqrt(2) erfinv(2p - 1).
Value define_ndtri_exp(const Value& log_p) {
  const Wide ln2 = kLn2.like(log_p);
  const Value log_2p = (log_p + ln2.high) + ln2.low;
  const Value w = -(log_2p + log(-2 * expm1(log_p)));
  return std::numbers::sqrt2 * inverse_error_function(expm1(log_2p), w, true);
}

}  // namespace tenfold::math

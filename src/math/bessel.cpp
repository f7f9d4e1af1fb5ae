// The Bessel functions of orders 0 and 1: a polynomial in x^2 near 0, and further out the leading
// term of the asymptotic series, corrected by a fit in 1 / x.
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

constexpr double kHankelFrom = 4.5;

/// With the one root below `kHankelFrom` as a factor, so that it is precise there too.
Value around_root(const Value& x, const Precise& first_root, const Coefficients& series) {
  const Wide root = first_root.like(x);
  return ((abs(x) - root.high) - root.low) * (abs(x) + root.high) * polynomial(x * x, series);
}

/// Hankel's form, given sqrt(2) times the cosine and the sine of its phase.
Value wave(const Value& size, const Value& cosine, const Value& sine, const Rational& in_phase,
           const Rational& out_of_phase) {
  const Value u = 1 / size, lag = u * rational(u * u, out_of_phase);
  return fma(rational(u * u, in_phase), cosine, -lag * sine) / sqrt(size);
}

}  // namespace

Value define_j0(const Value& x) {
  const Value size = abs(x), sine = apply(Op::Sin, size), cosine = apply(Op::Cos, size);
  return select(size < kHankelFrom, around_root(x, kJ0Root, kJ0Series),
                wave(size, sine + cosine, sine - cosine, kJ0InPhase, kJ0OutOfPhase));
}

Value define_j1(const Value& x) {
  const Value size = abs(x), sine = apply(Op::Sin, size), cosine = apply(Op::Cos, size);
  const Value far = wave(size, sine - cosine, -(sine + cosine), kJ1InPhase, kJ1OutOfPhase);
  return select(size < kHankelFrom, x * around_root(x, kJ1Root, kJ1Series), times_sign(far, x));
}

Value define_i0(const Value& x) { return joined(x, polynomial(x * x, kI0Series), kI0Scaled); }

Value define_i1(const Value& x) {
  return copysign(joined(x, x * polynomial(x * x, kI1Series), kI1Scaled), x);
}

}  // namespace tenfold::math

// The Bessel functions of orders 0 and 1: a polynomial in x^2 near 0, and further out the leading
// term of the asymptotic series, corrected by a fit in 1 / x.
#include <utility>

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

/// The cosine and the sine of |x| - pi / 4, each times `sqrt(2 radicand / |x|)`.
struct Phase {
  explicit Phase(const Value& x) {
    // Subtracting first keeps their roots precise. Past this, what it rounds away is not small.
    const Value size = abs(x), is_huge = size > 0x1p26;
    const Wide angle = ordered_sum(size, -kHalfPi.high / 2);
    const Value lost = angle.low - kHalfPi.low / 2, taken = select(is_huge, size, angle.high);
    const Value s = apply(Op::Sin, taken), c = apply(Op::Cos, taken);
    const Value slope = select(is_huge, -1, lost);
    cosine = fma(-slope, s, c);
    sine = fma(slope, c, s);
    radicand = select(is_huge, size, size * 0.5);
  }

  Value cosine, sine, radicand;
};

/// Hankel's form.
Value wave(const Value& x, const Phase& phase, const Rational& in_phase,
           const Rational& out_of_phase) {
  const Value u = 1 / abs(x), lag = u * rational(u * u, out_of_phase);
  return fma(rational(u * u, in_phase), phase.cosine, -lag * phase.sine) / sqrt(phase.radicand);
}

}  // namespace

Value define_j0(const Value& x) {
  return select(abs(x) < kHankelFrom, around_root(x, kJ0Root, kJ0Series),
                wave(x, Phase(x), kJ0InPhase, kJ0OutOfPhase));
}

Value define_j1(const Value& x) {
  // A right angle further back.
  Phase phase(x);
  phase.cosine = std::exchange(phase.sine, -phase.cosine);
  const Value far = wave(x, phase, kJ1InPhase, kJ1OutOfPhase);
  return select(abs(x) < kHankelFrom, x * around_root(x, kJ1Root, kJ1Series), times_sign(far, x));
}

Value define_i0(const Value& x) { return joined(x, polynomial(x * x, kI0Series), kI0Scaled); }

Value define_i1(const Value& x) {
  return copysign(joined(x, x * polynomial(x * x, kI1Series), kI1Scaled), x);
}

}  // namespace tenfold::math

// Functions that split their argument as 2^e (1 + f), and take log(1 + f) = 2 atanh(f / (2 + f)).
// `Exponent` and `Mantissa` see to subnormals and special values.
#include "math/coefficients.h"
#include "math/elementary.h"

namespace tenfold::math {
namespace {

using namespace ir;

/// x = 2^e (1 + f), with f in [-1/4, 1/2).
struct Reduction {
  explicit Reduction(const Value& x) {
    const Value mantissa = apply(Op::Mantissa, x), exponent = apply(Op::Exponent, x);
    e = select(mantissa < 1, exponent + 1, exponent);
    f = mantissa - 1;
    s = f / (mantissa + 1);
    slope = fma(s * s, polynomial(s * s, kLog), -f);
  }

  /// log(1 + f) is `f + s * slope`, which keeps the rounding of s out of the leading term.
  Value e, f, s, slope;
};

/// log(1 + f) in another base, given the log of Euler's number in that base.
Value in_base(const Reduction& split, const Precise& log_of_e) {
  const Wide factor = log_of_e.like(split.f);
  const Value rest = fma(split.s * split.slope, factor.high, split.f * factor.low);
  return fma(split.f, factor.high, rest);
}

/// log(1 + x + extra), for an extra no larger than the rounding error of x. It may be null.
Value log_of_one_plus(const Value& x, const Value& extra = {}) {
  const Value sum = x + 1;
  const Reduction split(sum);
  Value lost = x - (sum - 1);
  if (extra) lost = lost + extra;
  // At infinity `lost` is NaN, which an infinite scale overrides.
  lost = scale(lost, min(-split.e, 1));
  // The derivative 1 / (1 + f), roughly.
  const Value rest = fma(split.s, split.slope, fma(-split.s * 2, lost, lost));
  return fma(split.e, kLn2.high, split.f + rest);
}

/// log(1 + x + rest), for a rest that approaches x, and so is not needed where x is huge. Its low
/// part may be null.
Value log_of_nearly_double(const Value& x, const Wide& rest) {
  const Value is_huge = x > 0x1p60;
  const Wide sum = exact_sum(x, rest.high);
  const Value extra = rest.low ? sum.low + rest.low : sum.low;
  const Value logarithm = log_of_one_plus(select(is_huge, x, sum.high), select(is_huge, 0, extra));
  return select(is_huge, logarithm + kLn2.high, logarithm);
}

}  // namespace

Value define_log(const Value& x) {
  const Reduction split(x);
  return fma(split.e, kLn2.high, fma(split.s, split.slope, split.f));
}

Value define_log2(const Value& x) {
  const Reduction split(x);
  return select(eq(x, 0), -kInfinity, split.e + in_base(split, kLog2E));
}

Value define_log10(const Value& x) {
  const Reduction split(x);
  const Wide step = kLog10Of2.like(x);
  const Value value = fma(split.e, step.high, fma(split.e, step.low, in_base(split, kLog10E)));
  return select(is_infinite(split.e) & (x >= 0), split.e, value);
}

Value define_log1p(const Value& x) { return copysign(log_of_one_plus(x), x); }

Value define_asinh(const Value& x) {
  const Value size = abs(x);
  return copysign(log_of_nearly_double(size, {size * size / (1 + sqrt(fma(size, size, 1)))}), x);
}

Value define_acosh(const Value& x) {
  const Value excess = select(x < 1, kNan, x - 1);
  const Value square = fma(excess, excess, excess + excess), root = sqrt(square);
  const Value lost = fma(-root, root, square) / max(root + root, Format(x).epsilon);
  return log_of_nearly_double(excess, {root, lost});
}

Value define_atanh(const Value& x) {
  const Value size = abs(x), twice = size + size;
  const Wide sum = exact_sum(twice, twice * size / select(size > 1, kNan, 1 - size));
  return copysign(0.5 * log_of_one_plus(sum.high, sum.low), x);
}

Wide wide_log(const Value& x) {
  const Reduction split(x);
  const Value &f = split.f, u = split.s + split.s;
  // What the rounding of u took from the logarithm.
  const Value lost = fma(-split.s, f, f - u) / (1 + split.s);
  const Wide square = exact_product(u, u), cube = product_of(u, square);

  const Wide twelfth = kTwelfth.like(x);
  const Value series = polynomial(square.high, kWideLog);
  const Value factor = fma(square.high, series, twelfth.high);
  const Value factor_low = fma(square.high, series, twelfth.high - factor) + twelfth.low;

  const Value head = fma(cube.high, factor, u);
  const Value small_terms = fma(cube.low, factor, fma(cube.high, factor_low, lost));
  const Value tail = fma(cube.high, factor, u - head) + small_terms;

  const Wide ln2 = kLn2.like(x);
  const Value high = fma(split.e, ln2.high, head);
  return {high, (fma(split.e, ln2.high, -high) + head) + fma(split.e, ln2.low, tail)};
}

}  // namespace tenfold::math

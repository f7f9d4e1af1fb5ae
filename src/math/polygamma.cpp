// polygamma(n, x) = (-1)^(n + 1) n! zeta(n + 1, x), with Hurwitz's zeta function by the formula of
// Euler and Maclaurin.
#include "math/coefficients.h"
#include "math/special.h"

namespace tenfold::math {
namespace {

using namespace ir;

/// `zeta(s, x) x^s`, for a finite s from 2 up and a finite x above 0.
Value scaled_zeta(const Value& active, const Value& s, const Value& x) {
  // From here on the formula's ten terms suffice.
  const auto is_far = [](const Value& s, const Value& x) { return x > fma(s, 1.25, 8); };
  const auto add_term = [&](const Values& state, const Values& v) {
    const Value &s = v[0], &x = v[1], k = state[0] + 1;
    const Value term = exp(-s * log1p(k / x));
    return Values{k, term, state[2] + state[1], ~is_far(s, x + k) & (term > 0x1p-60)};
  };
  const Value zero = like(x, 0);
  const Values state = iterate(active & ~is_far(s, x), {zero, like(x, 1), zero}, {s, x}, add_term);
  const Value start = x + state[0], u = 1 / start;
  Value series = like(x, kBernoulli[std::size(kBernoulli) - 1]);
  for (int k = std::size(kBernoulli) - 1; k > 0; --k) {
    series = fma(series, ((s + (2 * k - 1)) * u) * ((s + 2 * k) * u), kBernoulli[k - 1]);
  }
  const Value rest = state[1] * (start / (s - 1) + fma(series, s * u, 0.5));
  return state[2] + select(is_far(s, start), rest, 0);
}

/// `f^-s + (f - 1)^-s`, for the fraction f of x. At an odd s the two cancel about f = 1/2, so their
/// ratio is taken from the exact distance to that.
Value nearest_poles(const Value& s, const Value& x) {
  const Value offset = x - round_even(x), distance = abs(offset);
  const Value excess = expm1(s * log1p(fma(distance, 2, -1) / (1 - distance)));
  return apply(Op::Pow, distance, -s) * select(is_odd(s), times_sign(-excess, offset), excess + 2);
}

}  // namespace

Value define_polygamma(const Value& n, const Value& x) {
  // At a negative x with fraction f, zeta(s, x) is the terms of the two nearest poles, plus
  // zeta(s, 1 + f) ± (zeta(s, 2 - f) - zeta(s, 1 - x)). A loop takes these three in turn, so that
  // the code for them is there only once.
  const auto add_zeta = [](const Values& state, const Values& v) {
    const Value &turn = state[0], &s = v[0], &x = v[1], &factorial = v[2];
    const Value reflected = select(eq(turn, 1), apply(Op::Ceil, x) - x + 1, 1 - x);
    const Value y = select(eq(turn, 0), select(x < 0, x - floor(x) + 1, x), reflected);
    const Value is_negated = (turn > 0) & (is_odd(s) ^ eq(turn, 2));
    // In two halves, since the power alone may leave the range of floats.
    const Value half = apply(Op::Pow, y, s * -0.5);
    const Value term = factorial * half * scaled_zeta((y > 0) & is_finite(y + s), s, y) * half;
    return Values{turn + 1, state[1] + select(is_negated, -term, term), (x < 0) & (turn < 2)};
  };
  const Value is_pole = (x <= 0) & is_whole(x), zero = like(x, 0);
  const Value is_regular = (n >= 1) & ~is_pole & ne(x, kInfinity);
  const Values operands{n + 1, x, apply(Op::Gamma, n + 1)};
  const Value zetas =
      iterate(is_regular, {zero, select(is_pole, kInfinity, zero)}, operands, add_zeta)[1];
  const Value size =
      rarely(is_regular & (x < 0), zetas, {operands[0], x, operands[2], zetas},
             [](const Values& v) { return fma(v[2], nearest_poles(v[0], v[1]), v[3]); });
  const Value value = select(eq(n, 0), apply(Op::Digamma, x), select(is_odd(n), size, -size));
  return select((n >= 0) & is_whole(n), value, kNan);
}

}  // namespace tenfold::math

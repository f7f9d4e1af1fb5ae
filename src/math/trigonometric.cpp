#include "graph/traverse.h"
#include "math/coefficients.h"
#include "math/elementary.h"

namespace tenfold::math {
namespace {

using namespace ir;

/// Digit k of 2 / pi.
Value two_over_pi_digit(const Value& k) {
  const std::span<const double> digits = kTwoOverPiDigits;
  const Value index = cast(k, DType::Int64);
  return select(k < 16, lookup(k.dtype(), digits.first(16), index),
                lookup(k.dtype(), digits.last(16), index));
}

/// Payne and Hanek's reduction of any float64: the quadrant, then r in two parts. It multiplies by
/// the five digits of 2 / pi that matter, and takes out the whole part after each.
Values reduce_exactly(const Value& x) {
  constexpr double kDigitBits = 48;
  const Value first = max(floor((apply(Op::Exponent, x) - 54) / kDigitBits), 0), zero = like(x, 0);
  const auto add_digit = [](const Values& state, const Values& x_and_last) {
    const Value& k = state[0];
    Value quadrant = state[1];
    Wide fraction{state[2], state[3]};
    const Wide product =
        exact_product(scale(x_and_last[0], (k + 1) * -kDigitBits), two_over_pi_digit(k));
    for (const Value& part : {product.high, product.low}) {
      const Wide sum = exact_sum(fraction.high, part - 4 * round_even(part * 0.25));
      const Value whole = round_even(sum.high);
      quadrant = quadrant + whole;
      fraction = exact_sum(sum.high - whole, sum.low + fraction.low);
    }
    return Values{k + 1, quadrant, fraction.high, fraction.low, k < x_and_last[1]};
  };
  const Values state =
      iterate(bool_constant(true), {first, zero, zero, zero}, {x, first + 4}, add_digit);
  const Wide half_pi = kHalfPi.like(x), r = product_of(state[2], half_pi);
  return {state[1], r.high, fma(state[3], half_pi.high, r.low)};
}

/// From x to n and the two parts of r, where |x| = n pi / 2 + r. Only n modulo 4 is meant.
Graph reduction_graph(DType dtype) {
  const Value x = parameter({dtype}), size = abs(x);
  const auto parts = kHalfPiParts.of(x);
  const Value n = round_even(size * (1 / kHalfPi.high));
  const Value rough = fma(n, -parts[0], size), r = fma(n, -parts[1], rough);
  const Value r_low = fma(n, -parts[2], fma(n, -parts[1], rough - r));
  const auto exactly = [dtype](const Values&, const Values& v) {
    const Values wide = reduce_exactly(cast(v[0], DType::Float64));
    const Value high = cast(wide[1], dtype);
    const Value low = cast(wide[1] - cast(high, DType::Float64) + wide[2], dtype);
    return Values{cast(wide[0], dtype), high, low, bool_constant(false)};
  };
  // Up to here, multiples of the second part are exact.
  const Value is_huge = size > by_precision(x, 0x1.8p10, 0x1.8p20);
  return {{x}, iterate(is_huge, {n, r, r_low}, {size}, exactly)};
}

/// The sine and the cosine of |x| less a whole number of right angles.
struct Reduction {
  explicit Reduction(const Value& x) {
    // Built once, since a step is equal only to itself, and sin(x) and cos(x) should share this.
    static const auto& kSingle = *new Graph(reduction_graph(DType::Float32));
    static const auto& kDouble = *new Graph(reduction_graph(DType::Float64));
    const Values parts = inline_graph(is_single(x) ? kSingle : kDouble, {x});
    const Value &r = parts[1], &r_low = parts[2], square = r * r;
    right_angles = parts[0];
    sine = {r, fma(square, fma(r, polynomial(square, kSin), r_low * -0.5), r_low)};
    cosine = {like(x, 1), fma(square, polynomial(square, kCos), -r * r_low)};
  }

  /// The sine of |x| plus one more right angle, or none.
  Value turned(bool once_more) const {
    const Value n = once_more ? right_angles + 1 : right_angles, half_turns = floor(n * 0.5);
    const Value value = select(eq(half_turns, n * 0.5), sine.rounded(), cosine.rounded());
    return select(is_odd(half_turns), -value, value);
  }

  Value right_angles;
  Wide sine, cosine;
};

/// `right_angles * pi / 2 + head + rest`.
Value add_right_angles(const Value& right_angles, const Value& head, const Value& rest) {
  const Wide half_pi = kHalfPi.like(head);
  const Value sum = fma(right_angles, half_pi.high, head);
  const Value lost = fma(right_angles, half_pi.high, -sum) + head;
  return sum + (lost + fma(right_angles, half_pi.low, rest));
}

/// asin(|x|) up to 1/2, and above that asin(sqrt((1 - |x|) / 2)), which is acos(|x|) / 2.
struct ArcSine {
  explicit ArcSine(const Value& x) : is_large(abs(x) > 0.5) {
    const Value square = select(is_large, fma(abs(x), -0.5, 0.5), x * x);
    head = select(is_large, sqrt(square), abs(x));
    rest = head * square * polynomial(square, kAsin);
  }

  Value is_large, head, rest;
};

/// The angle of a point with no negative coordinate, less the nearest of 0, pi / 4 and pi / 2.
struct ArcTangent {
  ArcTangent(const Value& y, const Value& x) {
    const Value is_flat = y + y <= x, is_steep = x + x < y;
    right_angles = select(is_flat, 0, select(is_steep, 1, like(x, 0.5)));
    head = select(is_flat, y, select(is_steep, -x, y - x)) /
           select(is_flat, x, select(is_steep, y, y + x));
    rest = head * head * head * polynomial(head * head, kAtan);
  }

  Value right_angles, head, rest;
};

}  // namespace

Value define_sin(const Value& x) { return times_sign(Reduction(x).turned(false), x); }
Value define_cos(const Value& x) { return Reduction(x).turned(true); }

Value define_tan(const Value& x) {
  const Reduction split(x);
  const Wide sine = ordered_sum(split.sine.high, split.sine.low);
  const Wide cosine = ordered_sum(split.cosine.high, split.cosine.low);
  const Value flips = is_odd(split.right_angles);
  const auto pick = [&](const Wide& a, const Wide& b) {
    return Wide{select(flips, a.high, b.high), select(flips, a.low, b.low)};
  };
  const Value ratio = quotient_of(pick(cosine, sine), pick(sine, cosine)).rounded();
  return times_sign(select(flips, -ratio, ratio), x);
}

Value define_asin(const Value& x) {
  const ArcSine arc(x);
  const Value large = add_right_angles(like(x, 1), -2 * arc.head, -2 * arc.rest);
  return copysign(select(arc.is_large, large, arc.head + arc.rest), x);
}

Value define_acos(const Value& x) {
  const ArcSine arc(x);
  const Value sign = copysign(1, x), weight = select(arc.is_large, sign + sign, -sign);
  return add_right_angles(select(arc.is_large, 1 - sign, 1), weight * arc.head, weight * arc.rest);
}

Value define_atan(const Value& x) {
  const ArcTangent arc(abs(x), like(x, 1));
  return copysign(add_right_angles(arc.right_angles, arc.head, arc.rest), x);
}

Value define_atan2(const Value& y, const Value& x) {
  // Where both are huge or infinite, bring them down so that their sum is finite.
  const double huge = Format(x).largest / 4;
  const Value both_huge = (abs(x) > huge / 4) & (abs(y) > huge / 4);
  const auto tamed = [&](const Value& v) {
    const Value lowered = select(is_infinite(x) & is_infinite(y), 1, abs(v) * 0.25);
    return select(both_huge, lowered, abs(v));
  };
  const ArcTangent arc(tamed(y), select(eq(x, 0) & eq(y, 0), 1, tamed(x)));
  const Value sign = copysign(1, x);
  const Value right_angles = fma(sign, arc.right_angles, 1 - sign);
  return copysign(add_right_angles(right_angles, sign * arc.head, sign * arc.rest), y);
}

}  // namespace tenfold::math

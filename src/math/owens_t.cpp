// Owen's T function, by Gaussian quadrature of its integral over as much of [0, a] as matters.
#include <numbers>

#include "math/coefficients.h"
#include "math/special.h"

namespace tenfold::math {
namespace {

using namespace ir;

/// `factor * exp(-h^2 / 2)`.
Value times_density(const Value& factor, const Value& h) {
  return times_exp(factor, exact_product(-0.5 * h, h));
}

/// For h from 0 to 40, and a from 0 to 1.
Value by_quadrature(const Value& h, const Value& a) {
  constexpr size_t kTableSize = 16;
  const auto add_nodes = [](const Values& state, const Values& v) {
    const Value &index = state[0], &squared_end = v[0], &rate = v[1];
    Value sum = state[1];
    for (size_t first = 0; first < std::size(kWeights); first += kTableSize) {
      const auto entry = [&](std::span<const double> table) {
        return lookup(sum.dtype(), table.subspan(first, kTableSize), index);
      };
      const Value squared_t = squared_end * entry(kSquaredNodes);
      sum = fma(exp(rate * squared_t), entry(kWeights) / (1 + squared_t), sum);
    }
    return Values{index - 1, sum, index > 0};
  };
  // Past 9 / h, the integrand is below the last bit.
  const Value end = min(a, 9 / h);
  const Value sum = iterate(bool_constant(true), {int64_constant(kTableSize - 1), like(h, 0)},
                            {end * end, -0.5 * h * h}, add_nodes)[1];
  return times_density(sum * end * (std::numbers::inv_pi / 2), h);
}

/// The normal distribution's upper tail.
Value upper_tail(const Value& h) {
  return times_density(0.5 * apply(Op::Erfcx, h * (std::numbers::sqrt2 / 2)), h);
}

}  // namespace

Value define_owens_t(const Value& h, const Value& a) {
  const Value height = min(abs(h), 40), slope = min(abs(a), Format(a).largest);
  // Owen's identity gives T(h, a) from T(a h, 1 / a).
  const Value is_steep = slope > 1, other = min(slope * height, 40);
  const Value t =
      by_quadrature(select(is_steep, other, height), select(is_steep, 1 / slope, slope));
  const Value p = upper_tail(height), q = upper_tail(other);
  return copysign(select(is_steep, fma(q, 0.5 - p, 0.5 * p) - t, t), a);
}

}  // namespace tenfold::math

// Gauss's function for real arguments. The series about 0 starts it, and Taylor steps along its
// differential equation carry it towards 1. Unlike the connection formulas, that has no special
// cases where c - a - b is whole or nearly so.
#include <algorithm>
#include <array>
#include <boost/multiprecision/cpp_bin_float.hpp>
#include <cmath>
#include <limits>
#include <optional>

#include "math/rare/rare.h"

namespace tenfold::math::rare {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNegligible = 0x1p-56;
/// A sum whose terms are this much larger than itself is done again with a shorter step.
constexpr double kMostCancellation = 64;
constexpr int kMostTerms = 100000;
constexpr int kMostSteps = 20000;

struct Parameters {
  double a, b, c;
};

/// A position in [0, 1), with its distance from 1 kept apart so that both are precise.
struct Position {
  double z, rest;
};

struct Sum {
  double value = 0, slope = 0, largest = 0;

  /// Adds the term in step^k. Returns whether it still counts.
  bool add(double term, int k) {
    value += term;
    slope += k * term;
    largest = std::max(largest, std::abs(term));
    return std::abs(k * term) > kNegligible * std::min(largest, std::abs(value));
  }
  bool is_precise() const {
    return largest <= kMostCancellation * (std::abs(value) + std::abs(slope));
  }
};

bool is_pole(double x) { return x <= 0 && x == std::floor(x); }

/// The series about 0. Its slope is z times the derivative.
Sum series(const Parameters& p, double z) {
  Sum sum{1, 0, 1};
  double term = 1;
  const auto ratio = [&](double k) { return (p.a + k) * (p.b + k) / ((p.c + k) * (k + 1)) * z; };
  int k = 0;
  // Positive terms need no test but whether they still count, and that only now and then.
  while (std::min({p.a, p.b, p.c, z}) > 0 && k < kMostTerms) {
    constexpr int kTogether = 4;
    std::array<double, kTogether> ratios;
    for (int i = 0; i < kTogether; ++i) ratios[i] = ratio(k + i);
    bool counts = true;
    for (const double next : ratios) counts = sum.add(term *= next, ++k);
    if (!std::isfinite(sum.value)) return {kNan, kNan, kNan};
    if (!counts) return sum;
  }
  for (; k < kMostTerms; ++k) {
    if (p.a + k == 0 || p.b + k == 0) return sum;
    term *= ratio(k);
    if (!std::isfinite(sum.value + term)) break;
    // The terms swell again as k passes -c.
    if (!sum.add(term, k + 1) && (k > -p.c || term == 0)) return sum;
  }
  return {kNan, kNan, kNan};
}

/// One Taylor step of z(1 - z)F'' + (c - (a + b + 1)z)F' - abF = 0.
Sum taylor_step(const Parameters& p, Position at, double value, double derivative, double step) {
  const double reach = step / (at.z * at.rest);
  const double drift = (p.c - p.a - p.b - 1) * at.z + p.c * at.rest;
  double previous = value, term = derivative * step;
  Sum sum{value + term, term, std::abs(value)};
  for (int k = 0, small_terms = 0; k < kMostTerms && small_terms < 2; ++k) {
    // The divisions wait for no term, so those of several steps overlap.
    const double back = (p.a + k) * (p.b + k) * step / (k + 1), scale = reach / (k + 2);
    const double next = back * previous - (k * (at.rest - at.z) + drift) * term;
    previous = term;
    term = next * scale;
    small_terms = sum.add(term, k + 2) ? 0 : small_terms + 1;
  }
  return sum;
}

double continued(const Parameters& p, Position goal) {
  double step = std::min(goal.z, p.c < 0 ? 0.9375 : 0.75);
  Sum sum = series(p, step);
  // An earlier start cancels less, but its rounding error then grows as the solution z^(1 - c).
  const double growth = std::exp2(std::max(1 - p.c, 0.0) / 2);
  while (!sum.is_precise() && step > 1e-30) {
    const Sum earlier = series(p, step * M_SQRT1_2);
    if (p.c < 0 && earlier.largest * growth > sum.largest) break;
    sum = earlier;
    step *= M_SQRT1_2;
  }
  if (step == goal.z) return sum.value;
  Position at{step, 1 - step};
  for (int steps = 0; steps < kMostSteps && std::isfinite(sum.value); ++steps) {
    const double value = sum.value, derivative = sum.slope / step;
    const double left = goal.z < 0.5 ? goal.z - at.z : at.rest - goal.rest;
    step = std::min({left, at.z / 2, at.rest / 2, 2 * step});
    sum = taylor_step(p, at, value, derivative, step);
    while (std::isfinite(sum.largest) && !sum.is_precise()) {
      sum = taylor_step(p, at, value, derivative, step /= 2);
    }
    if (!std::isfinite(sum.value)) return std::copysign(kInfinity, value);
    if (step == left) return sum.value;
    at = {at.z + step, at.rest - step};
  }
  return kNan;
}

/// For a whole a below 0, by the recurrence of the Jacobi polynomials, which does not cancel.
double jacobi(const Parameters& p, double z) {
  const double g = p.a + p.b;
  double change = -z * (g + 1) / p.c, value = 1 + change;
  for (int n = 1; n < -p.a; ++n) {
    const double up = (n + g) * (n + p.c) / (2 * n + g + 1);
    const double down = n * (n + g - p.c) / (2 * n + g - 1);
    change = (down * change - (2 * n + g) * z * value) / up;
    value += change;
  }
  return value;
}

/// The series, for a whole a below 0, with 100 digits to cancel.
double long_series(const Parameters& p, double z) {
  using Long = boost::multiprecision::cpp_bin_float_100;
  Long numerator = 1, denominator = 1;
  for (int k = static_cast<int>(-p.a); k-- > 0;) {
    denominator *= (Long(p.c) + k) * (k + 1);
    numerator = denominator + numerator * (Long(p.b) + k) * (p.a + k) * z;
  }
  return static_cast<double>(numerator / denominator);
}

/// The value, if the series ends before it meets a pole of c, unless `continued` does better.
std::optional<double> as_polynomial(Parameters p, double z) {
  if (!is_pole(p.a) || (is_pole(p.b) && p.b > p.a)) std::swap(p.a, p.b);
  if (!is_pole(p.a) || (is_pole(p.c) && p.c > p.a)) return {};
  const Sum sum = series(p, z);
  if (sum.largest <= kMostCancellation * std::abs(sum.value)) return sum.value;
  if (-p.a >= kMostTerms) return kNan;
  // Where this holds, the equation's other solution outgrows the polynomial towards 1.
  const bool is_outgrown = p.a + p.b - p.c > -1;
  if (is_outgrown && p.c > 0) return jacobi(p, z);
  const double value = long_series(p, z);
  if (sum.largest < 1e84 * std::abs(value)) return value;
  if (is_outgrown || z >= 1 || is_pole(p.c)) return std::isinf(value) ? value : kNan;
  return {};
}

/// Gauss's theorem.
double at_one(const Parameters& p) {
  const double excess = p.c - p.a - p.b;
  if (excess <= 0) return kInfinity;
  const auto sign = [](double x) { return x < 0 && std::fmod(std::floor(x), 2) != 0 ? -1 : 1; };
  const double logarithm =
      std::lgamma(p.c) + std::lgamma(excess) - std::lgamma(p.c - p.a) - std::lgamma(p.c - p.b);
  return sign(p.c) * sign(p.c - p.a) * sign(p.c - p.b) * std::exp(logarithm);
}

double gauss(const Parameters& p, double z) {
  if (!std::isfinite(p.a + p.b + p.c) || std::isnan(z)) return kNan;
  if (z == 0) return 1;
  if (const auto value = as_polynomial(p, z)) return *value;
  if (is_pole(p.c) || z > 1) return kInfinity;
  if (z == 1) return at_one(p);
  if (std::isinf(z)) return kNan;
  // Euler's transformation.
  if (const auto value = as_polynomial({p.c - p.a, p.c - p.b, p.c}, z)) {
    return std::pow(1 - z, p.c - p.a - p.b) * *value;
  }
  if (z > 0) return continued(p, {z, 1 - z});
  // Pfaff's transformation.
  const double a = std::min(p.a, p.b), b = std::max(p.a, p.b);
  return std::pow(1 - z, -a) * continued({a, p.c - b, p.c}, {z / (z - 1), 1 / (1 - z)});
}

}  // namespace

double hyp2f1(const double* a_b_c_z) {
  return gauss({a_b_c_z[0], a_b_c_z[1], a_b_c_z[2]}, a_b_c_z[3]);
}

}  // namespace tenfold::math::rare

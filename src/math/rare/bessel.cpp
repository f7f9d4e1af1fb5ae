#include <array>
#include <boost/math/special_functions/bessel.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <cmath>

#include "math/rare/policy.h"
#include "math/rare/rare.h"

namespace tenfold::math::rare {
namespace {

/// Where hypot(order, x) is at least this, Debye's expansion reaches full precision. Below it, the
/// unscaled functions do not overflow before the scaled ones do.
constexpr double kDebyeRadius = 50;
constexpr int kDebyeTerms = 14;
/// The rounding of x^2 costs the series x / 4 ULP.
constexpr double kLongestSeries = 16;

using DebyePolynomials = std::array<std::array<double, kDebyeTerms>, kDebyeTerms>;

/// Entry [k][j] is the coefficient of t^(k + 2j) in u_k(t), by the recurrence of DLMF 10.41.9.
constexpr DebyePolynomials debye_polynomials() {
  DebyePolynomials u{{{1}}};
  for (int k = 0; k + 1 < kDebyeTerms; ++k) {
    for (int j = 0; j <= k; ++j) {
      const double power = k + 2 * j;
      u[k + 1][j] += u[k][j] * (power / 2 + 1 / (8 * (power + 1)));
      u[k + 1][j + 1] -= u[k][j] * (power / 2 + 5 / (8 * (power + 3)));
    }
  }
  return u;
}

/// The scaled I for a sign of 1, and the scaled K for -1 (DLMF 10.41.3 and 10.41.4). The series is
/// taken in powers of 1 / hypot(order, x), so that it serves for a large x of any order too.
double debye(double order, double x, double sign) {
  static constexpr DebyePolynomials kPolynomials = debye_polynomials();
  const double radius = std::hypot(order, x), t = order / radius;
  double series = 0;
  for (int k = kDebyeTerms; k-- > 0;) {
    double term = 0;
    for (int j = k; j >= 0; --j) term = term * t * t + kPolynomials[k][j];
    series = series * sign / radius + term;
  }
  const double exponent = order * (order / (radius + x) - std::asinh(order / x));
  const double factor = std::sqrt(sign > 0 ? 1 / (2 * M_PI) : M_PI / 2) / std::sqrt(radius);
  const double half = std::exp(sign * exponent / 2);
  return half * factor * series * half;
}

double k_scaled(double order, double x) {
  if (std::hypot(order, x) >= kDebyeRadius) return debye(order, x, -1);
  const double k = or_nan([&] { return boost::math::cyl_bessel_k(order, x, Policy()); });
  return std::isnan(k) ? kInfinity : k * std::exp(x);
}

/// The power series, whose terms are all positive. Boost would find K on the way to I.
double i_by_series(double order, double x) {
  const double quarter_square = x * x / 4;
  double sum = 1, term = 1;
  for (int k = 1; term > 0x1p-56 * sum; ++k) sum += term *= quarter_square / (k * (order + k));
  // Adding 1 to a large order would round it.
  const double factorial = order < 1 ? boost::math::tgamma(order + 1, Policy())
                                     : order * boost::math::tgamma(order, Policy());
  return std::pow(x / 2, order) / factorial * sum;
}

double i_scaled(double order, double x) {
  if (std::hypot(order, x) >= kDebyeRadius) return debye(order, x, 1);
  if (x > 1e-300 && x < kLongestSeries) return i_by_series(order, x) * std::exp(-x);
  return or_nan([&] { return boost::math::cyl_bessel_i(order, x, Policy()); }) * std::exp(-x);
}

/// Near a root, where rounding errors are large beside the result, this takes a wider type.
double j_of_positive(double order, double x) {
  const double value = boost::math::cyl_bessel_j(order, x, Policy());
  const bool is_near_root = x > std::abs(order) && value * value * x < 0x1p-9;
  if (!is_near_root) return value;
  using Wide = long double;
  return static_cast<double>(boost::math::cyl_bessel_j(Wide{order}, Wide{x}, Policy()));
}

bool is_whole(double order) { return order == std::floor(order); }

/// The factor between I or J at x and at |x|. They are complex unless the order is whole.
double reflection(double order, double x) {
  if (x >= 0) return 1;
  return is_whole(order) ? 1 - 2 * std::abs(std::fmod(order, 2)) : kNan;
}

}  // namespace

double bessel_j(const double* order_x) {
  // Boost recurs once for each unit of the order, and counts in an int.
  constexpr double kHighestOrder = 1e8;
  const double order = order_x[0], x = order_x[1];
  if (std::isinf(order) && std::isfinite(x)) return 0;
  if (!(std::abs(order) <= kHighestOrder) || !std::isfinite(x)) return kNan;
  if (x == 0 && order < 0 && !is_whole(order)) return kInfinity;
  return reflection(order, x) * or_nan([&] { return j_of_positive(order, std::abs(x)); });
}

double bessel_i_scaled(const double* order_x) {
  const double order = order_x[0], x = std::abs(order_x[1]);
  if (!std::isfinite(order) || !std::isfinite(x)) return kNan;
  const bool needs_k = order < 0 && !is_whole(order);
  if (x == 0) return needs_k ? kNan : static_cast<double>(order == 0);
  double value = i_scaled(std::abs(order), x);
  if (needs_k) {
    const double weight = M_2_PI * boost::math::sin_pi(-order, Policy());
    value += weight * k_scaled(-order, x) * std::exp(-2 * x);
  }
  return reflection(order, order_x[1]) * value;
}

double bessel_k_scaled(const double* order_x) {
  const double order = order_x[0], x = order_x[1];
  if (!std::isfinite(order) || !std::isfinite(x) || x < 0) return kNan;
  return x == 0 ? kInfinity : k_scaled(std::abs(order), x);
}

}  // namespace tenfold::math::rare

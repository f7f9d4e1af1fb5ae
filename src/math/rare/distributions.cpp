#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <boost/math/special_functions/owens_t.hpp>
#include <boost/math/special_functions/polygamma.hpp>
#include <cmath>

#include "math/rare/policy.h"
#include "math/rare/rare.h"

namespace tenfold::math::rare {
namespace {

bool is_probability(double p) { return p >= 0 && p <= 1; }
bool is_shape(double a) { return a > 0 && a < kInfinity; }

}  // namespace

double owens_t(const double* h_a) {
  const double h = h_a[0], a = h_a[1];
  if (std::isnan(h) || std::isnan(a)) return kNan;
  if (std::isinf(h)) return std::copysign(0.0, a);
  if (std::isinf(a)) return std::copysign(std::erfc(std::abs(h) * M_SQRT1_2) / 4, a);
  return or_nan([&] { return boost::math::owens_t(h, a, Policy()); });
}

double polygamma(const double* n_x) {
  // Past this order the result overflows or underflows nearly everywhere, and Boost gets slow.
  constexpr double kHighestOrder = 1e5;
  const double n = n_x[0], x = n_x[1];
  if (!(n >= 0 && n <= kHighestOrder) || n != std::floor(n) || std::isnan(x)) return kNan;
  const double sign = std::fmod(n, 2) == 1 ? 1 : -1;
  if (x == kInfinity) return n == 0 ? x : sign * 0.0;
  if (x <= 0 && x == std::floor(x)) {
    if (n > 0) return sign * kInfinity;
    return x == 0 ? -1 / x : kNan;
  }
  return or_nan([&] { return boost::math::polygamma(static_cast<int>(n), x, Policy()); });
}

double gammaincinv(const double* a_p) {
  const double a = a_p[0], p = a_p[1];
  if (!(a >= 0) || !is_probability(p)) return kNan;
  if (p == 0 || p == 1) return p == 0 ? 0 : kInfinity;
  if (!is_shape(a)) return kNan;
  return or_nan([&] { return boost::math::gamma_p_inv(a, p, Policy()); });
}

double gammainccinv(const double* a_q) {
  const double a = a_q[0], q = a_q[1];
  if (!(a >= 0) || !is_probability(q)) return kNan;
  if (q == 0 || q == 1) return q == 1 ? 0 : kInfinity;
  if (!is_shape(a)) return kNan;
  return or_nan([&] { return boost::math::gamma_q_inv(a, q, Policy()); });
}

double betaincinv(const double* a_b_p) {
  const double a = a_b_p[0], b = a_b_p[1], p = a_b_p[2];
  if (!is_shape(a) || !is_shape(b) || !is_probability(p)) return kNan;
  return or_nan([&] { return boost::math::ibeta_inv(a, b, p, Policy()); });
}

}  // namespace tenfold::math::rare

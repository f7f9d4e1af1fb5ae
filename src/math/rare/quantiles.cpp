#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <cmath>

#include "math/rare/policy.h"
#include "math/rare/rare.h"

namespace tenfold::math::rare {
namespace {

bool is_probability(double p) { return p >= 0 && p <= 1; }
bool is_shape(double a) { return a > 0 && a < kInfinity; }

}  // namespace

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
  if (!(a > 0 && b > 0) || !is_probability(p)) return kNan;
  if (p == 0 || p == 1) return p;
  if (!is_shape(a) || !is_shape(b)) return a == b ? kNan : static_cast<double>(a > b);
  return or_nan([&] { return boost::math::ibeta_inv(a, b, p, Policy()); });
}

}  // namespace tenfold::math::rare

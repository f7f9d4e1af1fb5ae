// Functions that have no vector definition yet.
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <boost/math/special_functions/trigamma.hpp>
#include <cmath>
#include <string_view>

#include "math/rare/policy.h"

namespace tenfold::math::rare {
using Pointer = double (*)(const double*);
Pointer provisional(std::string_view name) {
  if (name == "exp")
    return [](const double* v) { return or_nan([&]() -> double { return std::exp(v[0]); }); };
  if (name == "exp2")
    return [](const double* v) { return or_nan([&]() -> double { return std::exp2(v[0]); }); };
  if (name == "expm1")
    return [](const double* v) { return or_nan([&]() -> double { return std::expm1(v[0]); }); };
  if (name == "log")
    return [](const double* v) { return or_nan([&]() -> double { return std::log(v[0]); }); };
  if (name == "log2")
    return [](const double* v) { return or_nan([&]() -> double { return std::log2(v[0]); }); };
  if (name == "log10")
    return [](const double* v) { return or_nan([&]() -> double { return std::log10(v[0]); }); };
  if (name == "log1p")
    return [](const double* v) { return or_nan([&]() -> double { return std::log1p(v[0]); }); };
  if (name == "sin")
    return [](const double* v) { return or_nan([&]() -> double { return std::sin(v[0]); }); };
  if (name == "cos")
    return [](const double* v) { return or_nan([&]() -> double { return std::cos(v[0]); }); };
  if (name == "tan")
    return [](const double* v) { return or_nan([&]() -> double { return std::tan(v[0]); }); };
  if (name == "asin")
    return [](const double* v) { return or_nan([&]() -> double { return std::asin(v[0]); }); };
  if (name == "acos")
    return [](const double* v) { return or_nan([&]() -> double { return std::acos(v[0]); }); };
  if (name == "atan")
    return [](const double* v) { return or_nan([&]() -> double { return std::atan(v[0]); }); };
  if (name == "sinh")
    return [](const double* v) { return or_nan([&]() -> double { return std::sinh(v[0]); }); };
  if (name == "cosh")
    return [](const double* v) { return or_nan([&]() -> double { return std::cosh(v[0]); }); };
  if (name == "tanh")
    return [](const double* v) { return or_nan([&]() -> double { return std::tanh(v[0]); }); };
  if (name == "asinh")
    return [](const double* v) { return or_nan([&]() -> double { return std::asinh(v[0]); }); };
  if (name == "acosh")
    return [](const double* v) { return or_nan([&]() -> double { return std::acosh(v[0]); }); };
  if (name == "atanh")
    return [](const double* v) { return or_nan([&]() -> double { return std::atanh(v[0]); }); };
  if (name == "erf")
    return [](const double* v) { return or_nan([&]() -> double { return std::erf(v[0]); }); };
  if (name == "erfc")
    return [](const double* v) { return or_nan([&]() -> double { return std::erfc(v[0]); }); };
  if (name == "lgamma")
    return [](const double* v) { return or_nan([&]() -> double { return std::lgamma(v[0]); }); };
  if (name == "pow")
    return [](const double* v) { return or_nan([&]() -> double { return std::pow(v[0], v[1]); }); };
  if (name == "atan2")
    return
        [](const double* v) { return or_nan([&]() -> double { return std::atan2(v[0], v[1]); }); };
  if (name == "gamma")
    return [](const double* v) { return or_nan([&]() -> double { return std::tgamma(v[0]); }); };
  if (name == "j0")
    return [](const double* v) { return or_nan([&]() -> double { return ::j0(v[0]); }); };
  if (name == "j1")
    return [](const double* v) { return or_nan([&]() -> double { return ::j1(v[0]); }); };
  if (name == "sigmoid")
    return [](const double* v) {
      return or_nan([&]() -> double { return 1 / (1 + std::exp(-v[0])); });
    };
  if (name == "softplus")
    return [](const double* v) {
      return or_nan(
          [&]() -> double { return std::fmax(v[0], 0) + std::log1p(std::exp(-std::abs(v[0]))); });
    };
  if (name == "log1mexp")
    return [](const double* v) {
      return or_nan([&]() -> double {
        return v[0] < -M_LN2 ? std::log1p(-std::exp(v[0])) : std::log(-std::expm1(v[0]));
      });
    };
  if (name == "erfcx")
    return [](const double* v) {
      return or_nan([&]() -> double {
        return double(v[0] < 100 ? std::exp((long double)v[0] * v[0]) * std::erfc((long double)v[0])
                                 : M_2_SQRTPI / 2 /
                                       (v[0] + .5 / (v[0] + 1 / (v[0] + 1.5 / (v[0] + 2 / v[0])))));
      });
    };
  if (name == "erfinv")
    return [](const double* v) {
      return or_nan([&]() -> double { return boost::math::erf_inv(v[0], Policy()); });
    };
  if (name == "erfcinv")
    return [](const double* v) {
      return or_nan([&]() -> double { return boost::math::erfc_inv(v[0], Policy()); });
    };
  if (name == "ndtri_exp")
    return [](const double* v) {
      return or_nan([&]() -> double {
        return -M_SQRT2 * boost::math::erfc_inv(2 * std::exp(v[0]), Policy());
      });
    };
  if (name == "digamma")
    return [](const double* v) {
      return or_nan([&]() -> double { return boost::math::digamma(v[0], Policy()); });
    };
  if (name == "trigamma")
    return [](const double* v) {
      return or_nan([&]() -> double { return boost::math::trigamma(v[0], Policy()); });
    };
  if (name == "gammainc")
    return [](const double* v) {
      return or_nan([&]() -> double { return boost::math::gamma_p(v[0], v[1], Policy()); });
    };
  if (name == "gammaincc")
    return [](const double* v) {
      return or_nan([&]() -> double { return boost::math::gamma_q(v[0], v[1], Policy()); });
    };
  if (name == "betainc")
    return [](const double* v) {
      return or_nan([&]() -> double { return boost::math::ibeta(v[0], v[1], v[2], Policy()); });
    };
  if (name == "i0")
    return [](const double* v) {
      return or_nan([&]() -> double { return std::cyl_bessel_i(0., std::abs(v[0])); });
    };
  if (name == "i1")
    return [](const double* v) {
      return or_nan(
          [&]() -> double { return std::copysign(std::cyl_bessel_i(1., std::abs(v[0])), v[0]); });
    };
  return nullptr;
}
}  // namespace tenfold::math::rare

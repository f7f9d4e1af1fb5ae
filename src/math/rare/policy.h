// How Boost.Math is called: errors become values, and doubles stay doubles.
#pragma once

#include <boost/math/policies/policy.hpp>
#include <exception>
#include <limits>

namespace tenfold::math::rare {

namespace policies = boost::math::policies;

using Policy = policies::policy<policies::domain_error<policies::ignore_error>,
                                policies::pole_error<policies::ignore_error>,
                                policies::overflow_error<policies::ignore_error>,
                                policies::rounding_error<policies::ignore_error>,
                                policies::evaluation_error<policies::ignore_error>,
                                policies::promote_float<false>, policies::promote_double<false>>;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Some of Boost's inner calls drop the policy, and so may throw after all.
template <class Compute>
double or_nan(const Compute& compute) {
  try {
    return compute();
  } catch (const std::exception&) {
    return kNan;
  }
}

}  // namespace tenfold::math::rare

// What the incomplete gamma and beta functions share. All is for float64.
#pragma once

#include "math/toolkit.h"

namespace tenfold::math {

/// A term this much smaller than its sum ends a loop. Those after it may fall off slowly.
constexpr double kNegligible = 0x1p-56;

/// A step of a loop cannot start until the last has decided to go on, so each takes several terms.
constexpr int kTermsPerStep = 4;

/// `x^a e^-x / gamma(1 + a)`, as `exp(-deviance) / scale`. Each factor of it alone would overflow.
struct PoissonTerm {
  PoissonTerm(const Value& a, const Wide& x);

  /// `x - a - a log(x / a)`, where a is at least 1.
  Wide deviance;
  Value scale;
};

/// `factor * exp(-depth)`.
Value times_decay(const Value& factor, const Wide& depth);

struct FractionTerms {
  Value numerator, denominator;
};
/// Term k, from 1 on. It may use only its arguments.
using FractionBuilder = std::function<FractionTerms(const Value& k, const Values& invariants)>;

/// `1 / (first + n1 / (d1 + n2 / (d2 + ...)))`, by Steed's method, where `active` holds.
Value continued_fraction(const Value& active, const Value& first, const Values& invariants,
                         const FractionBuilder& terms);

}  // namespace tenfold::math

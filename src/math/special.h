// The special functions, for float32 and float64, with SciPy's values at poles and edges.
// docs/math.md has the measured errors.
//
// They are written on the elementary functions as operations, so that a back end may bring its own
// of those. Where Fma is not fused they lose some accuracy in the far tails, and no more.
#pragma once

#include "math/definitions.h"
#include "math/toolkit.h"

namespace tenfold::math {

// ---- logistic.cpp

Value define_sigmoid(const Value& x);
Value define_softplus(const Value& x);
Value define_log1mexp(const Value& x);

// ---- error_function.cpp

Value define_erf(const Value& x);
Value define_erfc(const Value& x);
Value define_erfcx(const Value& x);
Value define_erfinv(const Value& y);
Value define_erfcinv(const Value& q);
Value define_ndtri_exp(const Value& log_p);

// ---- gamma.cpp

Value define_gamma(const Value& x);
Value define_lgamma(const Value& x, Fma rounding);
Value define_digamma(const Value& x, Fma rounding);
Value define_trigamma(const Value& x);

/// lgamma(1 + t), for t from 0 to 7.
Value lgamma1p(const Value& t);
/// gamma(1 + x) e^x / x^x, for x from 1 up.
Value scaled_factorial(const Value& x);

// ---- incomplete_gamma.cpp and incomplete_beta.cpp, for float64 alone

Value define_gammainc(const Value& a, const Value& x);
Value define_gammaincc(const Value& a, const Value& x);
Value define_betainc(const Value& a, const Value& b, const Value& x);

// ---- polygamma.cpp and owens_t.cpp, for float64 alone

Value define_polygamma(const Value& n, const Value& x);
Value define_owens_t(const Value& h, const Value& a);

// ---- bessel.cpp

Value define_i0(const Value& x);
Value define_i1(const Value& x);
/// These two are for float64 alone.
Value define_j0(const Value& x);
Value define_j1(const Value& x);

}  // namespace tenfold::math

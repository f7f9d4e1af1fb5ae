// The elementary functions, for float32 and float64. Each is within 2 ULP, and gives the special
// values of C and NumPy. docs/math.md has the measured errors.
#pragma once

#include "math/toolkit.h"

namespace tenfold::math {

// ---- exponential.cpp

Value define_exp(const Value& x);
Value define_exp2(const Value& x);
Value define_expm1(const Value& x);
Value define_pow(const Value& x, const Value& y);
Value define_sinh(const Value& x);
Value define_cosh(const Value& x);
Value define_tanh(const Value& x);

// ---- logarithm.cpp

Value define_log(const Value& x);
Value define_log2(const Value& x);
Value define_log10(const Value& x);
Value define_log1p(const Value& x);
Value define_asinh(const Value& x);
Value define_acosh(const Value& x);
Value define_atanh(const Value& x);

/// log(x) with about 10 bits to spare, for a finite x above 0.
Wide wide_log(const Value& x);

// ---- trigonometric.cpp

Value define_sin(const Value& x);
Value define_cos(const Value& x);
Value define_tan(const Value& x);
Value define_asin(const Value& x);
Value define_acos(const Value& x);
Value define_atan(const Value& x);
Value define_atan2(const Value& y, const Value& x);

}  // namespace tenfold::math

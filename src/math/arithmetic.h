// Exact operations, with NumPy's results. An integer divided by zero gives 0.
#pragma once

#include "math/definitions.h"
#include "math/toolkit.h"

namespace tenfold::math {

Value define_floor_div(const Value& a, const Value& b, Fma fma);
Value define_mod(const Value& a, const Value& b, Fma fma);
Value define_sign(const Value& x);
Value define_round_away(const Value& x);
/// Wraps on overflow. A negative exponent gives the quotient, truncated.
Value define_integer_pow(const Value& base, const Value& exponent);

// These three give the results of AVX-512's vscalef, vgetexp and vgetmant.

/// `x * 2^floor(n)`, rounded once. An infinite n counts as 0 or infinity, even if x is NaN.
Value define_scale(const Value& x, const Value& n);
/// `floor(log2|x|)`: minus infinity at 0.
Value define_exponent(const Value& x);
/// x without its exponent, in [0.75, 1.5). It is NaN below zero, 1 at 0 and at infinity, and -1
/// at -0.
Value define_mantissa(const Value& x);

}  // namespace tenfold::math

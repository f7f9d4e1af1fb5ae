// What the definitions are written with, beyond graph/elementwise.h.
#pragma once

#include <functional>
#include <limits>
#include <span>

#include "graph/elementwise.h"
#include "graph/primitives.h"

namespace tenfold::math {

using ir::Op;
using ir::Operand;
using ir::Value;
using ir::Values;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Any elementwise operation.
template <class... Operands>
Value apply(Op op, const Operands&... operands) {
  return ir::elementwise(op, {operands...});
}

/// A constant of the dtype of `x`.
inline Value like(const Value& x, double number) { return ir::constant(x.dtype(), number); }
inline bool is_single(const Value& x) { return x.dtype() == DType::Float32; }
/// One of two numbers, by the precision of `x`.
inline double by_precision(const Value& x, double for_single, double for_double) {
  return is_single(x) ? for_single : for_double;
}

inline Value expm1(const Value& x) { return apply(Op::Expm1, x); }
inline Value scale(const Value& x, const Value& n) { return apply(Op::Scale, x, n); }
inline Value round_even(const Value& x) { return apply(Op::RoundEven, x); }
inline Value is_finite(const Value& x) { return abs(x) < kInfinity; }
inline Value is_infinite(const Value& x) { return eq(abs(x), kInfinity); }
inline Value is_whole(const Value& x) { return eq(floor(x), x); }
/// Of a whole number.
inline Value is_odd(const Value& n) { return ~is_whole(n * 0.5); }
/// -x where the sign bit of `sign` is set, and x elsewhere.
inline Value times_sign(const Value& x, const Value& sign) { return x * ir::copysign(1, sign); }

/// The layout of float32 or float64.
struct Format {
  explicit Format(const Value& x);

  DType integer;
  int fraction_bits;
  int bias;
  double epsilon;
  double smallest_normal;
  double largest;
};

/// Numbers for each precision. A polynomial's start with its constant term.
struct Coefficients {
  std::span<const double> for_single, for_double;

  std::span<const double> of(const Value& x) const {
    return is_single(x) ? for_single : for_double;
  }
};

/// By Horner's rule, in two interleaved chains if it is long.
Value polynomial(const Value& x, std::span<const double> coefficients);
inline Value polynomial(const Value& x, const Coefficients& coefficients) {
  return polynomial(x, coefficients.of(x));
}

/// `x + x^3 P(x^2)`.
inline Value odd_series(const Value& x, const Coefficients& tail) {
  return fma(x * x * x, polynomial(x * x, tail), x);
}

struct Rational {
  Coefficients numerator, denominator;
};

inline Value rational(const Value& x, const Rational& ratio) {
  return polynomial(x, ratio.numerator) / polynomial(x, ratio.denominator);
}

/// `path(arguments)` where `needed` holds, and `usual` elsewhere. The path is compiled out of line,
/// and skipped when no lane needs it. It may use only its arguments. Once it runs, it runs on all
/// lanes, so a loop inside it must end for any values, or else be given `needed`.
Value rarely(const Value& needed, const Value& usual, const Values& arguments,
             const std::function<Value(const Values&)>& path);

/// A number in twice the precision: the unevaluated sum of two floats.
struct Wide {
  Value high, low;

  Value rounded() const { return high + low; }
};

/// Exact, if `larger` is zero or has at least the exponent of `smaller`.
Wide ordered_sum(const Operand& larger, const Operand& smaller);
Wide exact_sum(const Operand& a, const Operand& b);
Wide exact_product(const Operand& a, const Operand& b);
Wide sum_of(const Wide& a, const Wide& b);
Wide product_of(const Value& a, const Wide& b);
Wide quotient_of(const Wide& a, const Wide& b);

/// `factor * exp(exponent)`, for a finite exponent.
inline Value times_exp(const Value& factor, const Wide& exponent) {
  return exp(exponent.high) * fma(factor, exponent.low, factor);
}

/// A constant to 106 bits.
struct Precise {
  double high, low;

  /// Split anew for the dtype of `x`.
  Wide like(const Value& x) const;
};

}  // namespace tenfold::math

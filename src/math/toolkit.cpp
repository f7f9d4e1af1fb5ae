#include "math/toolkit.h"

#include <cmath>

namespace tenfold::math {

using namespace ir;

Format::Format(const Value& x)
    : integer(is_single(x) ? DType::Int32 : DType::Int64),
      fraction_bits(is_single(x) ? 23 : 52),
      bias(is_single(x) ? 127 : 1023),
      epsilon(std::ldexp(1, -fraction_bits)),
      smallest_normal(std::ldexp(1, 1 - bias)),
      largest(std::ldexp(2 - epsilon, bias)) {}

Value polynomial(const Value& x, std::span<const double> coefficients) {
  // One long chain would leave the multipliers idle. The last terms stay in a single chain, since
  // they decide the rounding error.
  constexpr size_t kLongestChain = 7, kLastTerms = 2;
  const auto horner = [&](const Value& argument, size_t first, size_t stride) {
    size_t i = first + (coefficients.size() - 1 - first) / stride * stride;
    Value sum = like(x, coefficients[i]);
    while (i > first) sum = fma(sum, argument, coefficients[i -= stride]);
    return sum;
  };
  if (coefficients.size() <= kLongestChain) return horner(x, 0, 1);
  const Value square = x * x;
  Value sum = fma(horner(square, kLastTerms + 1, 2), x, horner(square, kLastTerms, 2));
  for (size_t i = kLastTerms; i-- > 0;) sum = fma(sum, x, coefficients[i]);
  return sum;
}

Value rarely(const Value& needed, const Value& usual, const Values& arguments,
             const std::function<Value(const Values&)>& path) {
  return iterate(needed, {usual}, arguments, [&](const Values&, const Values& invariants) {
    return Values{path(invariants), bool_constant(false)};
  })[0];
}

Wide ordered_sum(const Operand& larger, const Operand& smaller) {
  const Value sum = larger + smaller;
  return {sum, (larger - sum) + smaller};
}

Wide exact_sum(const Operand& a, const Operand& b) {
  const Value sum = a + b, b_part = sum - a;
  return {sum, (a - (sum - b_part)) + (b - b_part)};
}

Wide exact_product(const Operand& a, const Operand& b) {
  const Value product = a * b;
  return {product, fma(a, b, -product)};
}

Wide sum_of(const Wide& a, const Wide& b) {
  const Wide sum = exact_sum(a.high, b.high);
  return exact_sum(sum.high, sum.low + (a.low + b.low));
}

Wide product_of(const Value& a, const Wide& b) {
  const Wide product = exact_product(a, b.high);
  return {product.high, fma(a, b.low, product.low)};
}

Wide quotient_of(const Wide& a, const Wide& b) {
  const Value quotient = a.high / b.high;
  const Value remainder = fma(-quotient, b.low, fma(-quotient, b.high, a.high) + a.low);
  return {quotient, remainder / b.high};
}

Wide Precise::like(const Value& x) const {
  const double head = is_single(x) ? static_cast<float>(high) : high;
  return {math::like(x, head), math::like(x, high - head + low)};
}

}  // namespace tenfold::math

// Slopes with no closed form: those of the incomplete gamma and beta functions and of hyp2f1 in
// their parameters. Each function is a series or a continued fraction, whose terms are written
// here and differentiated by forward mode.
#include <limits>

#include "autodiff/algebra.h"
#include "autodiff/differentiate.h"
#include "autodiff/rules.h"
#include "graph/elementwise.h"

namespace tenfold::autodiff {
namespace {

using namespace ir;

constexpr double kTolerance = 1e-17;
/// Past this many terms the slope is NaN. The gamma and beta functions need some 10 sqrt(a).
constexpr double kMaxTerms = 1e6;
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

Value number(double value) { return constant(DType::Float64, value); }
Value digamma(const Value& x) { return elementwise(Op::Digamma, {x}); }

/// From the state, the arguments and n = 1, 2, ... to the next state, whose first entry is term n.
using NextTerm = Values (*)(const Values& state, const Values& arguments, const Value& n);

struct Sum {
  Value value, slope;
};

/// The arguments, with the parameters moved away from whole numbers.
Values fractional(Values arguments) {
  for (Value& parameter : std::span(arguments).first(arguments.size() - 1)) {
    parameter = elementwise(Op::StopGradient, {floor(parameter) + 0.5});
  }
  return arguments;
}

Values joined(std::initializer_list<Values> parts) {
  Values all;
  for (const Values& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

/// Adds terms until the sum and its slope along `direction` have settled. A whole parameter can end
/// the terms early, but not their derivatives of every order. So the same terms for fractional
/// parameters, which never end early, must have settled too.
Sum sum_terms(const Value& active, const Values& start, const Values& arguments,
              const Values& direction, NextTerm next_term) {
  const auto states = std::ssize(start), count = std::ssize(arguments);
  const auto part = [](const Values& all, int64_t size, int64_t which) {
    return Values(all.begin() + which * size, all.begin() + (which + 1) * size);
  };
  const auto step = [&](const Values& now, const Values& fixed) {
    const Value n = now.back() + 1;
    const Values own = part(now, states, 0), given = part(fixed, count, 0);
    const Values next = next_term(own, given, n);
    const Values slopes = push_forward(next, joined({own, given}),
                                       joined({part(now, states, 1), part(fixed, count, 1)}));
    const Values twin = next_term(part(now, states, 2), part(fixed, count, 2), n);
    Values sums = part(now, 3, states);
    Value moves = bool_constant(false);
    auto sum = sums.begin();
    for (const Value& term : {next[0], slopes[0], twin[0]}) {
      *sum = *sum + term;
      moves = moves | (abs(term) > kTolerance * abs(*sum++));
    }
    return joined({next, slopes, twin, sums, {n, moves & (n < kMaxTerms)}});
  };
  // The terms' state, its slopes, its twin, the three sums, and n.
  const Values state = joined({start, Values(states, number(0)), start, Values(4, number(0))});
  const Values last =
      iterate(active, state, joined({arguments, direction, fractional(arguments)}), step);
  return {last[3 * states], select(last.back() < kMaxTerms, last[3 * states + 1], kNan)};
}

/// Steed's recurrence, which turns a1 / (b1 + a2 / (b2 + ...)) into a sum.
Values fraction_start() { return {number(0), number(0), number(-1)}; }
Values fraction_term(const Values& state, const Value& a, const Value& b) {
  const Value ratio = 1 / (b + a * state[1]), term = -a * ratio * state[2];
  return {term, ratio, ratio * term};
}

/// P(a, x) is x^a e^-x / Gamma(a + 1) times one plus the sum.
Values gamma_series(const Values& state, const Values& arguments, const Value& n) {
  return {state[0] * arguments[1] / (arguments[0] + n)};
}

/// Q(a, x) is x^a e^-x / Gamma(a) over x + 1 - a plus the fraction.
Values gamma_fraction(const Values& state, const Values& arguments, const Value& n) {
  const Value &a = arguments[0], &x = arguments[1];
  return fraction_term(state, n * (a - n), x + (2 * n + 1) - a);
}

Value gammainc_slope(const Value& a, const Value& x) {
  const Values direction{number(1), number(0)};
  const Value is_left = x < a + 1;
  const Value at_end = eq(x, 0) | eq(x, std::numeric_limits<double>::infinity());
  const Sum series = sum_terms(is_left, {number(1)}, {a, x}, direction, gamma_series);
  const Sum tail =
      sum_terms(~is_left & ~at_end, fraction_start(), {a, x}, direction, gamma_fraction);
  const Value left = elementwise(Op::GammaInc, {a, x}) *
                     (log(x) - digamma(a + 1) + series.slope / (series.value + 1));
  const Value right = elementwise(Op::GammaIncC, {a, x}) *
                      (log(x) - digamma(a) - (tail.slope - 1) / (tail.value + (x + 1 - a)));
  return select(at_end, 0, select(is_left, left, -right));
}

/// I(a, b, x) is x^a (1 - x)^b / (a B(a, b)) over one plus the fraction.
Values beta_fraction(const Values& state, const Values& arguments, const Value& n) {
  const Value &a = arguments[0], &b = arguments[1], &x = arguments[2];
  const Value m = floor(n * 0.5);
  const Value factor = select(eq(m * 2, n), m * (b - m), -(a + m) * (a + b + m));
  return fraction_term(state, factor * x / ((a + (n - 1)) * (a + n)), number(1));
}

Value betainc_slope(const Values& operands, size_t parameter) {
  // The fraction converges fast below the mean. Above it, I(a, b, x) is 1 - I(b, a, 1 - x).
  const Value flips = operands[2] * (operands[0] + operands[1] + 2) > operands[0] + 1;
  const Value a = select(flips, operands[1], operands[0]);
  const Value b = select(flips, operands[0], operands[1]);
  const Value x = select(flips, 1 - operands[2], operands[2]);
  const Value in_a = parameter == 0 ? ~flips : flips;
  const Values direction{select(in_a, 1, 0), select(in_a, 0, 1), number(0)};
  const Sum tail = sum_terms(x > 0, fraction_start(), {a, b, x}, direction, beta_fraction);
  const Value log_slope = select(in_a, log(x) - digamma(a + 1), log1p(-x) - digamma(b)) +
                          digamma(a + b) - tail.slope / (tail.value + 1);
  const Value slope = select(eq(x, 0), 0, elementwise(Op::BetaInc, {a, b, x}) * log_slope);
  return select(flips, -slope, slope);
}

Values hypergeometric_series(const Values& state, const Values& arguments, const Value& n) {
  const Value k = n - 1;
  return {state[0] * (arguments[0] + k) * (arguments[1] + k) * arguments[3] /
          ((arguments[2] + k) * n)};
}

/// Below zero, Pfaff's transformation gives a series that converges and does not alternate.
Value hyp2f1_slope(const Values& operands, size_t parameter) {
  const Value &a = operands[0], &b = operands[1], &c = operands[2], &z = operands[3];
  const Value flips = z < 0;
  const Values arguments{a, select(flips, c - b, b), c, select(flips, z / (z - 1), z)};
  const Values direction{number(parameter == 0),
                         select(flips, (parameter == 2) - (parameter == 1), parameter == 1),
                         number(parameter == 2), number(0)};
  const Sum sum = sum_terms(z < 1, {number(1)}, arguments, direction, hypergeometric_series);
  const Value log_base = log1p(select(flips, -z, 0));
  const Value slope = parameter == 0 ? sum.slope - log_base * (sum.value + 1) : sum.slope;
  return select(z < 1, exp(-a * log_base) * slope, kNan);
}

}  // namespace

Value parameter_slope(Op op, const Values& operands, size_t parameter) {
  const DType dtype = operands[0].dtype();
  if (is_complex(dtype)) no_derivative(name_of(op), "a complex parameter");
  Values wide;
  for (const Value& operand : operands) wide.push_back(cast(operand, DType::Float64));
  if (op == Op::BetaInc) return cast(betainc_slope(wide, parameter), dtype);
  if (op == Op::Hyp2F1) return cast(hyp2f1_slope(wide, parameter), dtype);
  const Value slope = gammainc_slope(wide[0], wide[1]);
  return cast(op == Op::GammaInc ? slope : -slope, dtype);
}

}  // namespace tenfold::autodiff

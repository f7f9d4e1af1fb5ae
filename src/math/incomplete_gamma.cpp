// The regularised incomplete gamma functions P and Q: a series below the mean, Legendre's continued
// fraction above it, and Temme's expansion near the mean of a large a. No lane takes more than
// about 120 terms.
#include <numbers>

#include "math/coefficients.h"
#include "math/incomplete.h"
#include "math/special.h"

namespace tenfold::math {
namespace {

using namespace ir;

/// The sum over k of x^k / ((a + 1) ... (a + k)).
Value rising_series(const Value& active, const Value& a, const Value& x) {
  const auto step = [](const Values& state, const Values& v) {
    Value term = state[1], terms = like(term, -0.0);
    for (int i = 1; i <= kTermsPerStep; ++i) {
      term = term * (v[1] / (v[0] + (state[0] + i)));
      terms = term + terms;
    }
    const Value sum = state[2] + terms;
    return Values{state[0] + kTermsPerStep, term, sum, term > sum * kNegligible};
  };
  const Value one = like(x, 1);
  return iterate(active, {like(x, 0), one, one}, {a, x}, step)[2];
}

Value legendre_fraction(const Value& active, const Value& a, const Value& x) {
  const Value first = (x - a) + 1;
  return continued_fraction(active, first, {a, first}, [](const Value& k, const Values& v) {
    return FractionTerms{k * (v[0] - k), fma(k, 2, v[1])};
  });
}

/// Q for a and x below 1, where 1 - P would cancel (DLMF 8.7.3).
Value upper_for_small(const Value& active, const Value& a, const Value& x) {
  const auto step = [](const Values& state, const Values& v) {
    const Value &k = state[0], term = state[1] * (-v[1] / k), sum = state[2] + term / (v[0] + k);
    return Values{k + 1, term, sum, abs(term) > kNegligible};
  };
  const Value one = like(x, 1);
  const Value sum = iterate(active, {one, one, like(x, 0)}, {a, x}, step)[2];
  const Value excess = expm1(fma(a, log(x), -lgamma1p(a)));
  return -fma(1 + excess, a * sum, excess);
}

/// The tail on the side of the mean where x is, divided by exp(-deviance) (DLMF 8.12.3).
Value temme_tail(const Value& a, const Value& x, const Value& deviance) {
  const Value root = sqrt(max(deviance, 0)), side = copysign(1, x - a);
  const Value eta = side * root * sqrt(2 / a);
  Value series = like(a, 0);
  for (size_t k = std::size(kTemme); k-- > 0;) {
    series = fma(series, 1 / a, polynomial(eta, kTemme[k]));
  }
  const double density = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  return fma(apply(Op::Erfcx, root), 0.5, side * density * series / sqrt(a));
}

Value incomplete_gamma(const Value& a, const Value& x, bool upper) {
  const Value is_regular = (a > 0) & (x > 0) & is_finite(a) & is_finite(x);
  const Value by_temme = (a > 100) & (abs(x - a) < 0.3 * a);
  // The series is the faster, and where P is wanted it loses nothing a little past the mean.
  const Value is_below = x < (upper ? max(a, 1) : select(by_temme, a, a + 4));
  const PoissonTerm term(a, {x, like(x, 0)});
  const Value loops = is_regular & ~by_temme & (term.deviance.high < 746);
  const Value sum = select(is_below, rising_series(loops & is_below, a, x),
                           a * legendre_fraction(loops & ~is_below, a, x));
  const Value factor = rarely(by_temme, sum / term.scale, {a, x, term.deviance.high},
                              [](const Values& v) { return temme_tail(v[0], v[1], v[2]); });
  const Value tail = min(times_decay(factor, term.deviance), 1);
  Value value = select(upper ? is_below : ~is_below, 1 - tail, tail);
  if (upper) {
    const Value is_small = is_regular & (a < 1) & (x < 1);
    value = rarely(is_small, value, {is_small, a, x},
                   [](const Values& v) { return upper_for_small(v[0], v[1], v[2]); });
  }
  // At the edges, one of a and x is 0 or infinite, and which is larger decides.
  const Value edge =
      select((a >= 0) & (x >= 0) & ne(a, x), cast(upper ? x < a : x > a, x.dtype()), kNan);
  return select(is_regular, value, edge);
}

}  // namespace

Value define_gammainc(const Value& a, const Value& x) { return incomplete_gamma(a, x, false); }
Value define_gammaincc(const Value& a, const Value& x) { return incomplete_gamma(a, x, true); }

}  // namespace tenfold::math

// Distributions of one number. Those that PyTensor takes from SciPy transform the same underlying
// draws as SciPy does.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "random/distributions.h"

namespace tenfold::random {
namespace {

template <class Draw, class Result, class... Parameters>
Distribution describe(std::string_view name, Result (Draw::*)(Source&, Parameters...) const) {
  const auto draw_run = [](Source& source, const Run& shared) {
    const Run run = shared;
    [&]<size_t... K>(std::index_sequence<K...>) {
      for (int64_t i = 0; i < run.count; ++i) {
        static_cast<Result*>(run.draws)[i] = Draw()(source, *run.parameter<Parameters>(K, i)...);
      }
    }(std::index_sequence_for<Parameters...>());
  };
  return {name, {{dtype_of<Parameters>()}...}, {dtype_of<Result>()}, draw_run};
}

/// From a lambda that takes a source and the parameters, and gives one draw.
template <class Draw>
Distribution define(std::string_view name, Draw) {
  return describe(name, &Draw::operator());
}

/// As `define`, where the last parameter is a scale.
template <class Draw>
Distribution scaled(std::string_view name, Draw draw) {
  Distribution distribution = define(name, draw);
  distribution.placement.scale = distribution.parameters.size() - 1;
  return distribution;
}

/// As `scaled`, where the parameter before the scale is a location.
template <class Draw>
Distribution located(std::string_view name, Draw draw) {
  Distribution distribution = scaled(name, draw);
  distribution.placement.location = distribution.parameters.size() - 2;
  return distribution;
}

/// As `located`, for a draw that ends in `placed`.
template <class Draw>
Distribution located_as_scipy(std::string_view name, Draw draw) {
  Distribution distribution = located(name, draw);
  distribution.follows_scipy = true;
  return distribution;
}

/// As in NumPy, NaN passes and a negative zero does not.
double not_negative(double x, const char* why = kNegativeScale) {
  refuse_if(std::signbit(x) && !std::isnan(x), why);
  return x;
}

double positive(double x, const char* why) {
  refuse_if(x <= 0, why);
  return x;
}

double probability(double p) {
  refuse_if(!(p >= 0 && p <= 1), "p < 0, p > 1 or p is NaN");
  return p;
}

/// SciPy's test, which NaN fails.
void require_domain(bool holds) { refuse_if(!holds, kOutsideDomain); }

double placed(double standard, double loc, double scale) {
  require_domain(scale >= 0);
  return standard * scale + loc;
}

/// The largest rate whose draws fit an int64.
constexpr double kLargestRate = 9.223372006484771e18;

int64_t binomial(Source& s, int64_t n, double p) {
  refuse_if(n < 0, "n < 0");
  return random_binomial(s, probability(p), n, s.binomial_memo());
}

/// What NumPy's binomial does for one trial.
int64_t bernoulli(Source& s, double p) {
  if (probability(p) == 0) return 0;
  const bool is_likely = p > 0.5;
  return (s.uniform() > std::max(p, 1 - p)) != is_likely;
}

double gamma(Source& s, double shape) { return s.gamma(not_negative(shape, "shape < 0")); }

double beta(Source& s, double a, double b) {
  if (std::max(positive(a, "a <= 0"), positive(b, "b <= 0")) <= 1) return random_beta(s, a, b);
  const double first = gamma(s, a);
  return first / (first + gamma(s, b));
}

double student_t(Source& s, double df) {
  const double numerator = s.normal();
  return std::sqrt(df / 2) * numerator / std::sqrt(gamma(s, df / 2));
}

/// tan(pi (u - 1/2)), from the nearer end, so that both tails keep their digits.
double cauchy_quantile(double u) {
  const double t = 1 / std::tan(std::numbers::pi * std::min(u, 1 - u));
  return std::copysign(t, u - 0.5);
}

}  // namespace

std::vector<Distribution> scalar_distributions() {
  return {
      define("uniform",
             [](Source& s, double low, double high) {
               refuse_if(!std::isfinite(high - low), "high - low range exceeds valid bounds");
               return low + not_negative(high - low, "high - low < 0") * s.uniform();
             }),
      located("normal", [](Source& s, double loc,
                           double scale) { return loc + not_negative(scale) * s.normal(); }),
      define("lognormal",
             [](Source& s, double mean, double sigma) {
               return std::exp(mean + not_negative(sigma, "sigma < 0") * s.normal());
             }),
      scaled("exponential",
             [](Source& s, double scale) { return not_negative(scale) * s.exponential(); }),
      define("weibull",
             [](Source& s, double a) {
               return not_negative(a, "a < 0") == 0 ? 0 : std::pow(s.exponential(), 1 / a);
             }),
      scaled("gamma", [](Source& s, double shape,
                         double scale) { return not_negative(scale) * gamma(s, shape); }),
      define("invgamma",
             [](Source& s, double shape, double scale) {
               return 1 / (not_negative(1 / scale) * gamma(s, shape));
             }),
      define("beta", [](Source& s, double a, double b) { return beta(s, a, b); }),
      define("triangular",
             [](Source& s, double left, double mode, double right) {
               refuse_if(left > mode, "left > mode");
               refuse_if(mode > right, "mode > right");
               refuse_if(left == right, "left == right");
               return random_triangular(s, left, mode, right);
             }),
      located("logistic",
              [](Source& s, double loc, double scale) {
                return random_logistic(s, loc, not_negative(scale));
              }),
      located("laplace", [](Source& s, double loc,
                            double scale) { return random_laplace(s, loc, not_negative(scale)); }),
      define("vonmises",
             [](Source& s, double mu, double kappa) {
               return s.von_mises(mu, not_negative(kappa, "kappa < 0"));
             }),
      define("wald",
             [](Source& s, double mean, double scale) {
               return random_wald(s, positive(mean, "mean <= 0"), positive(scale, "scale <= 0"));
             }),

      located_as_scipy("halfnormal",
                       [](Source& s, double loc, double scale) {
                         return placed(std::abs(s.normal()), loc, scale);
                       }),
      located_as_scipy("t",
                       [](Source& s, double df, double loc, double scale) {
                         require_domain(df > 0);
                         return placed(student_t(s, df), loc, scale);
                       }),
      located_as_scipy("cauchy",
                       [](Source& s, double loc, double scale) {
                         return placed(cauchy_quantile(s.uniform()), loc, scale);
                       }),
      located_as_scipy("halfcauchy",
                       [](Source& s, double loc, double scale) {
                         return placed(std::tan(std::numbers::pi / 2 * s.uniform()), loc, scale);
                       }),
      located_as_scipy("gumbel",
                       [](Source& s, double loc, double scale) {
                         return placed(-std::log(-std::log(s.uniform())), loc, scale);
                       }),
      define("pareto",
             [](Source& s, double b, double scale) {
               require_domain(b > 0);
               return placed(std::pow(1 - s.uniform(), -1 / b), 0, scale);
             }),
      located_as_scipy("truncexpon",
                       [](Source& s, double b, double loc, double scale) {
                         require_domain(b > 0);
                         return placed(-std::log1p(s.uniform() * std::expm1(-b)), loc, scale);
                       }),
      define("gengamma",
             [](Source& s, double alpha, double p, double scale) {
               require_domain(alpha / p > 0 && p != 0);
               return placed(std::pow(gamma(s, alpha / p), 1 / p), 0, scale);
             }),

      define("integers",
             [](Source& s, int64_t low, int64_t high) {
               refuse_if(low >= high, "low >= high");
               const auto first = static_cast<uint64_t>(low), end = static_cast<uint64_t>(high);
               return static_cast<int64_t>(
                   random_bounded_uint64(s, first, end - first - 1, 0, false));
             }),
      define("bernoulli", [](Source& s, double p) { return bernoulli(s, p); }),
      define("binomial", [](Source& s, int64_t n, double p) { return binomial(s, n, p); }),
      define("beta_binomial", [](Source& s, int64_t n, double a,
                                 double b) { return binomial(s, n, beta(s, a, b)); }),
      define("poisson",
             [](Source& s, double rate) {
               refuse_if(!(rate >= 0), "lam < 0 or lam is NaN");
               refuse_if(rate > kLargestRate, "lam value too large");
               return s.poisson(rate);
             }),
      define("negative_binomial",
             [](Source& s, double n, double p) {
               require_domain(n > 0 && p > 0 && p <= 1);
               refuse_if(!((1 - p) / p * (n + 10 * std::sqrt(n)) <= kLargestRate),
                         "n too large or p too small");
               return s.poisson((1 - p) / p * gamma(s, n));
             }),
      define("geometric",
             [](Source& s, double p) {
               refuse_if(!(p > 0 && p <= 1), "p <= 0, p > 1 or p contains NaNs");
               return random_geometric(s, p);
             }),
      define("hypergeometric",
             [](Source& s, int64_t good, int64_t bad, int64_t sample) {
               refuse_if(std::min({good, bad, sample}) < 0, "ngood < 0, nbad < 0 or nsample < 0");
               refuse_if(std::max(good, bad) >= 1'000'000'000,
                         "both ngood and nbad must be less than 1000000000");
               refuse_if(good + bad < sample, "ngood + nbad < nsample");
               return random_hypergeometric(s, good, bad, sample);
             }),
  };
}

}  // namespace tenfold::random

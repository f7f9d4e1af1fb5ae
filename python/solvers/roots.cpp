#include <algorithm>
#include <boost/math/tools/toms748_solve.hpp>
#include <climits>
#include <exception>
#include <optional>
#include <utility>

#include "solvers/solvers.h"

namespace tenfold::solvers {
namespace {

/// Steps are rounded as the function sees them, so that they can come to rest.
double rounded(const Problem& problem, double x) {
  return problem.is_single ? static_cast<float>(x) : x;
}

Answer follow_tangents(const Problem& problem, bool uses_curvature) {
  double x = problem.points[0];
  for (int64_t i = 0; i < problem.max_steps; ++i) {
    const auto [value, slope, curvature] = problem.evaluate(x);
    if (value == 0 || slope == 0) return {x, value == 0};
    double step = value / slope;
    const double bend = step * curvature / slope / 2;
    if (uses_curvature && std::abs(bend) < 1) step /= 1 - bend;
    const double before = std::exchange(x, rounded(problem, x - step));
    if (std::abs(x - before) <= problem.xtol) return {x, true};
  }
  return {x, false};
}

/// Stops a library's solver at a failure, by telling it that it has found a root.
class Watched {
 public:
  explicit Watched(const Problem& problem) : problem_(problem) {}

  double operator()(double x) noexcept {
    if (thrown_ || failed_at_) return 0;
    try {
      const double value = problem_.value(x);
      if (!std::isnan(value)) return value;
      failed_at_ = x;
    } catch (...) {
      thrown_ = std::current_exception();
    }
    return 0;
  }

  Answer unless_failed(Answer answer) const {
    if (thrown_) std::rethrow_exception(thrown_);
    return failed_at_ ? Answer{*failed_at_, false} : answer;
  }

 private:
  const Problem& problem_;
  std::optional<double> failed_at_;
  std::exception_ptr thrown_;
};

}  // namespace

Answer newton(const Problem& problem) { return follow_tangents(problem, false); }
Answer halley(const Problem& problem) { return follow_tangents(problem, true); }

Answer secant(const Problem& problem) {
  double old = problem.points[0], x = old * (1 + 1e-4);
  x = rounded(problem, x + (x >= 0 ? 1e-4 : -1e-4));
  double old_value = problem.value(old), value = problem.value(x);
  if (std::abs(value) < std::abs(old_value)) std::swap(old, x), std::swap(old_value, value);
  for (int64_t i = 0; i < problem.max_steps; ++i) {
    if (value == old_value) return {(x + old) / 2, false};
    // The ratio is of the smaller value to the larger, so that it cannot overflow.
    const bool grew = std::abs(value) > std::abs(old_value);
    const double ratio = grew ? old_value / value : value / old_value;
    const double crossing = (grew ? old - ratio * x : x - ratio * old) / (1 - ratio);
    old = std::exchange(x, rounded(problem, crossing));
    if (std::abs(x - old) <= problem.xtol) return {x, true};
    old_value = std::exchange(value, problem.value(x));
  }
  return {x, false};
}

Answer toms748(const Problem& problem) {
  if (problem.points.size() < 2) return {};
  const double low = problem.points[0], high = problem.points[1];
  if (!(low < high) || std::isinf(low) || std::isinf(high)) return {};
  Watched function(problem);
  const double at_low = function(low), at_high = function(high);
  if (at_low == 0 || at_high == 0) return function.unless_failed({at_low == 0 ? low : high, true});
  if ((at_low < 0) == (at_high < 0) || std::isinf(at_low) || std::isinf(at_high)) return {};

  const auto is_narrow = [&](double a, double b) {
    return b - a <= problem.xtol + problem.rtol * std::abs(b);
  };
  // Boost counts evaluations, of which each of SciPy's steps has two or more.
  auto evaluations = 2 * static_cast<uintmax_t>(problem.max_steps);
  const auto [a, b] = boost::math::tools::toms748_solve(std::ref(function), low, high, at_low,
                                                        at_high, is_narrow, evaluations);
  return function.unless_failed({(a + b) / 2, is_narrow(a, b)});
}

Answer bracketed_root(const Problem& problem, void* method) {
  struct Report {
    int evaluations, steps, error;
    double root;
  };
  using Callback = double (*)(double, void*);
  using Method = double (*)(Callback, double, double, void*, double, double, int, Report*);
  constexpr int kSameSigns = -1;

  if (problem.points.size() < 2) return {};
  Watched function(problem);
  Report report{};
  const double root = reinterpret_cast<Method>(method)(
      [](double x, void* watched) { return (*static_cast<Watched*>(watched))(x); },
      problem.points[0], problem.points[1], &function, problem.xtol, problem.rtol,
      static_cast<int>(std::min<int64_t>(problem.max_steps, INT_MAX)), &report);
  return function.unless_failed({report.error == kSameSigns ? NAN : root, report.error == 0});
}

}  // namespace tenfold::solvers

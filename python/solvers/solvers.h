// Roots and minima of a function of one number, with the steps, tests and failures of SciPy's
// `root_scalar` and `minimize_scalar`.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <span>

namespace tenfold::solvers {

struct Problem {
  double value(double x) const { return evaluate(x)[0]; }

  /// The value, then as many derivatives as the method needs.
  std::function<std::array<double, 3>(double)> evaluate;
  /// The starting point, a bracket or bounds.
  std::span<const double> points;
  /// Whether the function sees its argument as a float32.
  bool is_single = false;
  double xtol = 0;
  double rtol = 0;
  int64_t max_steps = 0;
};

struct Answer {
  double x = NAN;
  bool succeeded = false;
};

Answer newton(const Problem& problem);
Answer halley(const Problem& problem);
Answer secant(const Problem& problem);
Answer toms748(const Problem& problem);
/// `method` is one of the functions of `scipy.optimize.cython_optimize`.
Answer bracketed_root(const Problem& problem, void* method);

Answer brent_minimum(const Problem& problem);
Answer golden_minimum(const Problem& problem);
Answer bounded_minimum(const Problem& problem);

}  // namespace tenfold::solvers

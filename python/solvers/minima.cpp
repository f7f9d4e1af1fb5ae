// Golden sections, and Brent's mixture of them with parabolas. The constants are rounded as SciPy's
// are, so that both visit the same points and end in the same valley.
#include <algorithm>
#include <utility>

#include "solvers/solvers.h"

namespace tenfold::solvers {
namespace {

struct Sample {
  double x = NAN;
  double y = NAN;
};

Sample sample(const Problem& problem, double x) { return {x, problem.value(x)}; }

/// The vertex of the parabola through three samples lies `numerator / denominator` from the first.
struct Vertex {
  Vertex(Sample from, Sample second, Sample third) {
    const double r = (from.x - second.x) * (from.y - third.y);
    const double q = (from.x - third.x) * (from.y - second.y);
    numerator = ((from.x - third.x) * q - (from.x - second.x) * r) * (q > r ? -1 : 1);
    denominator = 2 * std::abs(q - r);
  }
  double numerator, denominator;
};

/// Three samples in order, in either direction.
struct Bracket {
  bool holds_minimum() const {
    const bool dips = b.y <= a.y && b.y <= c.y && (b.y < a.y || b.y < c.y);
    return dips && std::isfinite(c.x - a.x) &&
           ((a.x < b.x && b.x < c.x) || (c.x < b.x && b.x < a.x));
  }
  /// The answer where it holds none.
  Answer lowest() const {
    const auto is_nan = [](Sample s) { return std::isnan(s.x) || std::isnan(s.y); };
    if (is_nan(a) || is_nan(b) || is_nan(c)) return {};
    return {std::ranges::min({a, b, c}, {}, &Sample::y).x, false};
  }
  Sample a, b, c;
};

/// Walks downhill in growing steps until the function rises.
Bracket walk_downhill(const Problem& problem, Sample a, Sample b) {
  const auto beyond = [&](Sample from, Sample to) {
    return sample(problem, to.x + 1.618034 * (to.x - from.x));
  };
  if (a.y < b.y) std::swap(a, b);
  Sample c = beyond(a, b);
  for (int steps = 0; c.y < b.y; ++steps) {
    if (steps > 1000) return {};
    const double r = (b.x - a.x) * (b.y - c.y), q = (b.x - c.x) * (b.y - a.y);
    const double curvature = std::abs(q - r) < 1e-21 ? 1e-21 : q - r;
    const double vertex = b.x - ((b.x - c.x) * q - (b.x - a.x) * r) / (2 * curvature);
    const double farthest = b.x + 110 * (c.x - b.x);
    const auto is_between = [&](double p, double s) { return (vertex - p) * (s - vertex) > 0; };
    Sample next;
    if (is_between(b.x, c.x)) {
      const Sample inner = sample(problem, vertex);
      if (inner.y < c.y) return {b, inner, c};
      if (inner.y > b.y) return {a, b, inner};
    } else if ((vertex - farthest) * (farthest - c.x) >= 0) {
      next = sample(problem, farthest);
    } else if (is_between(c.x, farthest)) {
      next = sample(problem, vertex);
      if (next.y < c.y) b = std::exchange(c, std::exchange(next, {}));
    }
    if (std::isnan(next.x)) next = beyond(b, c);
    a = std::exchange(b, std::exchange(c, next));
  }
  return {a, b, c};
}

Bracket find_bracket(const Problem& problem) {
  const auto at = [&](double x) { return sample(problem, x); };
  const std::span<const double> x = problem.points;
  if (x.size() == 2) return walk_downhill(problem, at(x[0]), at(x[1]));
  if (x.size() != 3) return {};
  const Bracket given{at(std::min(x[0], x[2])), at(x[1]), at(std::max(x[0], x[2]))};
  return given.holds_minimum() && given.b.y < std::min(given.a.y, given.c.y) ? given : Bracket{};
}

/// Brent's search of an interval. It tells places apart to `relative * |x| + absolute`.
class Search {
 public:
  Search(double low, double high, Sample start, double section, double relative, double absolute)
      : best(start),
        second_(start),
        third_(start),
        low_(low),
        high_(high),
        section_(section),
        relative_(relative),
        absolute_(absolute) {}

  bool is_done() const {
    return !(std::abs(best.x - middle()) > 2 * tolerance() - (high_ - low_) / 2);
  }

  /// Returns the new sample.
  Sample advance(const Problem& problem) {
    choose_step();
    const double length = std::max(std::abs(step_), tolerance());
    const Sample tried = sample(problem, best.x + (step_ >= 0 ? length : -length));
    const bool is_above = tried.x >= best.x;
    if (tried.y <= best.y) {
      (is_above ? low_ : high_) = best.x;
      third_ = std::exchange(second_, std::exchange(best, tried));
      return tried;
    }
    (is_above ? high_ : low_) = tried.x;
    if (tried.y <= second_.y || second_.x == best.x) {
      third_ = std::exchange(second_, tried);
    } else if (tried.y <= third_.y || third_.x == best.x || third_.x == second_.x) {
      third_ = tried;
    }
    return tried;
  }

  Sample best;

 private:
  double middle() const { return (low_ + high_) / 2; }
  double tolerance() const { return relative_ * std::abs(best.x) + absolute_; }

  /// To the vertex of a parabola, if that is inside and the steps are shrinking.
  void choose_step() {
    const auto [p, q] = Vertex(best, second_, third_);
    if (std::abs(earlier_step_) > tolerance() && std::abs(p) < std::abs(q * earlier_step_ / 2) &&
        p > q * (low_ - best.x) && p < q * (high_ - best.x)) {
      earlier_step_ = std::exchange(step_, p / q);
      const double x = best.x + step_;
      if (std::min(x - low_, high_ - x) < 2 * tolerance()) {
        step_ = middle() >= best.x ? tolerance() : -tolerance();
      }
      return;
    }
    earlier_step_ = (best.x >= middle() ? low_ : high_) - best.x;
    step_ = section_ * earlier_step_;
  }

  Sample second_, third_;
  double low_, high_;
  double section_, relative_, absolute_;
  double step_ = 0, earlier_step_ = 0;
};

/// Success also needs the last sample to be a number.
Answer finish(const Problem& problem, Search search, int64_t steps_taken) {
  Sample last = search.best;
  for (; steps_taken < problem.max_steps && !search.is_done(); ++steps_taken) {
    last = search.advance(problem);
  }
  return {search.best.x,
          steps_taken < problem.max_steps && !std::isnan(search.best.y) && !std::isnan(last.y)};
}

}  // namespace

Answer brent_minimum(const Problem& problem) {
  const Bracket found = find_bracket(problem);
  if (!found.holds_minimum()) return found.lowest();
  const auto [low, high] = std::minmax(found.a.x, found.c.x);
  return finish(problem, {low, high, found.b, 0.3819660, problem.xtol, 1e-11}, 0);
}

Answer bounded_minimum(const Problem& problem) {
  if (problem.points.size() != 2) return {};
  const double low = problem.points[0], high = problem.points[1];
  if (!(low <= high) || std::isinf(low) || std::isinf(high)) return {};
  const double section = (3 - std::sqrt(5.0)) / 2;
  const Sample start = sample(problem, low + section * (high - low));
  return finish(problem, {low, high, start, section, std::sqrt(2.2e-16), problem.xtol / 3}, 1);
}

Answer golden_minimum(const Problem& problem) {
  const Bracket found = find_bracket(problem);
  if (!found.holds_minimum()) return found.lowest();
  constexpr double kLonger = 0.61803399, kShorter = 1 - kLonger;
  double start = found.a.x, end = found.c.x;
  const double x = found.b.x;
  Sample first = found.b, second = found.b;
  if (std::abs(end - x) > std::abs(x - start)) {
    second = sample(problem, x + kShorter * (end - x));
  } else {
    first = sample(problem, x - kShorter * (x - start));
  }
  int64_t steps = 0;
  for (; steps < problem.max_steps; ++steps) {
    if (std::abs(end - start) <= problem.xtol * (std::abs(first.x) + std::abs(second.x))) break;
    if (second.y < first.y) {
      start = std::exchange(first, second).x;
      second = sample(problem, kLonger * first.x + kShorter * end);
    } else {
      end = std::exchange(second, first).x;
      first = sample(problem, kLonger * second.x + kShorter * start);
    }
  }
  const Sample best = first.y < second.y ? first : second;
  return {best.x, steps < problem.max_steps && !std::isnan(best.y)};
}

}  // namespace tenfold::solvers

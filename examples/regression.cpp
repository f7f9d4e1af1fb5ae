// A linear regression fitted by gradient descent. The weights are shared values, which each call
// updates, and a step allocates nothing.
#include <tenfold/tenfold.h>

#include <cmath>
#include <cstdio>
#include <vector>

namespace tf = tenfold;

int main() {
  constexpr int kRows = 200;
  std::vector<double> features, targets;
  for (int i = 0; i < kRows; ++i) {
    const double a = std::sin(i), b = std::cos(3.0 * i);
    features.insert(features.end(), {a, b});
    targets.push_back(0.5 + 2 * a - 3 * b);
  }

  const auto x = tf::matrix("x"), y = tf::vector("y"), rate = tf::scalar("rate");
  const auto slopes = tf::shared(std::vector{0.0, 0.0}), intercept = tf::shared(0.0);
  const auto loss = mean(square(dot(x, slopes) + intercept - y));
  const auto gradients = grad(loss, {slopes, intercept});
  const auto step = tf::function(
      {x, y, rate}, {loss},
      {{slopes, slopes - rate * gradients[0]}, {intercept, intercept - rate * gradients[1]}});

  double error = 1;
  for (int i = 0; i < 1000 && error > 1e-12; ++i) {
    step.call_into({{features, {kRows, 2}}, targets, 0.2}, {error});
  }
  const tf::Array fitted = slopes.get_value();
  std::printf("y = %.3f %+.3f a %+.3f b\n", intercept.get_value().item<double>(),
              fitted.data<double>()[0], fitted.data<double>()[1]);
}

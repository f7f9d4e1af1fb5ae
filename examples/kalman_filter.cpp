// A Kalman filter that tracks a position and a velocity, and the gradient of its log likelihood.
#include <tenfold/tenfold.h>

#include <cmath>
#include <cstdio>
#include <numbers>
#include <vector>

namespace tf = tenfold;

int main() {
  const auto readings = tf::vector("readings"), noise = tf::scalar("noise");
  const auto motion = tf::constant({std::vector{1.0, 1.0, 0.0, 1.0}, {2, 2}});

  const auto update = [&](const tf::Tensor& reading, const tf::Tensor& mean,
                          const tf::Tensor& cov) {
    const auto error = reading - mean[0], variance = cov(0, 0) + noise;
    const auto gain = cov(tf::slice(), 0) / variance;
    return tf::Tensors{
        dot(motion, mean + gain * error),
        dot(dot(motion, cov - outer(gain, cov[0])), motion.T()) + 1e-4 * tf::eye(2),
        -0.5 * (log(2 * std::numbers::pi * variance) + square(error) / variance),
    };
  };
  const auto filtered = tf::scan(
      update, {.sequences = {readings}, .outputs_info = {tf::zeros({2}), 10 * tf::eye(2), {}}});
  const auto log_likelihood = sum(filtered.outputs[2]);
  const auto f = tf::function({readings, noise},
                              {filtered.last[0][1], log_likelihood, grad(log_likelihood, noise)});

  std::vector<double> track(100);
  for (size_t t = 0; t < track.size(); ++t) track[t] = 0.5 * t + std::sin(2.0 * t);
  const auto out = f(track, 0.4);
  std::printf("velocity %.3f, log likelihood %.3f, its slope in the noise %.3f\n",
              out[0].item<double>(), out[1].item<double>(), out[2].item<double>());
}

// One graph on the CPU and on a second back end: mlx (the default), cuda or evaluator.
#include <tenfold/tenfold.h>

#include <cstdio>
#include <map>
#include <string>
#include <vector>

namespace tf = tenfold;

int main(int argc, char** argv) {
  const std::map<std::string, tf::Backend> backends{{"cpu", tf::Backend::Cpu},
                                                    {"mlx", tf::Backend::Mlx},
                                                    {"cuda", tf::Backend::Cuda},
                                                    {"evaluator", tf::Backend::Evaluator}};
  const auto scores = tf::vector("scores", tf::float32);
  const auto loss = -log(softmax(scores))[0];
  const auto slope = grad(loss, scores)[0];

  try {
    for (const char* name : {"cpu", argc > 1 ? argv[1] : "mlx"}) {
      if (!backends.contains(name)) throw std::invalid_argument("unknown back end");
      const auto f = tf::function({scores}, {loss, slope}, {.backend = backends.at(name)});
      const auto out = f(std::vector{1.0F, 2.0F, 3.0F});
      std::printf("%s: %.4f %.4f\n", name, out[0].item<float>(), out[1].item<float>());
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

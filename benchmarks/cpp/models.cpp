// Three of the benchmark's models, written with the C++ API. `python -m benchmarks.cpp` runs this.
//
// Usage: tenfold_models MODEL FOLDER SECONDS. The folder holds the data and a point as raw arrays.
// Prints JSON: the time to the first gradient, the time of a call, and the results.
#include <tenfold/tenfold.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <map>
#include <numbers>

namespace {

using namespace tenfold;
using Clock = std::chrono::steady_clock;
using Data = std::map<std::string, std::vector<double>>;

/// Hands out the parameters in order, and adds up the log density.
class Model {
 public:
  explicit Model(Tensor position) : position_(std::move(position)) {}

  Tensor normal(double sigma, int size = 0) {
    Tensor x = next(size);
    observe_normal(x, 0.0, sigma);
    return x;
  }
  Tensor half_normal(double sigma, int size = 0) {
    Tensor x = positive(size);
    observe_normal(x, 0.0, sigma);
    log_density += std::max(size, 1) * std::numbers::ln2;
    return x;
  }
  Tensor exponential() {
    Tensor x = positive(0);
    log_density -= x;
    return x;
  }
  void observe_normal(const Tensor& y, const Tensor& mean, const Tensor& sigma) {
    const Tensor log_scale = log(sigma) + 0.5 * std::log(2 * std::numbers::pi);
    log_density += sum(-0.5 * square((y - mean) / sigma) - log_scale);
  }

  Tensor log_density = 0.0;

 private:
  /// A size of 0 means a scalar.
  Tensor next(int size) {
    const int first = std::exchange(used_, used_ + std::max(size, 1));
    return size == 0 ? position_[first] : position_[slice(first, used_)];
  }
  Tensor positive(int size) {
    const Tensor logarithm = next(size);
    log_density += sum(logarithm);
    return exp(logarithm);
  }

  Tensor position_;
  int used_ = 0;
};

void poisson(Model& model, const Data& data) {
  const Tensor x = reshape(constant(data.at("x")), {-1, 3}), y = constant(data.at("y"));
  const Tensor intercept = model.normal(2);
  const Tensor rate = exp(intercept + dot(x, model.normal(1, 3)));
  model.log_density += sum(y * log(rate) - rate - gammaln(y + 1));
}

void varying_slopes(Model& model, const Data& data) {
  const Tensor group = cast(constant(data.at("group")), int64);
  const auto effect = [&] {
    const Tensor mean = model.normal(2), scale = model.half_normal(1);
    return (mean + scale * model.normal(1, 85))[group];
  };
  const Tensor intercepts = effect(), slopes = effect(), sigma = model.exponential();
  model.observe_normal(constant(data.at("y")), intercepts + slopes * constant(data.at("x")), sigma);
}

void kalman_filter(Model& model, const Data& data) {
  const Tensor transition = constant({std::array{1.0, 1.0, 0.0, 1.0}, {2, 2}});
  const Tensor drift = diag(square(model.half_normal(0.5, 2))),
               noise = square(model.half_normal(1));
  const auto update = [&](const Tensor& seen, const Tensor& mean, const Tensor& cov) {
    const Tensor error = seen - mean[0], variance = cov(0, 0) + noise;
    const Tensor gain = cov(slice(), 0) / variance;
    return Tensors{dot(transition, mean + gain * error),
                   dot(dot(transition, cov - outer(gain, cov[0])), transition.T()) + drift,
                   0.5 * (log(variance) + square(error) / variance)};
  };
  const ScanOptions options{.sequences = {constant(data.at("y"))},
                            .outputs_info = {zeros({2}), 10 * eye(2), {}}};
  model.log_density -= sum(scan(update, options).outputs[2]);
}

Data read(const std::filesystem::path& folder) {
  Data data;
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    std::vector<double>& values = data[file.path().filename()];
    values.resize(file.file_size() / sizeof(double));
    std::ifstream(file.path(), std::ios::binary)
        .read(reinterpret_cast<char*>(values.data()),
              static_cast<std::streamsize>(file.file_size()));
  }
  return data;
}

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// The fastest of many short batches, since noise only ever adds time.
double best_call_time(const std::function<void()>& call, double seconds) {
  constexpr int kBatch = 200;
  double best = INFINITY;
  for (const auto start = Clock::now(); seconds_since(start) < seconds;) {
    const auto batch_start = Clock::now();
    for (int i = 0; i < kBatch; ++i) call();
    best = std::min(best, seconds_since(batch_start) / kBatch);
  }
  return best;
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)(Model&, const Data&)> models{
      {"poisson", poisson}, {"varying_slopes", varying_slopes}, {"kalman_filter", kalman_filter}};
  if (argc != 4 || !models.contains(argv[1])) {
    std::fputs("usage: tenfold_models MODEL FOLDER SECONDS\n", stderr);
    return 2;
  }
  const Data data = read(argv[2]);
  const std::vector<double>& point = data.at("point");
  std::vector<double> gradient(point.size());
  double value = 0;

  const auto start = Clock::now();
  const Tensor position = vector("position");
  Model model(position);
  models.at(argv[1])(model, data);
  const Function f = function({position}, {model.log_density, grad(model.log_density, position)});
  const auto call = [&] { f.call_into({point}, {value, gradient}); };
  call();
  const double first = seconds_since(start);

  std::printf(R"({"first": %g, "call": %g, "results": [%.17g)", first,
              best_call_time(call, std::stod(argv[3])), value);
  for (const double slope : gradient) std::printf(", %.17g", slope);
  std::puts("]}");
}

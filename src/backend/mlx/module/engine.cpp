// The module's entry point.
#include <cstdlib>
#include <map>
#include <mutex>

#include "backend/mlx/loader.h"
#include "backend/mlx/module/run.h"
#include "graph/primitives.h"
#include "mlx/device.h"
#include "mlx/version.h"
#include "support/text.h"

namespace tenfold::backend::mlx {
namespace {

/// A plan, with all that it keeps in MLX.
struct Loaded {
  explicit Loaded(Plan made) : plan(std::move(made)) {
    for (const ir::Node* node : plan.constants) {
      const Array data = constant_data(*node);
      // A scalar's data is made on demand, so it cannot be borrowed.
      Held& held =
          constants.emplace_back(node->ints().empty() ? Held::of(data.view(), plan.abilities)
                                                      : Held{.array = copied(data.view())});
      if (!node->ints().empty()) scalar_of(held, data.dtype());
    }
  }

  Builder& builder_of_this_thread() {
    const int stream = Streams::of_this_thread().on(Device::Cpu).index;
    const std::lock_guard lock(mutex);
    return builders.try_emplace(stream, plan, constants).first->second;
  }

  Plan plan;
  std::vector<Held> constants;
  std::mutex mutex;
  std::map<int, Builder> builders;
};

class Program : public ir::Routine {
 public:
  explicit Program(Plan plan) : loaded_(new Loaded(std::move(plan))) {}
  ~Program() override {
    // After a fork, a thread that no longer exists may hold the lock of MLX's allocator.
    if (!is_forked()) delete loaded_;
  }

  std::string describe() const override { return to_string(loaded_->plan); }

  void run(std::span<const ArrayView> inputs, ir::Results& results) const override {
    refuse_if_forked();
    run_plan(loaded_->plan, loaded_->constants, loaded_->builder_of_this_thread(), inputs, results);
  }

 private:
  Loaded* loaded_;
};

class LoadedEngine : public Engine {
 public:
  LoadedEngine() {
    const auto [major, minor, patch] = kRelease;
    const std::string built_for = text("{}.{}.{}", major, minor, patch);
    if (built_for != mx::version()) {
      fail(ErrorKind::Unsupported, "MLX {} was asked for, but this process has loaded MLX {}",
           built_for, mx::version());
    }
    // Some GPUs otherwise multiply float32 matrices with 10 bits of precision.
    if (mx::is_available(mx::Device::gpu)) setenv("MLX_ENABLE_TF32", "0", 0);
  }

  Release release() const override { return kRelease; }
  bool has_gpu() const override { return mx::is_available(mx::Device::gpu); }
  bool prefers_gpu() const override { return mx::default_device() == mx::Device::gpu; }

  const std::string& cpu_compiler_fault() const override {
    static const std::string fault = try_cpu_compiler();
    return fault;
  }

  Executable load(Plan plan) const override { return std::make_shared<Program>(std::move(plan)); }

 private:
  static constexpr Release kRelease{MLX_VERSION_MAJOR, MLX_VERSION_MINOR, MLX_VERSION_PATCH};
};

}  // namespace
}  // namespace tenfold::backend::mlx

extern "C" __attribute__((visibility("default"))) const tenfold::backend::mlx::Engine*
tenfold_mlx_engine() {
  static const auto* const engine = new tenfold::backend::mlx::LoadedEngine;
  return engine;
}

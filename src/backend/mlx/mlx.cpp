#include "backend/mlx/mlx.h"

#include "backend/mlx/legalise.h"
#include "backend/mlx/loader.h"
#include "backend/mlx/plan.h"
#include "backend/mlx/precision.h"
#include "backend/mlx/results.h"
#include "support/text.h"

namespace tenfold::backend::mlx {
namespace {

Device choose_device(const std::string& name, const Engine& engine) {
  if (name.empty()) return engine.prefers_gpu() ? Device::Gpu : Device::Cpu;
  if (name == "cpu") return Device::Cpu;
  if (name == "cpu-as-gpu") return Device::CpuAsGpu;
  if (name != "gpu") {
    fail(ErrorKind::Value, R"(the MLX device must be "cpu", "gpu" or "cpu-as-gpu", but got {})",
         in_quotes(name));
  }
  if (!engine.has_gpu()) fail(ErrorKind::Unsupported, "this installation of MLX finds no GPU");
  return Device::Gpu;
}

/// Which streams can run MLX's fused kernels.
Fusion choose_fusion(const Options& options, const Engine& engine, Device device) {
  if (!options.mlx.use_compile) return {};
  const std::string& fault = engine.cpu_compiler_fault();
  if (!fault.empty() && device != Device::Gpu) {
    warn(options, text("MLX cannot compile kernels for the CPU, so this function runs eagerly. "
                       "Install g++, or pass use_compile=False. The cause: {}",
                       fault));
  }
  return {.on_gpu = fault.empty() || device == Device::Gpu, .on_cpu = fault.empty()};
}

}  // namespace

MlxResults::~MlxResults() = default;

Executable compile(const ir::Graph& graph, const Options& options) {
  const Engine& engine = load_engine(options.mlx.installation);
  const Device device = choose_device(options.mlx.device, engine);
  const Abilities abilities = Abilities::of(device, engine.release());
  const ir::Graph legal = legalise(fit_precision(graph, abilities, options), abilities, options);
  return engine.load(make_plan(legal, abilities, choose_fusion(options, engine, device)));
}

}  // namespace tenfold::backend::mlx

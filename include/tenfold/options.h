#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace tenfold {

enum class Backend : uint8_t {
  Cpu,
  Mlx,
  Cuda,
  Evaluator,  ///< Runs the graph as built, one operation at a time. Slow; the oracle for tests.
};

struct CpuOptions {
  /// The widest vectors to use: 128, 256 or 512 bits. 0 takes TENFOLD_VECTOR_BITS, or the host's.
  int vector_bits = 0;
  /// 0 takes TENFOLD_NUM_THREADS, or every core. Results do not depend on it.
  int threads = 0;
};

struct MlxOptions {
  /// Whether segments run through MLX's `compile`, or eagerly.
  bool use_compile = true;
  /// For types that the device refuses: true narrows them, false throws, and unset runs that work
  /// on MLX's CPU stream.
  std::optional<bool> auto_cast_unsupported;
  /// "cpu", "gpu", or "cpu-as-gpu" to try a GPU's limits without one. Empty takes MLX's default.
  std::string device;
  /// The folder that holds MLX's `lib`, such as the `mlx` package of its wheel.
  std::string installation;
};

struct CudaOptions {
  int device = 0;
  /// Gives the same bits on every run, at some cost in speed.
  bool reproducible = false;
};

struct Options {
  Backend backend = Backend::Cpu;
  CpuOptions cpu;
  MlxOptions mlx;
  CudaOptions cuda;
  /// Receives compile-time warnings. If empty, they go to the standard error stream.
  std::function<void(const std::string&)> warn;
};

}  // namespace tenfold

// Finds MLX, and loads the module that was built for its release.
#pragma once

#include <string>

#include "backend/backend.h"
#include "backend/mlx/plan.h"

namespace tenfold::backend::mlx {

/// What a module provides, through `extern "C" const Engine* tenfold_mlx_engine()`.
class Engine {
 public:
  virtual ~Engine() = default;
  /// Of the library that the module is bound to.
  virtual Release release() const = 0;
  virtual bool has_gpu() const = 0;
  /// Whether MLX's default device is a GPU.
  virtual bool prefers_gpu() const = 0;
  /// Why MLX cannot build fused kernels for the CPU, which takes a C++ compiler. Empty if it can.
  virtual const std::string& cpu_compiler_fault() const = 0;
  virtual Executable load(Plan plan) const = 0;
};

/// An empty path takes TENFOLD_MLX_INSTALLATION. A process holds one MLX: the first that loads.
/// Throws, saying what to install, if none does.
const Engine& load_engine(const std::string& installation);

/// Whether this process was forked from one that had loaded MLX, whose threads it therefore lacks.
bool is_forked();
/// Throws where using MLX would hang.
void refuse_if_forked();

}  // namespace tenfold::backend::mlx

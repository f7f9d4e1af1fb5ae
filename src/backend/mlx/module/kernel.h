// Fused kernels, which MLX generates and compiles from a tape of its elementwise primitives.
#pragma once

#include <string>

#include "backend/mlx/module/arrays.h"
#include "backend/mlx/plan.h"

namespace tenfold::backend::mlx {

class Kernel {
 public:
  /// For an instruction of kind `Kernel`. It holds for any shapes of the same ranks.
  Kernel(const Instruction& instruction, const Plan& plan, mx::Stream stream);

  Arrays operator()(Arrays inputs, std::vector<mx::Shape> shapes) const;

 private:
  std::shared_ptr<mx::Primitive> primitive_;
  Arrays trailing_inputs_;
  std::vector<mx::Dtype> output_types_;
};

/// Builds and runs a small kernel on the CPU. Returns why that failed, or nothing.
std::string try_cpu_compiler();

}  // namespace tenfold::backend::mlx

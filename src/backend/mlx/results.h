// How a caller takes results as MLX's own arrays, with no copy.
#pragma once

#include "graph/control.h"

namespace tenfold::backend::mlx {

class MlxResults : public ir::Results {
 public:
  ~MlxResults() override;
  /// A live `mlx::core::array` to assign a result to, or null to have the result written to memory
  /// from `allocate`.
  virtual void* array_for(size_t position) = 0;
};

}  // namespace tenfold::backend::mlx

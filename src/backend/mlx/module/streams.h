// A stream of MLX belongs to the thread that made it, so each calling thread has its own.
#pragma once

#include <exception>
#include <memory>
#include <optional>

#include "backend/mlx/abilities.h"
#include "backend/mlx/module/arrays.h"

namespace tenfold::backend::mlx {

class Streams {
 public:
  static Streams& of_this_thread();

  /// These are not MLX's default streams, on which the user's own work may be waiting.
  mx::Stream on(Device device);

  /// Computes the arrays, and throws what any primitive of ours threw meanwhile.
  void evaluate(Arrays arrays);

  /// Where a primitive leaves its exception, which would end the process on MLX's thread.
  const std::shared_ptr<std::exception_ptr>& fault() const { return fault_; }

 private:
  std::array<std::optional<mx::Stream>, 3> streams_;
  std::shared_ptr<std::exception_ptr> fault_ = std::make_shared<std::exception_ptr>();
};

}  // namespace tenfold::backend::mlx

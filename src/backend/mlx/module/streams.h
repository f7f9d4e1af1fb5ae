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

  /// Says that the next evaluation has a kernel that MLX may have to compile.
  void expect_compiling() { may_compile_ = true; }

  /// Where a primitive leaves its exception, which would end the process on MLX's thread.
  const std::shared_ptr<std::exception_ptr>& fault() const { return fault_; }

 private:
  std::array<std::optional<mx::Stream>, 3> streams_;
  bool may_compile_ = false;
  int evaluations_asleep_ = 0;
  std::shared_ptr<std::exception_ptr> fault_ = std::make_shared<std::exception_ptr>();
};

}  // namespace tenfold::backend::mlx

// Hands single nodes to the CPU back end and the host libraries.
#pragma once

#include <map>
#include <string>

#include "backend/backend.h"

namespace tenfold::backend {

/// Native code that calls back into no host language. So it can run as a primitive on MLX's CPU
/// stream, in turn with MLX's own, and the caller need not stop and wait for it.
class Offloaded : public ir::Routine {
 public:
  Offloaded(std::string name, Executable code) : name_(std::move(name)), code_(std::move(code)) {}
  std::string describe() const override;
  void run(std::span<const ArrayView> inputs, ir::Results& results) const override;

 private:
  std::string name_;
  Executable code_;
};

class Offloader {
 public:
  explicit Offloader(Options options);

  /// The call that does the work of `x`: a tuple for a tuple, or else its result.
  ir::Value operator()(const ir::Value& x);

 private:
  ir::Value compiled(const ir::Value& x);

  Options options_;
  /// By the text of their graphs, so that a function used many times compiles once.
  std::map<std::string, Executable> kernels_;
};

}  // namespace tenfold::backend

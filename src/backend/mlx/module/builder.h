// Adds a plan's instructions to MLX's graph. Nothing here computes or waits.
#pragma once

#include <functional>
#include <unordered_map>

#include "backend/mlx/module/frame.h"
#include "backend/mlx/module/kernel.h"
#include "backend/mlx/module/streams.h"

namespace tenfold::backend::mlx {

/// For one thread, since kernels and traces name their streams.
class Builder {
 public:
  Builder(const Plan& plan, std::vector<Held>& constants);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  ~Builder();

  void add(const Instruction& instruction, Frame& frame);
  void add(const Segment& segment, Frame& frame);

  /// The stream for moving values of this type about.
  mx::Stream stream_for(DType dtype) const;
  Streams& streams() const { return streams_; }

 private:
  struct Trace;

  const Trace& trace_of(const Segment& segment);
  Arrays results_of(const Instruction& instruction, Frame& frame);
  mx::array view(const Instruction& instruction, Frame& frame, mx::Stream stream) const;

  const Plan& plan_;
  std::vector<Held>& constants_;
  Streams& streams_;
  mx::Stream device_, cpu_;
  std::unordered_map<const Instruction*, Kernel> kernels_;
  std::unordered_map<const Segment*, std::unique_ptr<Trace>> traces_;
};

}  // namespace tenfold::backend::mlx

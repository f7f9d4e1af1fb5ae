// What compiled code does, step by step, for showing to users.
#pragma once

#include <optional>
#include <span>

#include "loops/outline.h"
#include "tenfold/array.h"

namespace tenfold::backend {

struct Report {
  /// Such as "CPU with 512-bit vectors".
  std::string device;
  int64_t workspace_bytes = 0;
  std::vector<loops::Stage> stages;
  /// For each stage, if it was timed.
  std::vector<double> seconds;
};

/// An executable that has stages to show derives from this too.
class Explainable {
 public:
  using Inputs = std::optional<std::span<const ArrayView>>;

  virtual ~Explainable() = default;
  /// Given dense inputs, it runs on them several times, and times each stage.
  virtual std::optional<Report> explain(const Inputs& inputs) const = 0;
};

inline std::optional<Report> report_of(const ir::Routine& code, const Explainable::Inputs& inputs) {
  const auto* explainable = dynamic_cast<const Explainable*>(&code);
  return explainable ? explainable->explain(inputs) : std::nullopt;
}

}  // namespace tenfold::backend

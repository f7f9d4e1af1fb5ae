// The workspace plan: temporaries that are never alive together share memory.
#pragma once

#include <vector>

#include "loops/program.h"

namespace tenfold::loops {

struct MemoryPlan {
  static constexpr int64_t kAbsent = -1;

  /// For each temporary of known size, its offset in the workspace, in bytes.
  std::vector<int64_t> offsets;
  size_t workspace_bytes = 0;
  /// For each temporary of unknown size, the slot that holds it. A slot grows as needed.
  std::vector<int64_t> slots;
  size_t slot_count = 0;
};

/// Objects, unused buffers and those marked in `in_registers` get no memory.
MemoryPlan plan_memory(const Program& program, const std::vector<bool>& in_registers);

}  // namespace tenfold::loops

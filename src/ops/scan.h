// PyTensor's Scan, whose outputs live in buffers of rows, as a loop with plain carries.
#pragma once

#include <functional>

#include "ops/extents.h"

namespace tenfold::ops {

struct Scan {
  /// Step t reads and writes the rows at t plus each tap, counting from the lowest that is read.
  /// These are PyTensor's mit-mots, which gradients use.
  struct Rewritten {
    Value buffer;
    Axes read_taps, written_taps;
  };
  /// Each step reads rows that are a negative tap back, and adds one. The buffer starts with the
  /// rows before the first step. Its length says how many of the last rows to return.
  struct Recurrent {
    Value buffer;
    Axes taps;
  };

  /// A rank-0 integer.
  Value steps;
  Values sequences;
  std::vector<Rewritten> rewritten;
  std::vector<Recurrent> recurrent;
  /// For each output that no step reads, how many of the last rows to return.
  Values mapped_lengths;
  /// The initial values of states of which only the last is returned. They may change shape.
  Values untraced;
  bool may_stop = false;
};

/// From a row of each sequence, the rows at each tap and the untraced states, to the rows written,
/// the recurrent rows, the mapped rows, the untraced states, and whether to stop if it may. It
/// is called a second time unless the untraced states evidently keep their shapes.
using ScanBody = std::function<Values(const Values&)>;

/// Returns the rewritten buffers, the recurrent and the mapped rows, and the untraced states.
Values scan(const Scan& scan, const ScanBody& body);

}  // namespace tenfold::ops

// Which axes of a tensor are loops, and which are unrolled.
//
// A short axis beside a long one (three mixture components for each of many rows) is unrolled. The
// tensor is then a few vectors over the long axis, a reduction over the short axis is elementwise
// work, and all of it fuses with the tensors that have the long axis alone.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "graph/primitives.h"
#include "graph/scopes.h"

namespace tenfold::loops {

/// Roughly the instructions for one element.
int cost_of(const ir::Node& node);

class Unrolling {
 public:
  /// `repeats` says that the scope is inside a loop, where more code is worth having.
  Unrolling(const ir::Scope& scope, bool repeats);

  /// In rising order.
  ir::Axes loop_axes(const ir::Shape& shape) const;
  /// The extents of the loop axes. Work on equal domains can share a kernel.
  ir::Shape domain(const ir::Shape& shape) const;
  /// The order of axes in memory that makes the loop axes contiguous. Empty for row-major.
  ir::Axes memory_order(const ir::Shape& shape) const;

 private:
  /// Of all tensors whose extents are alike but for their order.
  struct Facts {
    int64_t cost = 0;
    /// One of them must lie in row-major order, so unrolling means strided access.
    bool is_pinned = false;
  };

  std::map<std::vector<int64_t>, Facts> facts_;
  int64_t tiny_size_;
};

}  // namespace tenfold::loops

// Adds what the taken side of a branch contributes to the cotangents of outer values.
#pragma once

#include <array>

#include "graph/node.h"

namespace tenfold::autodiff {

/// Each part is null where it is zero.
struct BranchTerm {
  ir::Type type;
  ir::Value total;
  std::array<ir::Value, 2> sides;
};

/// The new totals. A side that touches a few elements hands out only those, so that a branch in a
/// loop does not cost a whole array at each step.
ir::Values add_taken_side(const ir::Value& condition, const std::vector<BranchTerm>& terms);

}  // namespace tenfold::autodiff

// Differentiation copies a loop to give it more to carry or to save. Since graphs are immutable,
// the original stays, and a function of both a value and its derivative would run the steps twice.
#pragma once

#include "graph/node.h"

namespace tenfold::autodiff {

/// Joins the copies of each loop that run in the same place into one.
ir::Values merge_loops(ir::Values results);

}  // namespace tenfold::autodiff

// Replaces formulas that overflow or cancel, such as log(1 + exp(x)), with ones that do not. Graphs
// from PyTensor have been through its own rewrites of this kind, and skip these.
#pragma once

#include "graph/node.h"

namespace tenfold::rewriting {

/// A second pass changes nothing, so a value and its gradient, which is taken from the stabilised
/// value, end up sharing their work.
ir::Values stabilize(const ir::Values& results);

/// `log(exp(a) + exp(b))`, smooth where the two are equal.
ir::Value log_add_exp(const ir::Value& a, const ir::Value& b);

}  // namespace tenfold::rewriting

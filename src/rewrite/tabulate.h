// Computes a costly function once for each value that its argument can take.
//
// Counts take a few values in many rows, and so does a parameter that is picked by group. So
// `lgamma(counts + alpha)` and `log(scale[group])` become look-ups in short tables.
#pragma once

#include "graph/node.h"

namespace tenfold::rewriting {

ir::Values tabulate(const ir::Values& results);

}  // namespace tenfold::rewriting

// Work on constants is done once, here. Fixed data comes in as constants, so this is also the
// `prepare` part of a function: hoisted values, and the bounds checks of fixed indices.
#pragma once

#include <functional>
#include <vector>

#include "graph/node.h"
#include "tenfold/array.h"

namespace tenfold::rewriting {

/// Computes values that depend on no parameter. `work` is roughly the instructions needed.
using Folder = std::function<std::vector<Array>(const ir::Values& values, double work)>;

/// What fails is left in the graph, to fail if it runs.
ir::Values fold_constants(const ir::Values& results, const Folder& folder);

}  // namespace tenfold::rewriting

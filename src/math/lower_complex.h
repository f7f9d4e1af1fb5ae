// Rewrites a graph so that it has no complex value, and no back end needs to know of them.
//
// Arithmetic is done on pairs of real tensors, which fuse like any others. Wherever a value is
// stored (parameters, results, constants, calls, loops and branches) it is packed, as
// complex_storage.h describes.
#pragma once

#include <functional>
#include <optional>

#include "math/complex_storage.h"

namespace tenfold::math {

struct RealGraph {
  ir::Graph graph;
  /// Give these to `relabelled` with the compiled graph, to get the original's signature back.
  ComplexPositions positions;
};

/// Nothing, after one traversal, for a graph that has no complex value. Library operations on
/// complex values become calls, through `as_call`.
std::optional<RealGraph> lower_complex(const ir::Graph& graph,
                                       const std::function<ir::Value(const ir::Node&)>& as_call);

}  // namespace tenfold::math

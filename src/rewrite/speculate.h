// Keeps checks from splitting loops.
//
// PyMC wraps a term as `switch(all(condition), term, -inf)`, and its gradient carries the same
// switch. Taken literally, that needs one pass over the data for the condition and another for the
// rest. Assuming that the condition holds, and testing that at the end, needs one.
#pragma once

#include <optional>

#include "graph/node.h"

namespace tenfold::rewriting {

/// Whether the graph has no effects, so that a failed attempt leaves no trace.
bool may_run_twice(const ir::Graph& graph);

/// A graph that gives the same results or throws, if that is likely to be faster. On any error, the
/// caller runs the original.
std::optional<ir::Graph> speculate(const ir::Graph& graph);

}  // namespace tenfold::rewriting

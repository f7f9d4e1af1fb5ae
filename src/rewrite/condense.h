// Replaces many rows of fixed data by a few that give the same sums.
//
// A normal regression's density and gradient use its data only through sums of products of two
// columns. If the columns, and one of ones, are `Q R`, then the few rows of R have the same such
// sums. So a call costs the square of the number of columns, however many rows there were. Where
// coefficients are picked by fixed indices, as in a hierarchical model, each group has its own R.
//
// R is exact for data that differs from the given data by rounding. The condensed graph
// carries a bound on the error that follows from this, and checks each total against its bound.
#pragma once

#include <optional>

#include "graph/node.h"

namespace tenfold::rewriting {

/// A graph that gives the same results or throws, as in `speculate`, if any rows can be condensed.
std::optional<ir::Graph> condense_rows(const ir::Graph& graph);

}  // namespace tenfold::rewriting

// The rewrites that every back end gets, in order.
#pragma once

#include "rewrite/algebra.h"
#include "rewrite/fold.h"

namespace tenfold::rewriting {

ir::Graph optimise(const ir::Graph& graph, const Folder& folder, Cost cost);

}  // namespace tenfold::rewriting

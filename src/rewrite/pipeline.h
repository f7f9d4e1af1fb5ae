// The rewrites that every back end gets, in order.
#pragma once

#include "rewrite/fold.h"

namespace tenfold::rewriting {

ir::Graph optimise(const ir::Graph& graph, const Folder& folder);

}  // namespace tenfold::rewriting

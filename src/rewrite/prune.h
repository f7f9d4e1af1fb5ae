#pragma once

#include "graph/node.h"

namespace tenfold::rewriting {

/// Dead code elimination inside tuples: drops the carries, stacks and sequences of loops, and the
/// values of branches, that nothing uses. Other dead nodes are simply never reached.
ir::Values prune_unused_results(const ir::Values& results);

}  // namespace tenfold::rewriting

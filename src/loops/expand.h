#pragma once

#include "graph/node.h"
#include "loops/lower.h"

namespace tenfold::loops {

/// Leaves only what lowering handles. Library operations that are small or thin, and argmax, become
/// elementwise work and reductions, which fuse; the others become calls of their host routines.
/// Products are fused into sums here, so that a value has the same bits wherever it is computed.
ir::Values expand_for_loops(const ir::Values& results, const Target& target);

}  // namespace tenfold::loops

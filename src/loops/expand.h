#pragma once

#include "graph/node.h"
#include "loops/lower.h"

namespace tenfold::loops {

/// Whether a `MatMul` is better fused than called: it is thin, or has at most `most_terms` terms.
bool is_thin_product(const ir::Value& product, int64_t most_terms);

/// Leaves only what lowering handles. Library operations that are small or thin, and argmax, become
/// elementwise work and reductions, which fuse; the others become calls of their host routines.
/// Products are fused into sums here, so that a value has the same bits wherever it is computed.
ir::Values expand_for_loops(const ir::Values& results, const Target& target);

}  // namespace tenfold::loops

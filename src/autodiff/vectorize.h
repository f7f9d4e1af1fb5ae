// Adds a batch axis to a graph.
//
// Each primitive has a rule that handles the whole batch at once. What has none (a call, a loop or
// a branch that goes its own way for each member, a shape that depends on the member) becomes a
// loop over the batch.
#pragma once

#include "graph/traverse.h"

namespace tenfold::autodiff {

/// `results`, each with a leading axis of `size`. `batched` maps values to their batched versions,
/// which have that axis and otherwise the same type. Other values are shared by the batch.
ir::Values vectorize(const ir::Values& results, const ir::ValueMap& batched,
                     const ir::Extent& size);

/// Applies `core` over any number of leading axes, as NumPy's generalised ufuncs do. An argument's
/// batch axes are those beyond its parameter's rank. They align on the right, and each extent is
/// the batch's or the constant 1 (use `conform` first). Every result has the whole batch shape.
ir::Values vectorize(const ir::Graph& core, const ir::Values& arguments);

}  // namespace tenfold::autodiff

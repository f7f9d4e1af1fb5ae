// Derivatives of graphs. They are graphs of the same primitives, so any order follows.
//
// Each operation has one rule (autodiff/rules.h), which serves both directions. A null value stands
// for a derivative that is known to be zero. Only floats and complex numbers have derivatives;
// complex cotangents are not conjugated.
#pragma once

#include "graph/node.h"

namespace tenfold::autodiff {

/// Forward mode: how `outputs` change when `inputs`, which are parameters or loop
/// variables, change by `tangents`, of the same types.
ir::Values push_forward(const ir::Values& outputs, const ir::Values& inputs,
                        const ir::Values& tangents);

/// Reverse mode: the transpose of `push_forward`. `cotangents` have the types of the outputs. What
/// a select or a branch does not choose adds nothing, even where its own derivative is not finite.
ir::Values pull_back(const ir::Values& outputs, const ir::Values& inputs,
                     const ir::Values& cotangents);

}  // namespace tenfold::autodiff

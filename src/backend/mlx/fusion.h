// Turns a list of instructions into fewer.
#pragma once

#include "backend/mlx/plan.h"

namespace tenfold::backend::mlx {

using Instructions = std::vector<Instruction>;

/// How many times each slot is read, in the whole plan.
using UseCounts = std::vector<int>;

/// Drops the views that only longer views read. The lists are in order of execution.
void drop_unread_views(std::vector<Instructions>& lists, UseCounts& uses);

/// Groups elementwise instructions into kernels, and orders the list so that these are few.
///
/// MLX's `compile` stops fusing at any value with two readers, and at depth 11, so it cuts a log
/// density and its gradient into many kernels. These have any depth and several outputs.
Instructions fuse(Instructions list, const UseCounts& uses, const Abilities& abilities,
                  Fusion fusion);

}  // namespace tenfold::backend::mlx

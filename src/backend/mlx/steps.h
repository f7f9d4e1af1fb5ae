// Assembles a block's steps from its instructions.
#pragma once

#include "backend/mlx/fusion.h"
#include "backend/mlx/plan.h"

namespace tenfold::backend::mlx {

/// Appends instructions that need no step of the host between them.
void append_segments(Instructions list, bool may_trace, Block& block);

/// Works out what each segment reads and provides, and where each slot in `owned` dies.
void settle_lifetimes(Block& block, const Slots& owned);

}  // namespace tenfold::backend::mlx

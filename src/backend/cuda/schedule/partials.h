// Blocks cannot wait for each other. Each leaves its part of a total, and a later kernel joins the
// parts in a fixed order.
#pragma once

#include "backend/cuda/schedule/mapping.h"

namespace tenfold::cuda {

/// Gives the mapping its buffers for parts, and returns the kernels that join them. A `Total` has a
/// part for each block; a `RowTotal` and a copy have a row of them for each split or block.
std::vector<loops::Kernel> add_partials(const loops::Kernel& kernel, Mapping& mapping,
                                        loops::Program& program);

}  // namespace tenfold::cuda

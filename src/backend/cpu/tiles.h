// Runs successive kernels over the rows of a large matrix tile by tile.
//
// A regression reads its design matrix for the predictor and again for the gradient, and a softmax
// passes over its rows three times. If each tile of rows goes through all of those kernels while it
// is in cache, only the first of them waits for memory. The tiles are also the threads' chunks.
#pragma once

#include "loops/program.h"

namespace tenfold::cpu {

/// Makes kernels the `followers` of an earlier one, and moves what stood between them aside.
void join_in_tiles(loops::Block& block, const loops::Program& program);

}  // namespace tenfold::cpu

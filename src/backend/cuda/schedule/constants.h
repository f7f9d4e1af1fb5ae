// What the data's values allow. Large kernels wait for memory, so fewer bytes mean less time.
#pragma once

#include "loops/program.h"

namespace tenfold::cuda {

/// Merges equal constants, and stores each in the narrowest type that holds its values exactly. A
/// load keeps its own dtype, so it converts.
void compact_constants(loops::Program& program);

/// Whether a scatter's indices are constants that mostly repeat their neighbour, as sorted ones do.
bool comes_in_runs(const loops::Sink& sink, const loops::Kernel& kernel,
                   const loops::Program& program);

}  // namespace tenfold::cuda

#pragma once

#include "loops/program.h"

namespace tenfold::loops {

/// Merges the axes that are contiguous in every access, picks the axis to vectorise, and nests the
/// rest. Clears `fresh` on the sinks that this nesting cannot complete in registers.
void order_loops(Kernel& kernel);

}  // namespace tenfold::loops

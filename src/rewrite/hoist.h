#pragma once

#include "graph/node.h"

namespace tenfold::rewriting {

/// Takes out of a loop the costly work that needs only its sequences, and does it for all steps at
/// once, in vectors. The gradient of a scan is mostly such work: it recomputes the forward step
/// from the stored states.
ir::Values hoist_from_loops(const ir::Values& results);

}  // namespace tenfold::rewriting

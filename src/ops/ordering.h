// Sorting and searching, with NumPy's meaning. Negative axes count from the end.
#pragma once

#include "graph/node.h"

namespace tenfold::ops {

/// The positions of the elements that are not zero, in row-major order: an int64 vector for each
/// axis. All have the same extent, which is known only when the graph runs.
ir::Values nonzero(const ir::Value& x);

}  // namespace tenfold::ops

// The position of a maximum, in terms of reductions.
#pragma once

#include "graph/node.h"

namespace tenfold::loops {

/// The same value as `ir::argmax(x, axis)`.
ir::Value expand_argmax(const ir::Value& x, int axis);

}  // namespace tenfold::loops

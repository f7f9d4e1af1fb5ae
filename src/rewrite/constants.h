#pragma once

#include "graph/node.h"

namespace tenfold::rewriting {

/// Makes large constants cheaper to read. One that equals another, or its transpose, becomes that
/// one, and one whose values fit a narrower type is stored in it.
ir::Values compact_constants(const ir::Values& results);

}  // namespace tenfold::rewriting

#pragma once

#include "graph/node.h"

namespace tenfold::rewriting {

/// Multiplies by the reciprocal of a divisor that many elements share. That can change the last bit
/// of a quotient, so it is done only where the quotient ends in a sum, whose order is ours to
/// choose anyway, and where nothing on the way rounds it, compares it or takes it from 1.
ir::Values multiply_by_reciprocals(const ir::Values& results);

}  // namespace tenfold::rewriting

// Lets a result keep the order in which its operands lie in memory, as NumPy's results do. Work on
// transposed arrays then needs no transposing at all.
#pragma once

#include <vector>

#include "graph/primitives.h"

namespace tenfold::runtime {

/// Transposes each large result that is computed, element by element, from operands that are all
/// transposed alike. Returns, for each result, the transposition that restores it, or no axes. If
/// no result changed, the list is empty.
std::vector<ir::Axes> follow_operands(ir::Values& results);

}  // namespace tenfold::runtime

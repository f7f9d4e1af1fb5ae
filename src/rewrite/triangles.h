// The gradient of a normal density multiplies `L^T` by the triangle of an outer product, plus a
// diagonal. Running sums up the columns of L give that in n^2 steps, where a product takes n^3.
//
// It is for the CPU alone, since a GPU multiplies faster than it runs sums.
#pragma once

#include "graph/node.h"

namespace tenfold::rewriting {

ir::Values sum_over_triangles(const ir::Values& results);

}  // namespace tenfold::rewriting

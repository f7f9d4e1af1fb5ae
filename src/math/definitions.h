// Each function is defined once, as a scalar graph, which every back end inlines.
#pragma once

#include "graph/node.h"

namespace tenfold::math {

/// The definition of a `Role::Function` operation on a real dtype: a closed graph of rank-0
/// elementwise operations, with one result. It may use other functions. It lives for ever.
const ir::Graph& definition(ir::Op op, DType dtype);

}  // namespace tenfold::math

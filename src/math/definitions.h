// Each function is defined once, as a scalar graph, which every back end inlines.
#pragma once

#include "graph/node.h"

namespace tenfold::math {

/// How a back end computes `Op::Fma`. One that rounds twice must bring its own elementary
/// functions, and gets exact operations that do without it.
enum class Fma : uint8_t { Fused, RoundsTwice };

/// The definition of a `Role::Function` operation on a real dtype: a closed graph of rank-0
/// elementwise operations, with one result. It may use other functions. It lives for ever.
const ir::Graph& definition(ir::Op op, DType dtype, Fma fma = Fma::Fused);

}  // namespace tenfold::math

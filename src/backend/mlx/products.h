// Matrix-vector products, in the form that costs MLX least.
#pragma once

#include "graph/node.h"

namespace tenfold::backend::mlx {

/// A value equal to `product`, which is a `MatMul` of floats. `fuses` says whether
/// elementwise operations will share a kernel.
ir::Value arrange_product(const ir::Value& product, bool fuses);

}  // namespace tenfold::backend::mlx

// The MLX operation for each legal node.
#pragma once

#include "backend/mlx/module/arrays.h"
#include "backend/mlx/module/streams.h"
#include "backend/mlx/plan.h"

namespace tenfold::backend::mlx {

mx::array elementwise_operation(const ir::Node& node, const Arrays& inputs, mx::Stream stream);

/// Any node that is neither elementwise nor control. The result is not empty.
mx::array tensor_operation(const ir::Node& node, const Arrays& inputs, const Extents& starts,
                           const mx::Shape& shape, const Abilities& abilities, mx::Stream stream);

/// The results of a call of `Offloaded`, from a primitive on the CPU stream.
Arrays offloaded_operation(const Operation& call, const Arrays& inputs,
                           std::vector<mx::Shape> shapes, Streams& streams);

}  // namespace tenfold::backend::mlx

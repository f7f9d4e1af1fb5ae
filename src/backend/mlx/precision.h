// What becomes of float64 on a device that refuses it.
#pragma once

#include "backend/mlx/abilities.h"
#include "tenfold/options.h"

namespace tenfold::backend::mlx {

/// Follows `auto_cast_unsupported`: narrows the work to float32, throws, or leaves it for MLX's CPU
/// stream. Warns once in the first and the last case. Parameters and results keep their types.
ir::Graph fit_precision(const ir::Graph& graph, const Abilities& abilities, const Options& options);

}  // namespace tenfold::backend::mlx

// One call of a plan: the host's steps, and the points at which it waits for MLX.
#pragma once

#include "backend/mlx/module/builder.h"
#include "graph/control.h"

namespace tenfold::backend::mlx {

void run_plan(const Plan& plan, std::vector<Held>& constants, Builder& builder,
              std::span<const ArrayView> arguments, ir::Results& results);

}  // namespace tenfold::backend::mlx

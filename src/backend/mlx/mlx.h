// The MLX back end. This folder plans a graph's execution and needs no MLX header; module/ runs the
// plan, and is built once for each MLX release.
#pragma once

#include "backend/backend.h"

namespace tenfold::backend::mlx {

/// Throws, saying what to install, unless the options name a supported MLX.
Executable compile(const ir::Graph& graph, const Options& options);

}  // namespace tenfold::backend::mlx

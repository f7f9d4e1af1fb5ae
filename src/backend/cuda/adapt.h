// Rewrites a graph into one that lowers well for a GPU.
#pragma once

#include "backend/cuda/driver/device.h"
#include "graph/node.h"
#include "tenfold/options.h"

namespace tenfold::cuda {

/// Large matrix work becomes calls of the device's libraries, a function that only the host has
/// becomes a call of the CPU back end, and stores to one address are made to agree.
ir::Graph adapt(const ir::Graph& graph, const Device& device, const Options& options);

}  // namespace tenfold::cuda

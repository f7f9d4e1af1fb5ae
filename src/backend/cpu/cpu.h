// The CPU back end: fused loops, as vector code for this machine, through LLVM.
#pragma once

#include "backend/backend.h"
#include "backend/cpu/machine.h"

namespace tenfold::cpu {

/// The loops that `compile` generates code for.
loops::Program lower_for(const ir::Graph& graph, const Machine& machine);

backend::Executable compile(const ir::Graph& graph, const CpuOptions& options);

}  // namespace tenfold::cpu

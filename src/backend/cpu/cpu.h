// The CPU back end: fused loops, as vector code for this machine, through LLVM.
#pragma once

#include "backend/backend.h"

namespace tenfold::cpu {

backend::Executable compile(const ir::Graph& graph, const CpuOptions& options);

}  // namespace tenfold::cpu

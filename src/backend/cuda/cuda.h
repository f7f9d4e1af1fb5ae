// The CUDA back end.
//
//   adapt.h, linalg.h  hand matrices to cuBLAS and cuSOLVER, and the rest to loops::lower
//   schedule/          groups the loops into launches, and deals their points out to threads
//   source/            spells the launches as CUDA C++
//   driver/            opens NVIDIA's libraries, compiles, and holds memory and streams
//   frame.h            runs a call
#pragma once

#include "backend/backend.h"

namespace tenfold::cuda {

/// The inputs of the result, and the memory for its outputs, may be the host's or the device's.
backend::Executable compile(const ir::Graph& graph, const Options& options);

}  // namespace tenfold::cuda

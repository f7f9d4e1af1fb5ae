#pragma once

#include <string>

#include "backend/cuda/driver/device.h"

namespace tenfold::cuda {

/// Compiles CUDA C++ for the device, unless the code cache has it, and loads it as a module.
Resource load_source(const Device& device, const std::string& source);

}  // namespace tenfold::cuda

#pragma once

#include <string>

#include "backend/cuda/schedule/schedule.h"

namespace tenfold::cuda {

/// A kernel takes the addresses of the device's mailbox, of the pinned one, and of its buffers.
inline constexpr size_t kLeadingAddresses = 2;

std::string kernel_name(const Launch& launch);

/// CUDA C++ with a kernel for each launch. It holds no address and no data, so it can be cached.
std::string source_of(const Schedule& schedule);

}  // namespace tenfold::cuda

#pragma once

#include <functional>

#include "backend/cuda/schedule/mapping.h"
#include "backend/cuda/source/spelling.h"

namespace tenfold::cuda {

/// The most totals that one fold takes.
inline constexpr size_t kFoldedAtOnce = 8;

/// Whether nothing writes the buffer during the launch.
using IsReadOnly = std::function<bool(loops::BufferId)>;

/// The statements of a kernel, for all the mapping's threads. They may use `scratch`.
void write_kernel(Writer& out, const loops::Kernel& kernel, const Mapping& mapping,
                  const loops::Program& program, const IsReadOnly& is_read_only);

}  // namespace tenfold::cuda

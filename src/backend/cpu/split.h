// Splits large kernels among threads, and scatters among lanes.
//
// Both give each part a private copy of what it accumulates into, and merge the copies afterwards.
// The number of parts depends on sizes alone, so results do not depend on the number of threads.
#pragma once

#include "loops/lower.h"

namespace tenfold::cpu {

/// Chunks start at multiples of this, and are no shorter.
inline constexpr int64_t kChunkAlignment = 64;

/// Roughly the instructions for each point.
int64_t weight_of(const loops::Kernel& kernel);

/// Whether two chunks of the kernel could meet in the sink's buffer.
bool is_contended(const loops::Sink& sink, const loops::Kernel& kernel);

void split_kernels(loops::Program& program);

}  // namespace tenfold::cpu

// Which of a kernel's loads run through more memory than a core's caches hold.
//
// The processor's own prefetching stops at each page, and restarts slowly after each row of a
// matrix. Code that asks for such memory ahead reads it up to twice as fast.
#pragma once

#include <vector>

#include "loops/program.h"

namespace tenfold::cpu {

struct Streams {
  /// For each expression, whether it is such a load.
  std::vector<bool> is_stream;
  /// How far ahead to ask, in bytes.
  int64_t distance = 0;
  /// The kernel also gathers or scatters, and the streams should not push that table out of cache.
  bool bypass_cache = false;
};

Streams streams_of(const loops::Kernel& kernel, const loops::Program& program);

}  // namespace tenfold::cpu

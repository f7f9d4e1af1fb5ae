// The threads that large loops run on.
//
// Neither OpenMP's pool nor TBB's can be used in a forked child, and PyMC forks its chains. A child
// starts a pool of its own here.
#pragma once

#include <cstdint>

namespace tenfold {

/// TENFOLD_NUM_THREADS, or the number of cores that the process may use.
int default_thread_count();

/// Calls `task(context, i)` for each i below `count`, on up to `threads` threads, this one among
/// them. If the pool is busy, this thread does it all. The task must not throw.
void parallel_for(int64_t count, int threads, void (*task)(void* context, int64_t i),
                  void* context);

/// Below `kThreadSlots`. Live threads have different slots as long as there are enough.
inline constexpr int kThreadSlots = 64;
int thread_slot();

}  // namespace tenfold

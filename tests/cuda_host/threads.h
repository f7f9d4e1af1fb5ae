// A block's threads as fibers of one host thread. Kernels include this too, so it includes nothing.
#pragma once

struct HostBlock {
  unsigned thread, block;
  unsigned long long* shared_memory;
  /// Waits for the block, and tells whether any thread passed true.
  bool (*meet_block)(bool);
  /// Waits for the warp, and gives each lane's value.
  const unsigned long long* (*meet_warp)(unsigned long long);
  unsigned short (*to_half)(double);
  float (*from_half)(unsigned short);
};

using HostKernel = void (*)(HostBlock* block, const void* arguments);

/// Returns false if the threads wait for each other for ever. One launch may run at a time.
bool run_grid(HostKernel kernel, const void* arguments, unsigned blocks, unsigned threads,
              void* shared_memory);

// What CUDA gives a kernel, for the host's compiler. The kernels' source follows unchanged.
#pragma once

#include "threads.h"

static HostBlock* host;

#define KERNEL(name, threads, resident, count)                \
  static void run_##name(const Addresses<count>& address);    \
  extern "C" void name(HostBlock* block, const void* given) { \
    host = block;                                             \
    run_##name(*static_cast<const Addresses<count>*>(given)); \
  }                                                           \
  static void run_##name(const Addresses<count>& address)

struct Position {
  unsigned x;
};
#define threadIdx (Position{host->thread})
#define blockIdx (Position{host->block})
#define block_memory (host->shared_memory)
#define __shared__ static
#define __device__
#define __noinline__
#define memcpy __builtin_memcpy
#define __popc __builtin_popcount
#define __ffs __builtin_ffs
#define __ldg(address) (*(address))
#define __syncthreads() host->meet_block(false)
#define __syncthreads_or(flag) host->meet_block(flag)
#define __syncwarp() host->meet_warp(0)
#define __shfl_sync(lanes, value, source) \
  static_cast<decltype(value)>(host->meet_warp(value)[source])
#define __ballot_sync(lanes, flag) lanes_holding(bool(flag), 1)
#define __any_sync(lanes, flag) lanes_holding(bool(flag), 1)
#define __match_any_sync(lanes, value) lanes_holding(value, value)
#define to_half(x) host->to_half(x)
#define from_half(x) host->from_half(x)

inline unsigned lanes_holding(unsigned long long own, unsigned long long wanted) {
  const unsigned long long* values = host->meet_warp(own);
  unsigned lanes = 0;
  for (unsigned lane = 0; lane < 32; ++lane) lanes |= unsigned{values[lane] == wanted} << lane;
  return lanes;
}

// A fiber runs until it waits, so every update is atomic.
template <class T>
T atomicCAS(T* place, T expected, T next) {
  const T old = *place;
  if (old == expected) *place = next;
  return old;
}
template <class T>
void atomicAdd(T* place, T term) {
  *place += term;
}
template <class T>
void atomicMax(T* place, T rival) {
  if (rival > *place) *place = rival;
}

#define FOR_BOTH_PRECISIONS(name)             \
  template <class T, class... Rest>           \
  T name(T x, Rest... rest) {                 \
    if constexpr (sizeof(T) == 4) {           \
      return __builtin_##name##f(x, rest...); \
    } else {                                  \
      return __builtin_##name(x, rest...);    \
    }                                         \
  }
FOR_BOTH_PRECISIONS(fabs)
FOR_BOTH_PRECISIONS(fma)
FOR_BOTH_PRECISIONS(fmod)
FOR_BOTH_PRECISIONS(sqrt)
FOR_BOTH_PRECISIONS(floor)
FOR_BOTH_PRECISIONS(ceil)
FOR_BOTH_PRECISIONS(trunc)
FOR_BOTH_PRECISIONS(rint)
FOR_BOTH_PRECISIONS(copysign)
FOR_BOTH_PRECISIONS(ldexp)

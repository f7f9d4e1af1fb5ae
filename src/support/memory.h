// Sizes and allocations that throw a clear error where they would overflow or fail.
#pragma once

#include <cstdlib>
#include <memory>
#include <span>
#include <vector>

#include "tenfold/dtype.h"

namespace tenfold {

/// A cache line, and the widest vector.
inline constexpr size_t kAlignment = 64;

constexpr size_t align_up(size_t n, size_t alignment = kAlignment) {
  return (n + alignment - 1) / alignment * alignment;
}

struct Free {
  void operator()(void* memory) const { std::free(memory); }
};
using Memory = std::unique_ptr<std::byte, Free>;

/// Throws if the machine's memory and swap together are too small. A system that overcommits would
/// grant the request, and kill the process when it used the memory.
void require_room(size_t bytes);

Memory allocate(size_t bytes);
/// Large blocks cost nothing until they are touched. Aligned only for the largest element.
Memory allocate_zeroed(size_t bytes);
size_t bytes_for(DType dtype, std::span<const int64_t> shape);
/// Row-major strides, in units of which an element has `element_size`.
std::vector<int64_t> dense_strides(std::span<const int64_t> shape, int64_t element_size = 1);

}  // namespace tenfold

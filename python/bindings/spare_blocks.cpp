#include "bindings/spare_blocks.h"

#include <algorithm>
#include <array>
#include <exception>
#include <numeric>
#include <utility>

#include "support/memory.h"

namespace tenfold::python {
namespace {

constexpr size_t kMostSpareBytes = size_t{256} << 20;

struct Block {
  void* memory = nullptr;
  size_t bytes = 0;
};

/// From the newest. Arrays may die after static objects have, so this has no destructor.
std::array<Block, 32> spares;

/// Frees the oldest blocks, until the rest hold no more than `bytes`.
void keep_at_most(size_t bytes) {
  size_t total = 0;
  for (Block& block : spares) {
    if ((total += block.bytes) > bytes) std::free(std::exchange(block, {}).memory);
  }
}

}  // namespace

void* take_block(size_t bytes) noexcept {
  if (const auto fit = std::ranges::find(spares, bytes, &Block::bytes); fit != spares.end()) {
    void* memory = std::exchange(*fit, {}).memory;
    std::rotate(fit, fit + 1, spares.end());
    if (memory) return memory;
  }
  // Spares make room for a new block, so they never raise the peak of what outputs take.
  const size_t held = std::transform_reduce(spares.begin(), spares.end(), size_t{0}, std::plus(),
                                            [](const Block& block) { return block.bytes; });
  keep_at_most(held - std::min(held, bytes));
  try {
    return allocate(bytes).release();
  } catch (const std::exception&) {
    return nullptr;
  }
}

void return_block(void* block, size_t bytes) noexcept {
  if (bytes < kSmallestSpare || bytes > kMostSpareBytes) return std::free(block);
  std::ranges::rotate(spares, spares.end() - 1);
  std::free(std::exchange(spares[0], {block, bytes}).memory);
  keep_at_most(kMostSpareBytes);
}

}  // namespace tenfold::python

#include "host/scratch.h"

#include <vector>

#include "support/memory.h"

namespace tenfold::host {
namespace {

/// A larger block goes back to the system: its job dwarfs the cost of getting it again.
constexpr size_t kKeptBytes = size_t{32} << 20;

}  // namespace

struct Scratch::Stack {
  struct Block {
    Memory memory;
    size_t bytes = 0;
  };

  static Stack& of_this_thread() {
    thread_local Stack stack;
    return stack;
  }

  std::vector<Block> blocks;
  size_t lent = 0;
};

Scratch::Scratch() : stack_(Stack::of_this_thread()), first_(stack_.lent) {}

Scratch::~Scratch() {
  while (stack_.lent > first_) {
    Stack::Block& block = stack_.blocks[--stack_.lent];
    if (block.bytes > kKeptBytes) block = {};
  }
}

void* Scratch::take_bytes(size_t bytes) {
  if (stack_.lent == stack_.blocks.size()) stack_.blocks.emplace_back();
  Stack::Block& block = stack_.blocks[stack_.lent];
  if (block.bytes <= bytes) block = {allocate(bytes + 1), bytes + 1};
  ++stack_.lent;
  return block.memory.get();
}

}  // namespace tenfold::host

#include "threads.h"

#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <array>
#include <bit>

namespace {

using Word = unsigned long long;
constexpr unsigned kWarp = 32, kMostThreads = 1024;
constexpr size_t kStackBytes = 1 << 20;

struct Barrier {
  unsigned arrived = 0, round = 0;
  /// For two rounds, since a thread may start the next before another has read this one.
  std::array<std::array<Word, kWarp>, 2> values{};
};

struct Fiber {
  jmp_buf place;
  bool exists = false, is_done = false;
  const Barrier* barrier = nullptr;
  unsigned round = 0;
};

HostBlock state;
HostKernel kernel;
const void* arguments;
unsigned thread_count;
std::array<Fiber, kMostThreads> fibers;
std::array<Barrier, kMostThreads / kWarp> warps;
Barrier block;
jmp_buf scheduler;

// swapcontext makes a system call each time, so it only starts a fiber.
void yield() {
  if (_setjmp(fibers[state.thread].place) == 0) _longjmp(scheduler, 1);
}

void run_fiber() {
  for (;;) {
    kernel(&state, arguments);
    fibers[state.thread].is_done = true;
    yield();
  }
}

void resume(Fiber& fiber) {
  if (_setjmp(scheduler) != 0) return;
  if (fiber.exists) _longjmp(fiber.place, 1);
  fiber.exists = true;
  ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_size = kStackBytes;
  context.uc_stack.ss_sp = mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  makecontext(&context, run_fiber, 0);
  setcontext(&context);
}

void wait_at(Barrier& barrier, unsigned count) {
  fibers[state.thread].barrier = &barrier;
  fibers[state.thread].round = barrier.round;
  if (++barrier.arrived == count) {
    barrier.arrived = 0;
    ++barrier.round;
  }
  yield();
}

bool meet_block(bool flag) {
  Word& any = block.values[block.round % 2][0];
  any = (block.arrived > 0 && any) || flag;
  wait_at(block, thread_count);
  return any;
}

const Word* meet_warp(Word value) {
  Barrier& warp = warps[state.thread / kWarp];
  auto& values = warp.values[warp.round % 2];
  values[state.thread % kWarp] = value;
  wait_at(warp, kWarp);
  return values.data();
}

bool run_block() {
  block = {};
  for (unsigned i = 0; i < thread_count; ++i) {
    warps[i / kWarp].arrived = 0;
    fibers[i].is_done = false;
    fibers[i].barrier = nullptr;
  }
  // The direction changes from sweep to sweep, so a missing barrier is likely to show.
  for (unsigned done = 0, sweep = state.block; done < thread_count; ++sweep) {
    bool has_moved = false;
    for (unsigned i = 0; i < thread_count; ++i) {
      state.thread = sweep % 2 ? i : thread_count - 1 - i;
      Fiber& fiber = fibers[state.thread];
      if (fiber.is_done || (fiber.barrier && fiber.barrier->round == fiber.round)) continue;
      resume(fiber);
      done += fiber.is_done;
      has_moved = true;
    }
    if (!has_moved) return false;
  }
  return true;
}

}  // namespace

bool run_grid(HostKernel code, const void* addresses, unsigned blocks, unsigned threads,
              void* shared_memory) {
  kernel = code;
  arguments = addresses;
  thread_count = threads;
  state = {.shared_memory = static_cast<Word*>(shared_memory),
           .meet_block = meet_block,
           .meet_warp = meet_warp,
           .to_half = [](double x) { return std::bit_cast<unsigned short>(_Float16(x)); },
           .from_half = [](unsigned short x) { return float(std::bit_cast<_Float16>(x)); }};
  for (state.block = 0; state.block < blocks; ++state.block) {
    if (run_block()) continue;
    for (Fiber& fiber : fibers) fiber.exists = false;
    return false;
  }
  return true;
}

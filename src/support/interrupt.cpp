#include "support/interrupt.h"

#include <atomic>
#include <chrono>

namespace tenfold {
namespace {

std::atomic<void (*)()> installed_hook{nullptr};
thread_local bool ignores_interrupts = false;

}  // namespace

void set_interrupt_hook(void (*hook)()) { installed_hook.store(hook); }

void ignore_interrupts_on_this_thread() { ignores_interrupts = true; }

void poll_interrupt() {
  using Clock = std::chrono::steady_clock;
  const auto hook = installed_hook.load(std::memory_order_relaxed);
  if (!hook || ignores_interrupts) return;
  thread_local Clock::time_point last = Clock::now();
  const auto now = Clock::now();
  if (now - last < std::chrono::milliseconds(50)) return;
  last = now;
  hook();
}

}  // namespace tenfold

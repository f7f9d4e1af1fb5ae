#include "support/thread_pool.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <system_error>
#include <thread>

namespace tenfold {
namespace {

/// A sampler calls again within this time, and waking a sleeper takes about as long.
constexpr auto kSpinTime = std::chrono::microseconds(200);

class Pool {
 public:
  bool try_run(int64_t count, int threads, void (*task)(void*, int64_t), void* context) {
    if (is_busy_.exchange(true, std::memory_order_acquire)) return false;
    grow(threads - 1);
    task_ = task;
    context_ = context;
    count_ = count;
    next_.store(0, std::memory_order_relaxed);
    seats_.store(threads - 1);
    if (sleepers_.load() > 0) {
      const std::lock_guard lock(mutex_);
      wake_.notify_all();
    }
    work();
    seats_.store(0);
    while (inside_.load() > 0) std::this_thread::yield();
    is_busy_.store(false, std::memory_order_release);
    return true;
  }

 private:
  void grow(int wanted) {
    try {
      for (; workers_ < wanted; ++workers_) std::thread([this] { serve(); }).detach();
    } catch (const std::system_error&) {
      return;  // Fewer threads give the same result.
    }
  }

  void work() {
    for (int64_t i = 0; (i = next_.fetch_add(1, std::memory_order_relaxed)) < count_;) {
      task_(context_, i);
    }
  }

  void await_seat() {
    const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    while (seats_.load() == 0 && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::yield();
    }
    if (seats_.load() > 0) return;
    std::unique_lock lock(mutex_);
    ++sleepers_;
    wake_.wait(lock, [this] { return seats_.load() > 0; });
    --sleepers_;
  }

  [[noreturn]] void serve() {
    while (true) {
      await_seat();
      ++inside_;
      int seats = seats_.load();
      if (seats > 0 && seats_.compare_exchange_strong(seats, seats - 1)) work();
      --inside_;
    }
  }

  std::atomic<bool> is_busy_{false};
  int workers_ = 0;
  void (*task_)(void*, int64_t) = nullptr;
  void* context_ = nullptr;
  int64_t count_ = 0;
  std::atomic<int64_t> next_{0};
  /// A worker reads the job only after it takes a seat, and the job stays until none is inside.
  std::atomic<int> seats_{0}, inside_{0}, sleepers_{0};
  std::mutex mutex_;
  std::condition_variable wake_;
};

// Never destroyed, since its threads run until the process ends.
Pool& pool() {
  static Pool* instance = [] {
    pthread_atfork(nullptr, nullptr, [] { new (&pool()) Pool; });
    return new Pool;
  }();
  return *instance;
}

class Slot {
 public:
  Slot() {
    uint64_t seen = taken.load();
    do {
      number = std::countr_one(seen);
    } while (number < kThreadSlots && !taken.compare_exchange_weak(seen, seen | bit()));
    owned = number < kThreadSlots;
    if (!owned) number = static_cast<int>(overflow.fetch_add(1) % kThreadSlots);
  }
  Slot(const Slot&) = delete;
  Slot& operator=(const Slot&) = delete;
  ~Slot() {
    if (owned) taken.fetch_and(~bit());
  }

  int number = 0;

 private:
  uint64_t bit() const { return uint64_t{1} << number; }

  static inline std::atomic<uint64_t> taken{0}, overflow{0};
  bool owned = false;
};

}  // namespace

int default_thread_count() {
  const char* setting = std::getenv("TENFOLD_NUM_THREADS");
  const long asked = setting ? std::strtol(setting, nullptr, 10) : 0;
  if (asked > 0) return static_cast<int>(std::min(asked, 1024L));
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

void parallel_for(int64_t count, int threads, void (*task)(void*, int64_t), void* context) {
  threads = static_cast<int>(std::min<int64_t>(threads, count));
  if (threads > 1 && pool().try_run(count, threads, task, context)) return;
  for (int64_t i = 0; i < count; ++i) task(context, i);
}

int thread_slot() {
  thread_local const Slot slot;
  return slot.number;
}

}  // namespace tenfold

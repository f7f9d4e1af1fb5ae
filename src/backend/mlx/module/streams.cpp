#include "backend/mlx/module/streams.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <filesystem>
#include <mutex>
#include <thread>
#include <unordered_set>

#include "mlx/primitives.h"
#include "mlx/scheduler.h"
#include "mlx/transforms.h"
#include "mlx/version.h"
#include "support/text.h"

namespace tenfold::backend::mlx {
namespace {

using namespace std::chrono_literals;

/// Staying awake pays only for short work on a machine with a core to spare, where yielding costs
/// nothing. After a wait that ran out, this many evaluations sleep as usual.
constexpr int kEvaluationsAsleep = 256;

/// Returns whether the condition came to hold in time.
template <class Condition>
bool stay_awake_until(const Condition& holds, std::chrono::microseconds longest) {
  using Clock = std::chrono::steady_clock;
  const auto end = Clock::now() + longest;
  while (!holds() && Clock::now() < end) std::this_thread::yield();
  return Clock::now() < end;
}

/// As `mx::eval`, with fewer sleeps, each of which costs more than a small primitive. A stream's
/// thread sleeps whenever it catches up with the caller, so it is held back while the caller queues
/// the work. Then the caller stays awake for the result. Returns whether that was soon enough.
bool evaluate_promptly(Arrays& arrays, mx::Stream cpu) {
  const auto is_queued = std::make_shared<std::atomic<bool>>(false);
  mx::scheduler::enqueue(
      cpu, [is_queued] { stay_awake_until([&] { return is_queued->load(); }, 50us); });
  mx::async_eval(arrays);
  *is_queued = true;
  const bool was_prompt = stay_awake_until([&] { return arrays.back().is_available(); }, 300us);
  for (mx::array& x : arrays) x.wait();
  return was_prompt;
}

bool is_float64(const mx::array& x) { return x.dtype() == mx::float64; }

/// Holds an evaluation to what MLX demands where there is a GPU: float64 meets no primitive but
/// those of `cpu`. Even one on MLX's default stream would be on the GPU.
void require_float64_on(mx::Stream cpu, const Arrays& results) {
  const auto require = [&](const mx::array& x, const Arrays& inputs) {
    expect(x.primitive().stream() == cpu ||
               (!is_float64(x) && std::ranges::none_of(inputs, is_float64)),
           "no float64 on the GPU's stream");
  };
  // MLX gathers the results in one more primitive, on the stream of the first.
  require(results[0], results);
  std::unordered_set<uintptr_t> seen;
  for (Arrays pending = results; !pending.empty();) {
    const mx::array x = std::move(pending.back());
    pending.pop_back();
    if (is_computed(x) || !seen.insert(x.id()).second) continue;
    require(x, x.inputs());
    pending.insert(pending.end(), x.inputs().begin(), x.inputs().end());
  }
}

/// MLX writes each CPU kernel in place, in a folder that all processes share. Chains that start
/// together would read each other's unfinished files, so they take turns.
class KernelFolderLock {
 public:
  KernelFolderLock() {
    std::error_code ignored;
    const auto folder = std::filesystem::temp_directory_path(ignored) / "mlx";
    std::filesystem::create_directory(folder, ignored);
    descriptor_ = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
    // The holder may have been stopped, so the wait has an end.
    const auto end = std::chrono::steady_clock::now() + 60s;
    while (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
           std::chrono::steady_clock::now() < end) {
      std::this_thread::sleep_for(5ms);
    }
  }
  KernelFolderLock(const KernelFolderLock&) = delete;
  KernelFolderLock& operator=(const KernelFolderLock&) = delete;
  ~KernelFolderLock() {
    flock(descriptor_, LOCK_UN);
    close(descriptor_);
  }

 private:
  int descriptor_;
};

}  // namespace

Streams& Streams::of_this_thread() {
  thread_local Streams streams;
  return streams;
}

mx::Stream Streams::on(Device device) {
  std::optional<mx::Stream>& stream = streams_[static_cast<size_t>(device)];
  if (!stream) stream = mx::new_stream(device == Device::Gpu ? mx::Device::gpu : mx::Device::cpu);
  return *stream;
}

void Streams::evaluate(Arrays arrays) {
  std::erase_if(arrays, is_computed);
  if (arrays.empty()) return;
  // The first array's stream waits for them all, and a GPU's may not even wait for float64.
  if (const auto wide = std::ranges::find_if(arrays, is_float64); wide != arrays.end()) {
    std::rotate(arrays.begin(), wide, wide + 1);
  }
  if (streams_[static_cast<size_t>(Device::CpuAsGpu)]) require_float64_on(on(Device::Cpu), arrays);
  try {
    std::optional<KernelFolderLock> turn;
    if (std::exchange(may_compile_, false)) turn.emplace();
#if MLX_VERSION_NUMERIC < 32000
    // This release keeps the encoders of all threads in one table, with no lock.
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
#endif
    if (streams_[static_cast<size_t>(Device::Gpu)] || evaluations_asleep_ > 0) {
      evaluations_asleep_ = std::max(evaluations_asleep_ - 1, 0);
      mx::eval(std::move(arrays));
    } else if (!evaluate_promptly(arrays, on(Device::Cpu))) {
      evaluations_asleep_ = kEvaluationsAsleep;
    }
  } catch (const std::exception& error) {
    // Work already queued may still be reading the caller's arrays.
    for (const auto& stream : streams_) {
      if (stream) mx::synchronize(*stream);
    }
    *fault_ = nullptr;
    fail(ErrorKind::Unsupported, "MLX failed: {}", error.what());
  }
  if (*fault_) std::rethrow_exception(std::exchange(*fault_, nullptr));
}

}  // namespace tenfold::backend::mlx

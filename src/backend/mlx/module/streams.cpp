#include "backend/mlx/module/streams.h"

#include <mutex>
#include <thread>
#include <chrono>
#include "mlx/scheduler.h"

#include "mlx/transforms.h"
#include "mlx/version.h"
#include "support/text.h"

namespace tenfold::backend::mlx {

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
  try {
#if MLX_VERSION_NUMERIC < 32000
    // This release keeps the encoders of all threads in one table, with no lock.
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
#endif
    const int mode = std::getenv("TF_MODE") ? std::atoi(std::getenv("TF_MODE")) : 0;
    using Clock = std::chrono::steady_clock;
    if (mode == 0) {
      mx::eval(std::move(arrays));
    } else {
      auto queued = std::make_shared<std::atomic<bool>>(false);
      if (mode & 2) {
        mx::scheduler::enqueue(on(Device::Cpu), [queued] {
          const auto end = Clock::now() + std::chrono::microseconds(100);
          while (!*queued && Clock::now() < end) std::this_thread::yield();
        });
      }
      mx::async_eval(arrays);
      *queued = true;
      const auto end = Clock::now() + std::chrono::microseconds(mode & 1 ? 300 : 0);
      for (mx::array& x : arrays) {
        while (!x.is_available() && Clock::now() < end) std::this_thread::yield();
        x.wait();
      }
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

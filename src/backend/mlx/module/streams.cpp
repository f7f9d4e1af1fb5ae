#include "backend/mlx/module/streams.h"

#include <mutex>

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
    mx::eval(std::move(arrays));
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

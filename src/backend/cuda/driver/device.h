// A GPU, and what a program holds on it.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "backend/cuda/driver/driver.h"

namespace tenfold::cuda {

/// Memory or a handle, which goes back to its library with the last copy.
using Resource = std::shared_ptr<void>;

class Device {
 public:
  /// Throws `Unsupported` if there is none.
  static const Device& numbered(int number);
  /// Throws in a child that was forked after the driver had started, where the driver cannot work.
  static void refuse_if_forked();

  /// Makes the device's context this thread's for a while. All but `allocate` need that.
  class Current {
   public:
    explicit Current(const Device& device);
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
    ~Current();

   private:
    const Driver& driver_;
  };

  /// Atomic updates work on whole words, so the size is rounded up to those.
  Resource allocate(size_t bytes) const;
  /// Host memory that kernels can read and write too.
  Resource allocate_pinned(size_t bytes) const;
  /// False for the host's memory. Throws for that of another device.
  bool holds(const void* address) const;
  /// `release` takes the handle, and runs in the device's context.
  Resource own(Handle handle, std::function<void(Handle)> release) const;
  Resource own(Handle handle, const Entry<Handle>& release) const;

  const Driver& driver;
  int number;
  std::string name;
  /// The CUDA release that the driver supports, and the compute capability, as in 13 and 90.
  int release = 0, architecture = 0;
  int processors = 0, shared_bytes = 0;

 private:
  Device(const Driver& opened, int wanted);

  Handle context_ = nullptr;
};

/// A queue of work on a device. It does not wait for any other.
class Stream {
 public:
  explicit Stream(const Device& owner);

  /// Between any two kinds of memory.
  void copy(void* to, const void* from, size_t bytes) const;
  void clear(void* memory, size_t bytes) const;
  void launch(Handle function, int64_t blocks, int threads, int64_t shared_bytes,
              std::span<void*> addresses) const;
  /// Later work waits for what the default stream holds now, such as another library's writes.
  void follow_default_stream();

  void wait() const;
  bool is_idle() const;

  /// A CUDA graph of what `enqueue` asks for, none of which runs. Null if it cannot be recorded.
  Resource record(const std::function<void()>& enqueue) const;
  void replay(const Resource& graph) const;

  Handle handle() const { return stream_.get(); }

  const Device& device;

 private:
  Resource stream_, event_;
};

}  // namespace tenfold::cuda

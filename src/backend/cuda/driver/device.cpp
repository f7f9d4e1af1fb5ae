#include "backend/cuda/driver/device.h"

#include <pthread.h>

#include <array>
#include <atomic>
#include <map>
#include <mutex>

#include "support/memory.h"
#include "support/text.h"

namespace tenfold::cuda {
namespace {

constexpr int kOldestRelease = 12, kOldestArchitecture = 70;

std::atomic<bool> is_forked{false};

const Driver& started_driver() {
  static const Driver driver;
  static const int status = [] {
    const int started = driver.init.status_of(0);
    if (started == 0) pthread_atfork(nullptr, nullptr, [] { is_forked = true; });
    return started;
  }();
  if (status != 0) {
    fail(ErrorKind::Unsupported,
         "no CUDA device or driver was found (cuInit gave status {}). If this process was forked "
         "from one that uses CUDA, start it with \"spawn\" instead",
         status);
  }
  return driver;
}

}  // namespace

void Device::refuse_if_forked() {
  if (!is_forked.load(std::memory_order_relaxed)) return;
  fail(ErrorKind::Unsupported,
       "CUDA cannot be used in a process that was forked after its first use. Start processes "
       "with \"spawn\" (in PyMC, mp_ctx=\"spawn\"), or use threads");
}

const Device& Device::numbered(int number) {
  refuse_if_forked();
  static std::mutex mutex;
  // Never destroyed, since functions that use them may outlive this file's statics.
  static auto& devices = *new std::map<int, Device>;
  const std::lock_guard lock(mutex);
  if (!devices.contains(number)) devices.emplace(number, Device(started_driver(), number));
  return devices.at(number);
}

Device::Device(const Driver& opened, int wanted) : driver(opened), number(wanted) {
  int count = 0, id = 0;
  driver.device_count(&count);
  if (count == 0) fail(ErrorKind::Unsupported, "no CUDA device or driver was found");
  if (number < 0 || number >= count) {
    fail(ErrorKind::Value, "there is no CUDA device {}: this machine has {}", number, count);
  }
  driver.device(&id, number);
  const auto attribute = [&](int which) {
    int value = 0;
    driver.device_attribute(&value, which, id);
    return value;
  };
  std::array<char, 256> words{};
  driver.device_name(words.data(), words.size() - 1, id);
  name = words.data();
  driver.version(&release);
  release /= 1000;
  architecture = 10 * attribute(Driver::kMajor) + attribute(Driver::kMinor);
  processors = attribute(Driver::kProcessorCount);
  shared_bytes = attribute(Driver::kLargestSharedMemory);
  if (release < kOldestRelease || architecture < kOldestArchitecture) {
    fail(ErrorKind::Unsupported,
         "Tenfold needs a driver for CUDA {} and sm_{}, but the {} has CUDA {} and sm_{}",
         kOldestRelease, kOldestArchitecture, name, release, architecture);
  }
  driver.retain_context(&context_, id);
}

Device::Current::Current(const Device& device) : driver_(device.driver) {
  refuse_if_forked();
  driver_.push_context(device.context_);
}

Device::Current::~Current() {
  Handle popped = nullptr;
  driver_.pop_context.status_of(&popped);
}

Resource Device::own(Handle handle, std::function<void(Handle)> release_handle) const {
  return {handle, [this, give_back = std::move(release_handle)](Handle owned) {
            // At exit, the driver may have gone first.
            if (is_forked || driver.push_context.status_of(context_) != 0) return;
            give_back(owned);
            driver.pop_context.status_of(&owned);
          }};
}

Resource Device::own(Handle handle, const Entry<Handle>& release_handle) const {
  return own(handle, [&release_handle](Handle owned) { release_handle.status_of(owned); });
}

Resource Device::allocate(size_t bytes) const {
  const Current current(*this);
  Handle memory = nullptr;
  const int status = driver.allocate.status_of(&memory, align_up(std::max<size_t>(bytes, 1), 8));
  if (status == Driver::kOutOfMemory) {
    fail(ErrorKind::Memory, "out of memory on CUDA device {}: {} bytes are needed", number, bytes);
  }
  if (status != 0) driver.library.fail_with(status, "cuMemAlloc");
  return own(memory, driver.free);
}

Resource Device::allocate_pinned(size_t bytes) const {
  Handle memory = nullptr;
  driver.allocate_pinned(&memory, bytes, Driver::kPortableAndMapped);
  return own(memory, driver.free_pinned);
}

bool Device::holds(const void* address) const {
  int type = 0, owner = 0;
  std::array which{Driver::kMemoryType, Driver::kDeviceOrdinal};
  std::array<void*, 2> values{&type, &owner};
  if (address) driver.pointer_attributes(which.size(), which.data(), values.data(), address);
  if (type == Driver::kDeviceMemory && owner != number) {
    fail(ErrorKind::Value, "an array is on CUDA device {}, but the function runs on device {}",
         owner, number);
  }
  return type == Driver::kDeviceMemory;
}

Stream::Stream(const Device& owner) : device(owner) {
  Handle stream = nullptr;
  device.driver.create_stream(&stream, Driver::kNonBlocking);
  stream_ = device.own(stream, device.driver.destroy_stream);
}

void Stream::copy(void* to, const void* from, size_t bytes) const {
  if (bytes > 0) device.driver.copy(to, from, bytes, handle());
}

void Stream::clear(void* memory, size_t bytes) const {
  if (bytes > 0) device.driver.fill(memory, 0, bytes, handle());
}

void Stream::launch(Handle function, int64_t blocks, int threads, int64_t shared_bytes,
                    std::span<void*> addresses) const {
  size_t bytes = addresses.size_bytes();
  // NOLINTBEGIN(performance-no-int-to-ptr): the driver takes these tags as pointers.
  std::array<void*, 5> arguments{reinterpret_cast<void*>(Driver::kArgumentBuffer),
                                 static_cast<void*>(addresses.data()),
                                 reinterpret_cast<void*>(Driver::kArgumentSize), &bytes, nullptr};
  // NOLINTEND(performance-no-int-to-ptr)
  device.driver.launch(function, blocks, 1, 1, threads, 1, 1, shared_bytes, handle(), nullptr,
                       arguments.data());
}

void Stream::follow_default_stream() {
  if (!event_) {
    Handle event = nullptr;
    device.driver.create_event(&event, Driver::kNoTiming);
    event_ = device.own(event, device.driver.destroy_event);
  }
  device.driver.record_event(event_.get(), nullptr);
  device.driver.wait_for_event(handle(), event_.get(), 0);
}

void Stream::wait() const { device.driver.synchronize(handle()); }

bool Stream::is_idle() const {
  return device.driver.query.status_of(handle()) != Driver::kNotReady;
}

Resource Stream::record(const std::function<void()>& enqueue) const {
  const Driver& driver = device.driver;
  driver.begin_capture(handle(), Driver::kRelaxedCapture);
  bool is_whole = true;
  try {
    enqueue();
  } catch (...) {
    // If the fault is not the recording's, it shows again when the work runs directly.
    is_whole = false;
  }
  Handle graph = nullptr, instance = nullptr;
  if (driver.end_capture.status_of(handle(), &graph) != 0) return nullptr;
  const Resource recorded = device.own(graph, driver.destroy_graph);
  if (!is_whole || driver.instantiate.status_of(&instance, graph, 0) != 0) return nullptr;
  return device.own(instance, driver.destroy_instance);
}

void Stream::replay(const Resource& graph) const {
  device.driver.launch_graph(graph.get(), handle());
}

}  // namespace tenfold::cuda

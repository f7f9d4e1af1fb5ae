// The driver's interface, for one small device whose memory is the host's.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <map>
#include <mutex>
#include <string_view>
#include <utility>

#include "stream.h"
#include "threads.h"

namespace {

constexpr int kInvalid = 1, kOutOfMemory = 2, kNoContext = 201, kLaunchFailed = 719;
constexpr int kNotReady = 600, kRecording = 900;
constexpr size_t kCapacity = size_t{1} << 31, kSharedBytes = 96 << 10;

struct Allocation {
  size_t bytes;
  bool is_pinned;
  void* mapping;
  size_t mapped_bytes;
};

std::recursive_mutex mutex;
auto& allocations = *new std::map<const char*, Allocation>;
size_t used_bytes = 0;
bool has_failed = false;
thread_local int contexts = 0;

/// It holds junk, and ends at a page that faults.
int allocate(char** memory, size_t bytes, bool is_pinned) {
  const std::lock_guard lock(mutex);
  if (contexts == 0) return kNoContext;
  if (bytes > kCapacity - used_bytes) return kOutOfMemory;
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t inner = (bytes + page - 1) / page * page;
  auto* start = static_cast<char*>(
      mmap(nullptr, inner + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(start, inner, PROT_READ | PROT_WRITE);
  std::memset(start, 0x55, std::min<size_t>(inner, 1 << 24));
  *memory = start + (inner - bytes) / 16 * 16;
  allocations[*memory] = {bytes, is_pinned, start, inner + page};
  used_bytes += bytes;
  return 0;
}

int release(const char* memory) {
  const std::lock_guard lock(mutex);
  const auto entry = allocations.extract(memory);
  if (!entry) return kInvalid;
  used_bytes -= entry.mapped().bytes;
  return munmap(entry.mapped().mapping, entry.mapped().mapped_bytes);
}

const Allocation* holder_of(const char* address) {
  const std::lock_guard lock(mutex);
  auto found = allocations.upper_bound(address);
  if (found == allocations.begin()) return nullptr;
  --found;
  return address < found->first + found->second.bytes ? &found->second : nullptr;
}

int finish(Stream* stream) {
  if (stream->is_recording) return kRecording;
  const std::lock_guard lock(mutex);
  for (const auto& work : std::exchange(stream->queued, {})) work();
  return std::exchange(has_failed, false) ? kLaunchFailed : 0;
}

template <class T, class Value>
int give(T* place, Value value) {
  *place = value;
  return 0;
}

template <class T>
int destroy(T* object) {
  delete object;
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int cuInit(unsigned) { return 0; }
int cuDriverGetVersion(int* version) { return give(version, 13000); }
int cuDeviceGetCount(int* count) { return give(count, 1); }
int cuDeviceGet(int* device, int) { return give(device, 0); }
int cuDeviceGetName(char* name, int, int) {
  std::string_view("host's stand-in for a GPU").copy(name, 64);
  return 0;
}
int cuDeviceGetAttribute(int* value, int which, int) {
  return give(value, std::map<int, int>{{16, 3}, {75, 9}, {76, 0}, {97, kSharedBytes}}.at(which));
}
int cuDevicePrimaryCtxRetain(void** context, int) { return give(context, &mutex); }
int cuCtxPushCurrent_v2(void*) { return give(&contexts, contexts + 1); }
int cuCtxPopCurrent_v2(void**) { return give(&contexts, contexts - 1); }

int cuMemAlloc_v2(char** memory, size_t bytes) { return allocate(memory, bytes, false); }
int cuMemHostAlloc(char** memory, size_t bytes, unsigned) { return allocate(memory, bytes, true); }
int cuMemFree_v2(const char* memory) { return release(memory); }
int cuMemFreeHost(const char* memory) { return release(memory); }

int cuPointerGetAttributes(unsigned, int*, int** values, const char* address) {
  const Allocation* holder = holder_of(address);
  *values[0] = !holder ? 0 : holder->is_pinned ? 1 : 2;
  return give(values[1], 0);
}

int cuMemcpyAsync(char* to, const char* from, size_t bytes, Stream* stream) {
  if (holder_of(from)) return stream->add([=] { std::memcpy(to, from, bytes); });
  if (stream->is_recording) return kRecording;
  return stream->add(
      [to, staged = std::vector(from, from + bytes)] { std::ranges::copy(staged, to); });
}
int cuMemsetD8Async(void* memory, unsigned char value, size_t bytes, Stream* stream) {
  return stream->add([=] { std::memset(memory, value, bytes); });
}

int cuStreamCreate(Stream** stream, unsigned) { return give(stream, new Stream); }
int cuStreamDestroy_v2(Stream* stream) { return destroy(stream); }
int cuStreamSynchronize(Stream* stream) {
  const int earlier = stream->running.valid() ? stream->running.get() : 0;
  return earlier != 0 ? earlier : finish(stream);
}
/// Whoever asks has something to do meanwhile, so the work goes to another thread.
int cuStreamQuery(Stream* stream) {
  if (!stream->running.valid()) {
    stream->running = std::async(std::launch::async, [stream] {
      contexts = 1;
      return finish(stream);
    });
  }
  const auto state = stream->running.wait_for(std::chrono::milliseconds(5));
  return state == std::future_status::ready ? 0 : kNotReady;
}
int cuEventCreate(void** event, unsigned) { return give(event, &mutex); }
int cuEventDestroy_v2(void*) { return 0; }
int cuEventRecord(void*, void*) { return 0; }
int cuStreamWaitEvent(void*, void*, unsigned) { return 0; }

int cuFuncSetAttribute(void*, int, int bytes) {
  return size_t(bytes) > kSharedBytes ? kInvalid : 0;
}

int cuLaunchKernel(HostKernel kernel, unsigned blocks, unsigned, unsigned, unsigned threads,
                   unsigned, unsigned, unsigned shared_bytes, Stream* stream, void**,
                   void** extra) {
  if (blocks == 0 || threads > 1024 || threads % 32 != 0) return kInvalid;
  const auto* first = static_cast<const char*>(extra[1]);
  const std::vector arguments(first, first + *static_cast<size_t*>(extra[3]));
  return stream->add([=] {
    char* shared = nullptr;
    allocate(&shared, shared_bytes + 1, false);
    has_failed |= !run_grid(kernel, arguments.data(), blocks, threads, shared);
    release(shared);
  });
}

int cuStreamBeginCapture_v2(Stream* stream, int) { return give(&stream->is_recording, true); }
int cuStreamEndCapture(Stream* stream, Work** graph) {
  stream->is_recording = false;
  return give(graph, new Work(std::exchange(stream->recorded, {})));
}
int cuGraphInstantiateWithFlags(Work** instance, Work* graph, uint64_t) {
  return give(instance, new Work(*graph));
}
int cuGraphLaunch(Work* instance, Stream* stream) {
  for (const auto& work : *instance) stream->add(work);
  return 0;
}
int cuGraphDestroy(Work* graph) { return destroy(graph); }
int cuGraphExecDestroy(Work* instance) { return destroy(instance); }
}
// NOLINTEND(readability-identifier-naming)

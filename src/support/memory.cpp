#include "support/memory.h"

#include <sys/mman.h>
#ifdef __linux__
#include <sys/sysinfo.h>
#endif

#include <algorithm>

#include "support/text.h"

namespace tenfold {

namespace {

Memory own(void* memory, size_t bytes, [[maybe_unused]] bool huge) {
  if (!memory) fail(ErrorKind::Memory, "cannot allocate {} bytes", bytes);
#ifdef MADV_HUGEPAGE
  // As NumPy does: a pass over a large array otherwise spends much of its time on page faults.
  constexpr size_t kPage = 4096, kSmallestHuge = size_t{4} << 20;
  if (huge && bytes >= kSmallestHuge) {
    const size_t skipped = -reinterpret_cast<uintptr_t>(memory) % kPage;
    madvise(static_cast<char*>(memory) + skipped, (bytes - skipped) / kPage * kPage, MADV_HUGEPAGE);
  }
#endif
  return Memory(static_cast<std::byte*>(memory));
}

}  // namespace

void require_room([[maybe_unused]] size_t bytes) {
#ifdef __linux__
  constexpr size_t kSurelyFits = size_t{1} << 28;
  struct sysinfo machine{};
  if (bytes > kSurelyFits && sysinfo(&machine) == 0 &&
      bytes / machine.mem_unit > machine.totalram + machine.totalswap) {
    fail(ErrorKind::Memory, "cannot allocate {} bytes, which is more than this machine has", bytes);
  }
#endif
}

Memory allocate(size_t bytes) {
  require_room(bytes);
  return own(std::aligned_alloc(kAlignment, align_up(std::max<size_t>(bytes, 1))), bytes, true);
}

Memory allocate_zeroed(size_t bytes) {
  return own(std::calloc(std::max<size_t>(bytes, 1), 1), bytes, false);
}

size_t bytes_for(DType dtype, std::span<const int64_t> shape) {
  auto bytes = static_cast<int64_t>(size_of(dtype));
  bool overflowed = false;
  bool empty = false;
  for (const int64_t extent : shape) {
    if (extent < 0) fail(ErrorKind::Value, "negative extent in shape {}", to_string(shape));
    overflowed |= __builtin_mul_overflow(bytes, extent, &bytes);
    empty |= extent == 0;
  }
  if (overflowed && !empty) {
    fail(ErrorKind::Memory, "a {} array of shape {} is too big", name_of(dtype), to_string(shape));
  }
  return static_cast<size_t>(bytes);
}

std::vector<int64_t> dense_strides(std::span<const int64_t> shape, int64_t element_size) {
  std::vector<int64_t> strides(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = element_size;
    __builtin_mul_overflow(element_size, shape[axis], &element_size);
  }
  return strides;
}

}  // namespace tenfold

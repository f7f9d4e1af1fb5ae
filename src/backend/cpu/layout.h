// How a program is laid out as native functions, and the interface between those and the host.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "loops/memory.h"
#include "loops/program.h"

namespace tenfold::cpu {

/// Every generated function. It returns nonzero as soon as the host does.
using NativeFunction = int32_t (*)(void** table, void* workspace, int64_t chunk);

/// Generated code leaves to the host what is not arithmetic: an allocation, a call, a failed check,
/// a loop's poll for interrupts, or running the chunks of `kernel`. Nonzero means that it failed.
using HostHook = int32_t (*)(void* frame, int64_t statement, NativeFunction kernel);

/// The table holds these, then the address of each buffer, then each foreign function. So the code
/// holds no address, and can be cached.
inline constexpr int64_t kFrameEntry = 0;
inline constexpr int64_t kHookEntry = 1;
inline constexpr int64_t kFirstBufferEntry = 2;

inline constexpr const char* kEntryName = "tenfold_entry";

struct Layout {
  explicit Layout(const loops::Program& program);

  /// By the number under which the host knows them.
  std::vector<const loops::Statement*> statements;
  std::unordered_map<const loops::Statement*, int64_t> numbers;
  /// LLVM's time grows faster than a function's size, so a large program is cut into several.
  std::unordered_map<const loops::Statement*, int> functions;
  /// The buffers that are only scalars of one function, and never in memory.
  std::vector<bool> in_registers;
  loops::MemoryPlan memory;
};

}  // namespace tenfold::cpu

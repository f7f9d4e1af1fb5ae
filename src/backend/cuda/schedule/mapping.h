// How the points of one kernel are dealt out to threads, and how its sinks meet in memory.
//
// The axes form two groups. A reduction along some axes keeps the rows and folds the columns; any
// other kernel has one row. A team of threads shares each row, a block holds several teams, and the
// columns of a row may be split among blocks.
#pragma once

#include <vector>

#include "loops/program.h"

namespace tenfold::cuda {

inline constexpr int kWarp = 32;

/// What scheduling needs to know about the device.
struct Limits {
  int processors = 1;
  /// The most that one block can have.
  int64_t shared_bytes = 0;
  /// Whether floats must be summed in the same order on every run.
  bool reproducible = false;
};

/// How many threads a kernel deserves.
enum class Width : uint8_t { Thread, Block, Grid };

enum class Method : uint8_t {
  Direct,    ///< No other thread has this address, or those that do store the same value.
  RowTotal,  ///< Accumulated in a register, then across the team.
  Total,     ///< Accumulated in a register, then across the block.
  Atomic,    ///< A scatter, in any order.
  Runs,      ///< A scatter that stays in a register while a warp's addresses stay the same.
  InTurn,  ///< A scatter in a fixed order: equal addresses meet in the warp, and warps take turns.
};

/// A block's own copy of a scatter's target.
struct PrivateCopy {
  loops::BufferId target;
  ir::Combine combine;
  int64_t size;
  /// Threads spread over this many copies of each element, and so collide less.
  int64_t replicas = 1;
  /// In bytes, if the copy is in shared memory.
  std::optional<int64_t> shared_offset;
  /// Takes a row from each block. Without it, blocks update the target atomically.
  loops::BufferId partials = loops::kNone;
};

struct Mapping {
  /// From the slowest axis to the fastest.
  std::vector<int> row_axes, column_axes;
  /// Known unless an extent is a symbol.
  std::optional<int64_t> rows, columns;

  int threads = 1;
  int64_t blocks = 1;
  /// How many blocks should fit on a processor, which bounds a thread's registers.
  int resident_blocks = 1;
  int team = 1;
  /// Whether a team's threads are neighbours, or else those of neighbouring rows are.
  bool is_team_adjacent = true;
  /// The blocks that share a row. If unset, the kernel works that out and joins totals atomically.
  std::optional<int64_t> splits = 1;
  /// A thread loads this many points before it computes any, to keep the memory busy.
  int batch = 1;

  /// For each sink.
  std::vector<Method> methods;
  /// For each total that several blocks share: a buffer with each block's part.
  std::vector<loops::BufferId> partials;
  std::vector<PrivateCopy> copies;
  int64_t shared_bytes = 0;

  int teams() const { return threads / team; }
};

/// Kernels that together do the same, in each of which all reductions along axes keep the same
/// ones.
std::vector<loops::Kernel> separate_reductions(loops::Kernel kernel);

Width width_of(const loops::Kernel& kernel);

/// Whether a thread can load it for a later point before it computes this one.
bool is_streamed(const loops::Expr& expr, const loops::Kernel& kernel, const Mapping& mapping);

Mapping map_to_block(const loops::Kernel& kernel, const loops::Program& program, int threads,
                     const Limits& limits);

/// Adds the buffers for partial results to the program, and the kernels that join them to `merges`.
Mapping map_to_grid(const loops::Kernel& kernel, loops::Program& program, const Limits& limits,
                    std::vector<loops::Kernel>& merges);

}  // namespace tenfold::cuda

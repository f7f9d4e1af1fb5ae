// A program as launches on a GPU, and the statements between them that the host runs.
//
// A launch costs as much as thousands of instructions. So a large kernel gets a launch of its own,
// and each run of small statements, loops and checks included, shares a launch of one block.
// Nothing in this folder knows how CUDA spells any of it.
#pragma once

#include <memory>
#include <set>

#include "backend/cuda/schedule/mapping.h"
#include "loops/memory.h"

namespace tenfold::cuda {

/// A call that is queued on the device, where its arguments and results lie.
class DeviceWork : public ir::Routine {
 public:
  void run(std::span<const ArrayView> inputs, ir::Results& results) const final;
};

struct Launch : DeviceWork {
  std::string describe() const override;

  size_t number = 0;
  /// One kernel if `grid` is set. Otherwise kernels, checks, loops and branches.
  loops::Block body;
  std::optional<Mapping> grid;
  int threads = 1;
  /// Those whose addresses it takes, and those that live in its shared memory alone.
  std::vector<loops::BufferId> buffers, locals;
  std::set<loops::BufferId> written;
  /// It starts by fetching the mailbox's inputs, or ends by sending its outputs.
  bool receives = false, sends = false;
  /// An earlier launch may have failed a check, in which case this one must do nothing.
  bool follows_check = false;
};

/// The status, then the small inputs, then the small outputs. There is one in pinned memory and one
/// on the device, so all of them cross in one transfer each way.
struct Mailbox {
  /// The int64 words of the status. A failure is the number of a check, from 1.
  static constexpr int kFailure = 0, kInterrupt = 1, kFirstDetail = 2;
  static constexpr int64_t kAbsent = -1;

  /// In bytes.
  int64_t inputs = 0, outputs = 0, end = 0;
  std::vector<int64_t> offsets;
};

struct Schedule {
  Schedule(loops::Program lowered, const Limits& device);

  Limits limits;
  /// For the host. It has no kernel and no check: those are in calls of launches.
  loops::Program program;
  std::vector<std::shared_ptr<Launch>> launches;
  /// The checks inside the launches.
  std::vector<const loops::Check*> checks;
  /// For each buffer: whether it needs device memory.
  std::vector<bool> is_on_device;
  Mailbox mailbox;
  loops::MemoryPlan memory;
  /// The host reads nothing back along the way, so the work can be recorded once.
  bool is_fixed = false;
  /// A launch holds a loop that may be long, and that looks for an interrupt.
  bool has_long_loop = false;
};

/// For a statement inside a launch of one block: whether one thread runs all of it.
bool is_serial(const loops::Statement& statement);

/// A loop on the device looks for an interrupt after this many steps.
inline constexpr int64_t kStepsBetweenPolls = 1 << 14;
bool polls(const loops::Loop& loop);

}  // namespace tenfold::cuda

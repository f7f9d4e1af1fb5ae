// One caller's stream and workspace, and the host's part in running a schedule.
#pragma once

#include <optional>
#include <vector>

#include "backend/cuda/driver/device.h"
#include "backend/cuda/linalg.h"
#include "backend/cuda/schedule/schedule.h"
#include "support/memory.h"

namespace tenfold::cuda {

/// A schedule's kernels and constants on a device, which all callers share.
struct Loaded {
  /// Needs the device to be current, as does all that follows.
  Loaded(const Schedule& planned, const Device& owner);

  const Schedule& schedule;
  const Device& device;
  Resource module, constant_memory;
  /// For each launch, and for each buffer.
  std::vector<Handle> kernels;
  std::vector<void*> constants;
};

class Frame : private ir::Results {
 public:
  explicit Frame(const Loaded& loaded);

  /// An input, or the memory that `outputs` gives, may be the device's.
  void run(std::span<const ArrayView> inputs, ir::Results& outputs);

 private:
  /// What the host has of a buffer.
  struct HostSide {
    /// Its elements, if the host holds the ones that count.
    void* data = nullptr;
    /// Its one int64, for as long as no kernel writes it.
    std::optional<int64_t> number;
    /// The caller's memory for an output.
    void* destination = nullptr;
    size_t bytes = 0;
    /// For a host routine's result.
    Memory memory;
    Object object;
  };

  struct Slot {
    Resource memory;
    size_t capacity = 0;
  };

  void send(std::span<const ArrayView> inputs);
  void work();
  void enqueue_all();
  void collect();
  /// Waits for the device, and throws if a check has failed there.
  void wait();
  std::optional<Error> failure() const;
  /// Makes the frame fit for the next call, and returns what had failed on the device.
  std::optional<Error> settle();

  void execute(const loops::Block& block);
  void execute(const loops::Loop& loop);
  void execute(const loops::Call& call);
  void execute(const loops::Allocate& allocate);
  void execute(const Launch& launch);

  /// For the results of the routine that is running.
  void* allocate(size_t position, DType dtype, std::span<const int64_t> shape) override;
  void provide(loops::BufferId id, std::span<const int64_t> shape);
  void* reserve(Slot& slot, size_t bytes);
  std::byte* in_mailbox(const Resource& mailbox, loops::BufferId id) const;
  bool is_in_mailbox(loops::BufferId id) const;

  int64_t read(const loops::Cell& cell);
  int64_t value_of(const loops::Count& count);
  std::vector<int64_t> values_of(const loops::Counts& counts);
  volatile int64_t* status() const { return static_cast<int64_t*>(pinned_.get()); }

  const Loaded& loaded_;
  const Schedule& schedule_;
  const loops::Program& program_;
  Stream stream_;
  LibraryState libraries_;
  Resource workspace_, mailbox_, pinned_;
  /// For temporaries of unknown size; then, by buffer, for large inputs and outputs.
  std::vector<Slot> slots_, externals_;

  /// For each buffer.
  std::vector<void*> addresses_;
  std::vector<HostSide> host_;
  std::vector<loops::BufferId> outputs_;

  /// The graph holds these addresses. It is recorded once a call repeats them.
  Resource graph_;
  std::vector<void*> last_addresses_;
  bool has_run_ = false;
  int failed_recordings_ = 0;

  ir::Results* results_ = nullptr;
  const loops::Call* running_ = nullptr;
  bool is_running_on_host_ = false;
};

}  // namespace tenfold::cuda

// The state of one call of generated code, and the statements that the code leaves to the host.
#pragma once

#include <exception>
#include <vector>

#include "backend/cpu/layout.h"
#include "support/memory.h"

namespace tenfold::cpu {

/// Reused from call to call, so that a call in the steady state allocates only its outputs.
class Frame : private ir::Results {
 public:
  Frame(const loops::Program& program, const Layout& layout, int threads);

  void run(NativeFunction entry, std::span<const ArrayView> inputs, ir::Results& outputs);

 private:
  struct Slot {
    Memory memory;
    size_t capacity = 0;
  };

  static int32_t hook(void* frame, int64_t statement, NativeFunction kernel) noexcept;
  void execute(const loops::Statement& statement, NativeFunction kernel);
  void execute(const loops::Call& call);
  void execute(const loops::Allocate& allocate);
  void run_chunks(int64_t count, NativeFunction kernel);

  /// For the results of the routine that is running.
  void* allocate(size_t position, DType dtype, std::span<const int64_t> shape) override;
  void provide(loops::BufferId buffer, std::span<const int64_t> shape, bool zeroed);

  void*& start_of(loops::BufferId buffer) { return table_[kFirstBufferEntry + buffer]; }
  int64_t value_of(const loops::Count& count);
  std::span<const int64_t> values_of(const loops::Counts& counts);

  const loops::Program& program_;
  const Layout& layout_;
  int threads_;
  std::vector<void*> table_;
  Memory workspace_;
  std::vector<Slot> slots_;
  std::vector<Object> objects_;

  ir::Results* outputs_ = nullptr;
  const loops::Call* running_ = nullptr;
  std::exception_ptr failure_;
  std::vector<int64_t> extents_;
  std::vector<ArrayView> arguments_;
};

}  // namespace tenfold::cpu

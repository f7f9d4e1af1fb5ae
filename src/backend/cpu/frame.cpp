#include "backend/cpu/frame.h"

#include <algorithm>

#include "loops/declared.h"
#include "support/interrupt.h"
#include "support/overloaded.h"
#include "support/text.h"
#include "support/thread_pool.h"

namespace tenfold::cpu {

using namespace loops;

Frame::Frame(const Program& program, const Layout& layout, int threads)
    : program_(program),
      layout_(layout),
      threads_(threads),
      table_(kFirstBufferEntry + program.buffers.size()),
      workspace_(tenfold::allocate(layout.memory.workspace_bytes)),
      slots_(layout.memory.slot_count) {
  table_[kFrameEntry] = this;
  table_[kHookEntry] = reinterpret_cast<void*>(HostHook{hook});
  objects_.reserve(std::ranges::count(program.buffers, DType::Object, &Buffer::dtype));
  for (BufferId id = 0; id < std::ssize(program.buffers); ++id) {
    const Buffer& buffer = program.buffers[id];
    const int64_t offset = layout.memory.offsets[id];
    if (offset != MemoryPlan::kAbsent) {
      start_of(id) = workspace_.get() + offset;
    } else if (buffer.kind == Buffer::Kind::Constant) {
      start_of(id) = buffer.data.raw();
    } else if (buffer.kind == Buffer::Kind::Temporary && buffer.dtype == DType::Object) {
      start_of(id) = &objects_.emplace_back();
    }
  }
  for (const auto& function : program.foreign)
    table_.push_back(reinterpret_cast<void*>(function->call));
}

void Frame::run(NativeFunction entry, std::span<const ArrayView> inputs, ir::Results& outputs) {
  outputs_ = &outputs;
  // The inputs are the first buffers.
  for (size_t i = 0; i < inputs.size(); ++i) table_[kFirstBufferEntry + i] = inputs[i].data;
  for (const auto& [buffer, input, axis] : program_.symbols) {
    *static_cast<int64_t*>(start_of(buffer)) = inputs[input].shape[axis];
  }
  for (const Allocate& output : program_.fixed_outputs) execute(output);
  const int32_t status = entry(table_.data(), workspace_.get(), 0);
  for (Object& object : objects_) object = nullptr;
  if (status != 0) std::rethrow_exception(std::exchange(failure_, nullptr));
}

int32_t Frame::hook(void* frame, int64_t statement, NativeFunction kernel) noexcept {
  auto& self = *static_cast<Frame*>(frame);
  try {
    self.execute(*self.layout_.statements[statement], kernel);
  } catch (...) {
    // Generated code has no tables for unwinding, so the exception goes around it.
    self.failure_ = std::current_exception();
  }
  return self.failure_ ? 1 : 0;
}

void Frame::execute(const Statement& statement, NativeFunction kernel) {
  std::visit(Overloaded{[&](const Kernel& split) { run_chunks(value_of(split.chunks), kernel); },
                        [&](const Check& check) {
                          failure_ = std::make_exception_ptr(
                              check.failure->error(values_of(check.details)));
                        },
                        [&](const CopyObject& copy) {
                          *static_cast<Object*>(start_of(copy.to)) =
                              *static_cast<Object*>(start_of(copy.from));
                        },
                        [](const Loop&) { poll_interrupt(); }, [](const Branch&) {},
                        [&](const auto& other) { execute(other); }},
             statement.node);
}

void Frame::run_chunks(int64_t count, NativeFunction kernel) {
  struct Job {
    NativeFunction kernel;
    void** table;
    void* workspace;
  } job{kernel, table_.data(), workspace_.get()};
  const auto run_chunk = [](void* context, int64_t chunk) {
    const Job& shared = *static_cast<Job*>(context);
    shared.kernel(shared.table, shared.workspace, chunk);
  };
  parallel_for(count, threads_, run_chunk, &job);
}

void Frame::execute(const Allocate& allocate) {
  provide(allocate.buffer, values_of(allocate.shape), allocate.zeroed);
}

void Frame::execute(const Call& call) {
  extents_.clear();
  for (const Argument& argument : call.arguments) {
    for (const Count& count : argument.shape) extents_.push_back(value_of(count));
  }
  arguments_.clear();
  const int64_t* shape = extents_.data();
  for (const auto& [start, dtype, counts] : call.arguments) {
    char* data = static_cast<char*>(start_of(start.buffer)) + start.offset * size_of(dtype);
    arguments_.push_back({data, dtype, {shape, counts.size()}});
    shape += counts.size();
  }
  running_ = &call;
  call.routine->run(arguments_, *this);
}

void* Frame::allocate(size_t position, DType dtype, std::span<const int64_t> shape) {
  const Call::Result& result = running_->results.at(position);
  const Buffer& buffer = program_.buffers[result.buffer];
  require_declared_result(*running_, position, program_, dtype, shape);
  if (!buffer.size) provide(result.buffer, shape, false);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (result.extents[axis] != kNone)
      *static_cast<int64_t*>(start_of(result.extents[axis])) = shape[axis];
  }
  return start_of(result.buffer);
}

void Frame::provide(BufferId id, std::span<const int64_t> shape, bool zeroed) {
  const Buffer& buffer = program_.buffers[id];
  if (buffer.kind == Buffer::Kind::Output) {
    start_of(id) = outputs_->allocate(buffer.position, buffer.dtype, shape);
    return;
  }
  const size_t bytes = bytes_for(buffer.dtype, shape);
  Slot& slot = slots_[layout_.memory.slots[id]];
  if (zeroed || bytes > slot.capacity || !slot.memory) {
    slot = {};
    slot = {zeroed ? allocate_zeroed(bytes) : tenfold::allocate(bytes), bytes};
  }
  start_of(id) = slot.memory.get();
}

int64_t Frame::value_of(const Count& count) {
  if (count.is_constant()) return count.factor;
  return count.factor * static_cast<int64_t*>(start_of(count.symbol.buffer))[count.symbol.offset];
}

std::span<const int64_t> Frame::values_of(const Counts& counts) {
  extents_.clear();
  for (const Count& count : counts) extents_.push_back(value_of(count));
  return extents_;
}

}  // namespace tenfold::cpu

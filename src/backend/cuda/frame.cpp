#include "backend/cuda/frame.h"

#include <algorithm>
#include <cstring>

#include "backend/cuda/driver/nvrtc.h"
#include "backend/cuda/source/launch.h"
#include "loops/declared.h"
#include "support/interrupt.h"
#include "support/overloaded.h"
#include "support/text.h"

namespace tenfold::cuda {
namespace {

using namespace loops;

/// A recording can fail by chance, when another thread waits for the whole device.
constexpr int kMostFailedRecordings = 3;

std::byte* at(void* start, int64_t offset) { return static_cast<std::byte*>(start) + offset; }

}  // namespace

Loaded::Loaded(const Schedule& planned, const Device& owner)
    : schedule(planned), device(owner), constants(planned.program.buffers.size()) {
  if (!schedule.launches.empty()) module = load_source(device, source_of(schedule));
  for (const auto& launch : schedule.launches) {
    device.driver.find_function(&kernels.emplace_back(), module.get(),
                                kernel_name(*launch).c_str());
    if (!launch->grid || launch->grid->shared_bytes == 0) continue;
    device.driver.set_function_attribute(kernels.back(), Driver::kDynamicSharedMemory,
                                         static_cast<int>(launch->grid->shared_bytes));
  }
  const std::vector<Buffer>& buffers = schedule.program.buffers;
  std::vector<std::pair<size_t, int64_t>> places;
  size_t bytes = 0;
  for (size_t id = 0; id < buffers.size(); ++id) {
    if (buffers[id].kind != Buffer::Kind::Constant || !schedule.is_on_device[id]) continue;
    places.emplace_back(id, bytes);
    bytes += align_up(buffers[id].data.bytes(), 256);
  }
  if (places.empty()) return;
  constant_memory = device.allocate(bytes);
  const Stream stream(device);
  for (const auto& [id, offset] : places) {
    constants[id] = at(constant_memory.get(), offset);
    stream.copy(constants[id], buffers[id].data.raw(), buffers[id].data.bytes());
  }
  stream.wait();
}

Frame::Frame(const Loaded& loaded)
    : loaded_(loaded),
      schedule_(loaded.schedule),
      program_(schedule_.program),
      stream_(loaded.device),
      libraries_(stream_),
      workspace_(loaded.device.allocate(schedule_.memory.workspace_bytes)),
      mailbox_(loaded.device.allocate(schedule_.mailbox.end)),
      pinned_(loaded.device.allocate_pinned(schedule_.mailbox.end)),
      slots_(schedule_.memory.slot_count),
      externals_(program_.buffers.size()),
      addresses_(loaded.constants),
      host_(program_.buffers.size()) {
  std::memset(pinned_.get(), 0, schedule_.mailbox.end);
  stream_.clear(mailbox_.get(), schedule_.mailbox.end);
  for (BufferId id = 0; id < std::ssize(program_.buffers); ++id) {
    const Buffer& buffer = program_.buffers[id];
    const int64_t offset = schedule_.memory.offsets[id];
    if (offset != MemoryPlan::kAbsent) addresses_[id] = at(workspace_.get(), offset);
    if (is_in_mailbox(id)) addresses_[id] = in_mailbox(mailbox_, id);
    if (buffer.dtype == DType::Object) host_[id].data = &host_[id].object;
    if (buffer.kind == Buffer::Kind::Constant) host_[id].data = buffer.data.raw();
    if (buffer.kind == Buffer::Kind::Output && buffer.dtype != DType::Object)
      outputs_.push_back(id);
  }
}

// ---- A call

void Frame::run(std::span<const ArrayView> inputs, ir::Results& outputs) {
  results_ = &outputs;
  try {
    send(inputs);
    for (const Allocate& output : program_.fixed_outputs) execute(output);
    work();
    collect();
  } catch (const Error&) {
    // The host runs ahead of the device, so a check there may have failed first.
    if (std::optional<Error> earlier = settle()) throw Error(*earlier);
    throw;
  } catch (...) {
    settle();
    throw;
  }
  for (HostSide& side : host_) side.object = nullptr;
}

void Frame::send(std::span<const ArrayView> inputs) {
  bool has_device_input = false;
  // The inputs are the first buffers.
  for (BufferId id = 0; id < std::ssize(inputs); ++id) {
    const ArrayView& input = inputs[id];
    const bool is_on_device = input.dtype != DType::Object && loaded_.device.holds(input.data);
    has_device_input |= is_on_device;
    host_[id].data = is_on_device ? nullptr : input.data;
    const size_t bytes = input.size() * size_of(input.dtype);
    if (is_on_device) {
      addresses_[id] = input.data;
    } else if (is_in_mailbox(id)) {
      addresses_[id] = in_mailbox(mailbox_, id);
      if (bytes > 0) std::memcpy(in_mailbox(pinned_, id), input.data, bytes);
    } else if (schedule_.is_on_device[id]) {
      addresses_[id] = reserve(externals_[id], bytes);
      stream_.copy(addresses_[id], input.data, bytes);
    }
  }
  for (const auto& [id, input, axis] : program_.symbols) {
    host_[id].number = inputs[input].shape[axis];
    if (is_in_mailbox(id)) std::memcpy(in_mailbox(pinned_, id), &inputs[input].shape[axis], 8);
  }
  if (has_device_input) stream_.follow_default_stream();
}

void Frame::work() {
  if (!schedule_.is_fixed || failed_recordings_ == kMostFailedRecordings) return enqueue_all();
  if (!has_run_ || addresses_ != last_addresses_) {
    graph_ = nullptr;
    has_run_ = false;
    enqueue_all();
    last_addresses_ = addresses_;
    has_run_ = true;
    return;
  }
  if (!graph_) graph_ = stream_.record([&] { enqueue_all(); });
  if (graph_) return stream_.replay(graph_);
  ++failed_recordings_;
  enqueue_all();
}

void Frame::enqueue_all() {
  const Mailbox& mailbox = schedule_.mailbox;
  const auto& launches = schedule_.launches;
  if (launches.empty() || !launches.front()->receives) {
    stream_.copy(at(mailbox_.get(), mailbox.inputs), at(pinned_.get(), mailbox.inputs),
                 mailbox.outputs - mailbox.inputs);
  }
  execute(program_.body);
  if (std::ranges::none_of(launches, [](const auto& launch) { return launch->sends; })) {
    stream_.copy(at(pinned_.get(), mailbox.outputs), at(mailbox_.get(), mailbox.outputs),
                 mailbox.end - mailbox.outputs);
  }
}

void Frame::collect() {
  wait();
  bool is_copying = false;
  for (const BufferId id : outputs_) {
    const HostSide& side = host_[id];
    const void* source = schedule_.is_on_device[id] ? addresses_[id] : side.data;
    if (source == side.destination || side.bytes == 0) continue;
    if (is_in_mailbox(id)) {
      std::memcpy(side.destination, in_mailbox(pinned_, id), side.bytes);
    } else {
      stream_.copy(side.destination, source, side.bytes);
      is_copying = true;
    }
  }
  if (is_copying) stream_.wait();
}

void Frame::wait() {
  while (schedule_.has_long_loop && !stream_.is_idle()) poll_interrupt();
  stream_.wait();
  if (std::optional<Error> error = failure()) throw Error(*error);
}

std::optional<Error> Frame::failure() const {
  const int64_t number = status()[Mailbox::kFailure];
  if (number == 0) return std::nullopt;
  const Check& check = *schedule_.checks[number - 1];
  const auto* words = static_cast<const int64_t*>(pinned_.get());
  return check.failure->error({words + Mailbox::kFirstDetail, check.details.size()});
}

std::optional<Error> Frame::settle() {
  for (HostSide& side : host_) side.object = nullptr;
  status()[Mailbox::kInterrupt] = 1;
  stream_.wait();
  std::optional<Error> error = failure();
  std::memset(pinned_.get(), 0, schedule_.mailbox.inputs);
  stream_.clear(mailbox_.get(), schedule_.mailbox.inputs);
  if (error) return error;
  // What a call took before it ran out of memory must not crowd out the next.
  for (Slot& slot : slots_) slot = {};
  for (Slot& slot : externals_) slot = {};
  return std::nullopt;
}

// ---- Statements

void Frame::execute(const Block& block) {
  const Overloaded execute_one{
      [&](const Branch& branch) {
        execute(read(branch.condition) ? branch.if_true : branch.if_false);
      },
      [&](const CopyObject& copy) {
        *static_cast<Object*>(host_[copy.to].data) = *static_cast<Object*>(host_[copy.from].data);
      },
      [](const Kernel&) {}, [](const Check&) {}, [&](const auto& other) { execute(other); }};
  for (const Statement& statement : block) std::visit(execute_one, statement.node);
}

void Frame::execute(const Loop& loop) {
  const int64_t count = value_of(loop.count);
  for (int64_t step = 0; step < count; ++step) {
    execute(loop.body);
    if (loop.stop.buffer != kNone && read(loop.stop)) break;
    if (schedule_.is_fixed) continue;
    if (status()[Mailbox::kFailure] != 0) wait();
    poll_interrupt();
  }
}

void Frame::execute(const Launch& launch) {
  std::vector<void*> addresses{mailbox_.get(), pinned_.get()};
  for (const BufferId id : launch.buffers) addresses.push_back(addresses_[id]);
  for (const BufferId id : launch.written) host_[id].number.reset();
  stream_.launch(loaded_.kernels[launch.number], launch.grid ? launch.grid->blocks : 1,
                 launch.threads, launch.grid ? launch.grid->shared_bytes : 0, addresses);
}

void Frame::execute(const Allocate& allocate) {
  const BufferId id = allocate.buffer;
  provide(id, values_of(allocate.shape));
  if (allocate.zeroed) stream_.clear(addresses_[id], host_[id].bytes);
}

void Frame::execute(const Call& call) {
  if (const auto* launch = dynamic_cast<const Launch*>(call.routine.get())) return execute(*launch);
  const auto* library = dynamic_cast<const LibraryCall*>(call.routine.get());
  std::vector<Array> arguments;
  // A routine must not run on what a failed check was to guard.
  if (!library) wait();
  for (const auto& [start, dtype, counts] : call.arguments) {
    const auto offset = static_cast<int64_t>(start.offset * size_of(dtype));
    HostSide& side = host_[start.buffer];
    void* held = library ? addresses_[start.buffer] : side.number ? &*side.number : side.data;
    if (held || library) {
      arguments.emplace_back(dtype, values_of(counts), at(held, offset), nullptr);
      continue;
    }
    const Array& copy = arguments.emplace_back(dtype, values_of(counts));
    stream_.copy(copy.raw(), at(addresses_[start.buffer], offset), copy.bytes());
    stream_.wait();
  }
  std::vector<ArrayView> views(arguments.size());
  std::ranges::transform(arguments, views.begin(), &Array::view);
  running_ = &call;
  is_running_on_host_ = !library;
  if (library) return library->enqueue(views, *this, libraries_);
  call.routine->run(views, *this);
  for (const Call::Result& result : call.results) {
    HostSide& side = host_[result.buffer];
    if (!schedule_.is_on_device[result.buffer]) continue;
    stream_.copy(addresses_[result.buffer], side.memory.get(), side.bytes);
    stream_.wait();
    side.memory = nullptr;
  }
}

// ---- Memory

void* Frame::allocate(size_t position, DType dtype, std::span<const int64_t> shape) {
  const Call::Result& result = running_->results.at(position);
  const BufferId id = result.buffer;
  const Buffer& buffer = program_.buffers[id];
  require_declared_result(*running_, position, program_, dtype, shape);
  if (dtype == DType::Object) return host_[id].data;
  if (!buffer.size) provide(id, shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const BufferId extent = result.extents[axis];
    if (extent == kNone) continue;
    int64_t& number = host_[extent].number.emplace(shape[axis]);
    if (schedule_.is_on_device[extent]) {
      stream_.copy(addresses_[extent], &number, sizeof number);
      stream_.wait();
    } else {
      host_[extent].data = &number;
    }
  }
  HostSide& side = host_[id];
  side.number.reset();
  if (!is_running_on_host_) return addresses_[id];
  side.bytes = bytes_for(dtype, shape);
  side.memory = tenfold::allocate(side.bytes);
  if (!schedule_.is_on_device[id]) side.data = side.memory.get();
  return side.memory.get();
}

void Frame::provide(BufferId id, std::span<const int64_t> shape) {
  const Buffer& buffer = program_.buffers[id];
  HostSide& side = host_[id];
  side.bytes = bytes_for(buffer.dtype, shape);
  if (buffer.kind != Buffer::Kind::Output) {
    if (!schedule_.is_on_device[id]) return;
    addresses_[id] = reserve(slots_[schedule_.memory.slots[id]], side.bytes);
    return;
  }
  side.destination = results_->allocate(buffer.position, buffer.dtype, shape);
  if (buffer.dtype == DType::Object) side.data = side.destination;
  if (!schedule_.is_on_device[id]) return;
  addresses_[id] = loaded_.device.holds(side.destination) ? side.destination
                   : is_in_mailbox(id)                    ? in_mailbox(mailbox_, id)
                                                          : reserve(externals_[id], side.bytes);
}

void* Frame::reserve(Slot& slot, size_t bytes) {
  if (bytes > slot.capacity || !slot.memory) {
    if (slot.memory) stream_.wait();
    slot = {};
    slot = {loaded_.device.allocate(bytes), bytes};
  }
  return slot.memory.get();
}

bool Frame::is_in_mailbox(BufferId id) const {
  return schedule_.mailbox.offsets[id] != Mailbox::kAbsent;
}

std::byte* Frame::in_mailbox(const Resource& mailbox, BufferId id) const {
  return at(mailbox.get(), schedule_.mailbox.offsets[id]);
}

/// An int64 or a bool.
int64_t Frame::read(const Cell& cell) {
  const Buffer& buffer = program_.buffers[cell.buffer];
  HostSide& side = host_[cell.buffer];
  if (side.number) return *side.number;
  const auto bytes = static_cast<int64_t>(size_of(buffer.dtype));
  int64_t number = 0;
  if (side.data) {
    std::memcpy(&number, at(side.data, cell.offset * bytes), bytes);
    return number;
  }
  if (schedule_.has_long_loop) wait();
  stream_.copy(&number, at(addresses_[cell.buffer], cell.offset * bytes), bytes);
  wait();
  if (buffer.size == 1 && buffer.kind == Buffer::Kind::Temporary) side.number = number;
  return number;
}

int64_t Frame::value_of(const Count& count) {
  return count.is_constant() ? count.factor : count.factor * read(count.symbol);
}

std::vector<int64_t> Frame::values_of(const Counts& counts) {
  std::vector<int64_t> values;
  for (const Count& count : counts) values.push_back(value_of(count));
  return values;
}

}  // namespace tenfold::cuda

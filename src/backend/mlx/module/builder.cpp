#include "backend/mlx/module/builder.h"

#include <algorithm>
#include <atomic>

#include "backend/mlx/module/operations.h"
#include "mlx/compile_impl.h"
#include "mlx/ops.h"
#include "mlx/version.h"

namespace tenfold::backend::mlx {
namespace {

using ir::Op;
using Kind = Instruction::Kind;
using ArrayFunction = std::function<Arrays(const Arrays&)>;

mx::Shape shape_of(const Output& output, Frame& frame) {
  return stored_shape(frame.extents(output.shape));
}

}  // namespace

#if MLX_VERSION_NUMERIC < 32000
/// This release erases traces only from the calling thread's cache, which ends with the thread,
/// before static objects do.
struct TraceCache {
  TraceCache() {
    mx::detail::compile_cache_empty();
    thread_local const struct Lifetime {
      Lifetime() { is_alive = true; }
      ~Lifetime() { is_alive = false; }
    } lifetime;
  }
  static void erase(uintptr_t id) {
    if (is_alive) mx::detail::compile_erase(id);
  }
  static inline thread_local bool is_alive = false;
};
#else
struct TraceCache {
  void erase(uintptr_t id) const { mx::detail::compile_erase(cache, id); }
  mx::detail::CompileCacheWeakPtr cache = mx::detail::compile_cache();
};
#endif

/// A segment under MLX's `compile`, which keeps the trace in a cache of the thread's.
struct Builder::Trace {
  explicit Trace(ArrayFunction function) : replay(mx::detail::compile(std::move(function), id)) {}
  ~Trace() { cache.erase(id); }

  /// MLX's own names are addresses, which are even, and which come round again.
  static uintptr_t unique_id() {
    static std::atomic<uintptr_t> next{1};
    return next.fetch_add(2, std::memory_order_relaxed);
  }

  uintptr_t id = unique_id();
  TraceCache cache;
  ArrayFunction replay;
};

Builder::Builder(const Plan& plan, std::vector<Held>& constants)
    : plan_(plan),
      constants_(constants),
      streams_(Streams::of_this_thread()),
      device_(streams_.on(plan.abilities.device)),
      cpu_(streams_.on(Device::Cpu)) {}

Builder::~Builder() = default;

mx::Stream Builder::stream_for(DType dtype) const {
  return dtype == DType::Float64 ? cpu_ : device_;
}

void Builder::add(const Instruction& instruction, Frame& frame) {
  Arrays results = results_of(instruction, frame);
  for (size_t i = 0; i < results.size(); ++i) {
    frame.set(instruction.outputs[i].slot, std::move(results[i]));
  }
}

void Builder::add(const Segment& segment, Frame& frame) {
  if (!segment.is_traced) {
    for (const Instruction& instruction : segment.instructions) add(instruction, frame);
    return;
  }
  Arrays results = trace_of(segment).replay(frame.arrays(segment.inputs));
  for (size_t i = 0; i < results.size(); ++i) frame.set(segment.outputs[i], std::move(results[i]));
}

const Builder::Trace& Builder::trace_of(const Segment& segment) {
  std::unique_ptr<Trace>& trace = traces_[&segment];
  if (trace) return *trace;
  trace = std::make_unique<Trace>([this, &segment](const Arrays& inputs) {
    Frame frame(plan_, constants_);
    for (size_t i = 0; i < inputs.size(); ++i) frame.set(segment.inputs[i], inputs[i]);
    for (const Instruction& instruction : segment.instructions) add(instruction, frame);
    return frame.arrays(segment.outputs);
  });
  return *trace;
}

Arrays Builder::results_of(const Instruction& instruction, Frame& frame) {
  const mx::Stream stream = instruction.on_cpu ? cpu_ : device_;
  const Operation& first = instruction.operations[0];
  std::vector<mx::Shape> shapes;
  for (const Output& output : instruction.outputs) {
    shapes.push_back(shape_of(output, frame));
    if (instruction.kind != Kind::View) require_memory(shapes.back(), stored_type(output.dtype));
  }
  if (instruction.kind == Kind::Host) {
    return offloaded_operation(first, frame.arrays(instruction.inputs), std::move(shapes),
                               streams_);
  }
  const mx::Shape& shape = shapes[0];
  if (std::ranges::count(shape, 0) > 0) {
    Arrays empty;
    for (const Output& output : instruction.outputs) {
      empty.push_back(blank(shape, stored_type(output.dtype)));
    }
    return empty;
  }
  if (instruction.kind == Kind::View) return {view(instruction, frame, stream)};
  Arrays inputs = frame.arrays(instruction.inputs);
  if (instruction.kind == Kind::Kernel) {
    const auto [entry, is_new] = kernels_.try_emplace(&instruction, instruction, plan_, stream);
    if (is_new && stream.device == mx::Device::cpu) streams_.expect_compiling();
    return entry->second(std::move(inputs), std::move(shapes));
  }
  if (is_elementwise(first.node->op)) return {elementwise_operation(*first.node, inputs, stream)};
  return {tensor_operation(*first.node, inputs, frame.extents(first.starts), shape, plan_.abilities,
                           stream)};
}

mx::array Builder::view(const Instruction& instruction, Frame& frame, mx::Stream stream) const {
  const mx::array& source = frame[instruction.inputs[0]].as_array();
  Window window(source.shape());
  for (const auto& [node, inputs, starts, outputs, positions] : instruction.operations) {
    const mx::Shape shape = shape_of(outputs[0], frame);
    switch (node->op) {
      case Op::Transpose: window.transpose(node->ints()); break;
      case Op::Slice: window.slice(frame.extents(starts), node->ints(), shape); break;
      case Op::Broadcast: window.broadcast(shape); break;
      default: window.reshape(shape);
    }
  }
  const mx::array seen = window.of(source, stream);
  return instruction.copies ? mx::contiguous(seen, false, stream) : seen;
}

}  // namespace tenfold::backend::mlx

#include "backend/mlx/module/run.h"

#include <algorithm>
#include <deque>

#include "backend/mlx/results.h"
#include "mlx/ops.h"
#include "support/interrupt.h"

namespace tenfold::backend::mlx {
namespace {

using ir::Op;
using ir::Scalar;

/// A loop waits for MLX this often, which bounds MLX's graph and lets an interrupt through.
constexpr int64_t kStepsPerWait = 64;

bool is_pending(const Held& held) { return held.array && !is_computed(*held.array); }

/// Gives a host routine MLX's memory to write its results in.
class SlotResults : public ir::Results {
 public:
  SlotResults(Frame& frame, Slot first) : frame_(frame), first_(first) {}

  void* allocate(size_t position, DType dtype, std::span<const int64_t> shape) override {
    Held& held = frame_[first_ + static_cast<Slot>(position)] = {};
    if (dtype == DType::Object) return &held.object;
    return held.array.emplace(blank(stored_shape(shape), stored_type(dtype))).data<char>();
  }

 private:
  Frame& frame_;
  Slot first_;
};

/// The rows of a loop's output. MLX joins them a batch at a time.
class Stack {
 public:
  Stack(DType dtype, Extents row, mx::Stream stream)
      : dtype_(dtype), shape_(std::move(row)), stream_(stream) {
    shape_.insert(shape_.begin(), 1);
  }

  void push(const mx::array& row) { rows_.push_back(row); }
  void list_pending(Arrays& pending) const {
    pending.insert(pending.end(), rows_.begin(), rows_.end());
    if (!batches_.empty()) pending.push_back(batches_.back());
  }

  /// Cheapest once the rows are computed.
  void join_rows() {
    if (rows_.empty()) return;
    if (rows_[0].size() > 0) {
      Window with_axis(rows_[0].shape());
      with_axis.reshape(shape_for(1));
      for (mx::array& row : rows_) row = with_axis.of(row, stream_);
      batches_.push_back(mx::concatenate(std::move(rows_), 0, stream_));
    }
    rows_.clear();
  }

  mx::array finish(int64_t taken, int64_t count) {
    const mx::Shape whole = shape_for(count);
    if (std::ranges::count(whole, 0) > 0) return blank(whole, stored_type(dtype_));
    require_memory(whole, stored_type(dtype_));
    join_rows();
    if (taken < count) {
      batches_.push_back(mx::zeros(shape_for(count - taken), stored_type(dtype_), stream_));
    }
    return mx::concatenate(std::move(batches_), 0, stream_);
  }

 private:
  mx::Shape shape_for(int64_t rows) {
    shape_[0] = rows;
    return stored_shape(shape_);
  }

  DType dtype_;
  Extents shape_;
  mx::Stream stream_;
  Arrays rows_, batches_;
};

class Run {
 public:
  Run(const Plan& plan, std::vector<Held>& constants, Builder& builder)
      : plan_(plan), builder_(builder), frame_(plan, constants) {}

  void call(std::span<const ArrayView> arguments, ir::Results& results) {
    for (size_t i = 0; i < arguments.size(); ++i) {
      const auto& [slot, extents] = plan_.arguments[i];
      frame_[slot] = Held::of(arguments[i], plan_.abilities);
      for (size_t axis = 0; axis < extents.size(); ++axis) {
        if (extents[axis] != Size::kNone) set_integer(extents[axis], arguments[i].shape[axis]);
      }
    }
    std::vector<Held> values = run(plan_.top);
    wait_for(values);
    auto* const takes_arrays = dynamic_cast<MlxResults*>(&results);
    for (size_t i = 0; i < values.size(); ++i) {
      const DType dtype = plan_.dtype_of(plan_.top.results[i]);
      if (void* array = takes_arrays ? takes_arrays->array_for(i) : nullptr) {
        values[i].as_array();
        *static_cast<mx::array*>(array) = handed_over(std::move(*values[i].array), dtype);
      } else if (dtype == DType::Object) {
        *static_cast<Object*>(results.allocate(i, dtype, {})) = values[i].object;
      } else {
        const HostView held(values[i].as_array(), dtype);
        held.view().copy_to(results.allocate(i, dtype, held.view().shape));
      }
    }
  }

  void operator()(const Instruction& view) { builder_.add(view, frame_); }
  void operator()(const Segment& segment) { builder_.add(segment, frame_); }
  void operator()(const Fetch& fetch) { wait_for(held_in(fetch.slots)); }

  void operator()(const HostStep& step) {
    const ir::Node& node = *step.operation.node;
    const Slots& inputs = step.operation.inputs;
    if (node.op == Op::Check) return check(node, inputs);
    if (node.op == Op::Call) return call_routine(step);
    if (node.op == Op::ResultExtent) {
      return set_integer(step.result, frame_[inputs[0]].array->shape()[node.ints()[1]]);
    }
    std::array<Scalar, 3> operands;
    for (size_t i = 0; i < inputs.size(); ++i) operands[i] = scalar(inputs[i]);
    frame_.set(step.result,
               apply(node.op, node.type.dtype, std::span(operands).first(inputs.size())));
  }

  void operator()(const BranchStep& branch) {
    Slot slot = branch.first_result;
    for (Held& value : run(branch.sides[scalar(branch.condition).bits ? 0 : 1])) {
      frame_[slot++] = std::move(value);
    }
  }

  void operator()(const LoopStep& loop) {
    const int64_t count = scalar(loop.count).bits;
    std::vector<Held> carried;
    std::vector<Stack> stacks;
    for (const LoopStep::Carry& carry : loop.carries) carried.push_back(frame_[carry.initial]);
    for (const Output& row : loop.stacked) {
      stacks.emplace_back(row.dtype, frame_.extents(row.shape), builder_.stream_for(row.dtype));
    }
    int64_t step = 0;
    for (bool stopped = false; step < count && !stopped;) {
      stopped = run_step(loop, step++, carried, stacks);
      if (step % kStepsPerWait != 0) continue;
      Arrays rows;
      for (const Stack& stack : stacks) stack.list_pending(rows);
      wait_for(carried, std::move(rows));
      for (Stack& stack : stacks) stack.join_rows();
      poll_interrupt();
    }
    for (size_t i = 0; i < carried.size(); ++i) {
      frame_[loop.carries[i].result] = std::move(carried[i]);
    }
    for (size_t i = 0; i < stacks.size(); ++i) {
      frame_.set(loop.stacked[i].slot, stacks[i].finish(step, count));
    }
    set_integer(loop.steps_taken, step);
  }

 private:
  /// An assertion whose condition MLX has yet to compute.
  struct Assertion {
    const ir::Node* node;
    /// The condition, then the details.
    std::vector<Held> values;
  };

  std::vector<Held> run(const Block& block) {
    for (const Step& step : block.steps) {
      std::visit(*this, step.action);
      frame_.release(step.dead);
    }
    std::vector<Held> results = held_in(block.results);
    frame_.release(block.dead);
    return results;
  }

  /// Advances the carries and the stacks, and returns whether to stop.
  bool run_step(const LoopStep& loop, int64_t step, std::vector<Held>& carried,
                std::vector<Stack>& stacks) {
    set_integer(loop.index, step);
    for (size_t i = 0; i < carried.size(); ++i) {
      frame_[loop.carries[i].variable] = std::exchange(carried[i], {});
    }
    for (const auto& [variable, source] : loop.sequences)
      frame_.set(variable, row_of(source, step));
    std::vector<Held> results = run(loop.body[0]);
    std::move(results.begin(), results.begin() + std::ssize(carried), carried.begin());
    for (size_t i = 0; i < stacks.size(); ++i) {
      stacks[i].push(results[carried.size() + i].as_array());
    }
    Held& stop = results.back();
    if (is_pending(stop)) wait_for(carried, {*stop.array});
    return scalar_of(stop, DType::Bool).bits != 0;
  }

  mx::array row_of(Slot slot, int64_t index) {
    const mx::array& source = *frame_[slot].array;
    const mx::Shape shape(source.shape().begin() + 1, source.shape().end());
    if (source.size() == 0) return blank(shape, source.dtype());
    Window row(source.shape());
    row.slice(std::array{index}, std::array{int64_t{1}}, {1});
    row.reshape(shape);
    return row.of(source, builder_.stream_for(plan_.dtype_of(slot)));
  }

  void check(const ir::Node& node, const Slots& inputs) {
    Held& condition = frame_[inputs[0]];
    const bool is_known = !is_pending(condition);
    if (is_known && scalar_of(condition, DType::Bool).bits) return;
    assertions_.push_back({&node, held_in(inputs)});
    if (is_known) wait_for({});
  }

  void call_routine(const HostStep& step) {
    // A routine may have effects, or errors of its own, which an earlier failure must prevent.
    wait_for({});
    std::deque<HostView> held;
    std::vector<ArrayView> views;
    for (const Slot slot : step.operation.inputs) {
      const DType dtype = plan_.dtype_of(slot);
      views.push_back(dtype == DType::Object
                          ? ArrayView{&frame_[slot].object, dtype}
                          : held.emplace_back(frame_[slot].as_array(), dtype).dense_view());
    }
    SlotResults results(frame_, step.result);
    step.operation.node->payload<ir::Routine>().run(views, results);
  }

  /// Has MLX compute these values and the open assertions, and throws for the first that fails.
  void wait_for(const std::vector<Held>& values, Arrays pending = {}) {
    for (const Held& value : values) {
      if (is_pending(value)) pending.push_back(*value.array);
    }
    for (const Assertion& assertion : assertions_) {
      if (is_pending(assertion.values[0])) pending.push_back(*assertion.values[0].array);
    }
    if (!pending.empty()) builder_.streams().evaluate(std::move(pending));
    for (auto& [node, tested] : std::exchange(assertions_, {})) {
      if (scalar_of(tested[0], DType::Bool).bits) continue;
      wait_for(tested);
      Extents details;
      for (Held& detail : std::span(tested).subspan(1)) {
        details.push_back(scalar_of(detail, DType::Int64).bits);
      }
      throw node->payload<ir::Failure>().error(details);
    }
  }

  std::vector<Held> held_in(const Slots& slots) {
    std::vector<Held> values;
    values.reserve(slots.size());
    for (const Slot slot : slots) values.push_back(frame_[slot]);
    return values;
  }

  Scalar scalar(Slot slot) { return scalar_of(frame_[slot], plan_.dtype_of(slot)); }
  void set_integer(Slot slot, int64_t value) { frame_.set(slot, Scalar{DType::Int64, value}); }

  const Plan& plan_;
  Builder& builder_;
  Frame frame_;
  std::vector<Assertion> assertions_;
};

}  // namespace

void run_plan(const Plan& plan, std::vector<Held>& constants, Builder& builder,
              std::span<const ArrayView> arguments, ir::Results& results) {
  Run(plan, constants, builder).call(arguments, results);
}

}  // namespace tenfold::backend::mlx

// Our own native routines, as a primitive of MLX.
#include <cstring>
#include <deque>

#include "backend/mlx/module/operations.h"
#include "graph/control.h"
#include "mlx/backend/cpu/encoder.h"
#include "mlx/primitives.h"
#include "support/interrupt.h"
#include "support/text.h"

namespace tenfold::backend::mlx {
namespace {

/// Hands a routine the memory of the primitive's outputs.
class OutputResults : public ir::ArrayResults {
 public:
  OutputResults(const std::vector<size_t>& positions, Arrays& outputs)
      : positions_(positions), outputs_(outputs) {}

  void* allocate(size_t position, DType dtype, std::span<const int64_t> shape) override {
    const auto found = std::ranges::find(positions_, position);
    if (found == positions_.end()) return ArrayResults::allocate(position, dtype, shape);
    mx::array& output = outputs_[found - positions_.begin()];
    expect(output.shape() == stored_shape(shape), "a result of the declared shape");
    return output.data<char>();
  }

 private:
  const std::vector<size_t>& positions_;
  Arrays& outputs_;
};

struct Job {
  void run(const Arrays& inputs, Arrays& outputs) const {
    ignore_interrupts_on_this_thread();
    try {
      std::deque<HostView> held;
      std::vector<ArrayView> views;
      for (size_t i = 0; i < inputs.size(); ++i) {
        views.push_back(held.emplace_back(inputs[i], input_types[i]).dense_view());
      }
      OutputResults results(positions, outputs);
      routine->run(views, results);
    } catch (...) {
      if (!*fault) *fault = std::current_exception();
      // What follows in the stream still runs, and may use these as indices.
      for (mx::array& output : outputs) {
        if (output.size() > 0) std::memset(output.data<char>(), 0, output.nbytes());
      }
    }
  }

  std::shared_ptr<const ir::Routine> routine;
  std::vector<DType> input_types;
  std::vector<size_t> positions;
  std::shared_ptr<std::exception_ptr> fault;
};

class OffloadedPrimitive : public mx::Primitive {
 public:
  OffloadedPrimitive(mx::Stream stream, Job job)
      : Primitive(stream), job_(std::make_shared<Job>(std::move(job))) {}

  void eval_cpu(const Arrays& inputs, Arrays& outputs) override {
    auto& encoder = mx::cpu::get_command_encoder(stream());
    Arrays read, written;
    for (const mx::array& input : inputs) {
      encoder.set_input_array(input);
      read.push_back(mx::array::unsafe_weak_copy(input));
    }
    for (mx::array& output : outputs) {
      output.set_data(mx::allocator::malloc(output.nbytes()));
      encoder.set_output_array(output);
      written.push_back(mx::array::unsafe_weak_copy(output));
    }
    encoder.dispatch([job = job_, read = std::move(read), written = std::move(written)]() mutable {
      job->run(read, written);
    });
  }

  void eval_gpu(const Arrays&, Arrays&) override { expect(false, "a CPU stream for host code"); }
  const char* name() const override { return "Offloaded"; }

 private:
  std::shared_ptr<const Job> job_;
};

}  // namespace

Arrays offloaded_operation(const Operation& call, const Arrays& inputs,
                           std::vector<mx::Shape> shapes, Streams& streams) {
  Job job{std::static_pointer_cast<const ir::Routine>(call.node->attributes.payload),
          {},
          call.positions,
          streams.fault()};
  for (const ir::Value& input : call.node->inputs) job.input_types.push_back(input.dtype());
  std::vector<mx::Dtype> types;
  for (const Output& output : call.outputs) types.push_back(stored_type(output.dtype));
  return mx::array::make_arrays(
      std::move(shapes), types,
      std::make_shared<OffloadedPrimitive>(streams.on(Device::Cpu), std::move(job)), inputs);
}

}  // namespace tenfold::backend::mlx

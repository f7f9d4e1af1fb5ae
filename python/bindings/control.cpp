// Checks, branches, loops, batching and calls back into Python.
#include <nanobind/stl/function.h>
#include <nanobind/stl/tuple.h>

#include <algorithm>

#include "autodiff/vectorize.h"
#include "bindings/boundary.h"
#include "bindings/interpreter.h"
#include "graph/elementwise.h"
#include "graph/print.h"
#include "ops/broadcasting.h"
#include "ops/scan.h"
#include "support/text.h"

namespace tenfold::python {
namespace {

using ir::Value;
using ir::Values;
using Body = std::function<Values(const Values&)>;

/// A Python function from a list of values to a list of values.
class PythonRoutine : public ir::Routine {
 public:
  PythonRoutine(std::string name, nb::handle function, std::vector<Boundary> inputs,
                std::vector<Boundary> outputs)
      : name_(std::move(name)),
        function_(share(function)),
        inputs_(std::move(inputs)),
        outputs_(std::move(outputs)) {}

  std::string describe() const override { return "python " + in_quotes(name_); }
  bool is_pure() const override { return false; }

  void run(std::span<const ArrayView> inputs, ir::Results& results) const override {
    const nb::gil_scoped_acquire gil;
    // Copies, since the function may keep its arguments or write to them.
    nb::list arguments;
    for (size_t i = 0; i < inputs.size(); ++i)
      arguments.append(copy_to_python(inputs[i], inputs_[i]));
    const nb::object returned = shared_object(function_)(arguments);
    for (size_t i = 0; i < outputs_.size(); ++i) {
      Argument output;
      const ArrayView view = output.bind(nb::object(returned[i]), outputs_[i]);
      require_declared(view, i);
      view.copy_to(results.allocate(i, view.dtype, view.shape));
    }
  }

 private:
  void require_declared(const ArrayView& view, size_t position) const {
    const Boundary& type = outputs_[position];
    const auto fits = [](int64_t length, const std::optional<int64_t>& declared) {
      return length == declared.value_or(length);
    };
    if (view.dtype != type.dtype || !std::ranges::equal(view.shape, type.shape, fits)) {
      fail(ErrorKind::Type, "{}: output {} is {} of shape {}, which is not of its declared type",
           name_, position, name_of(view.dtype), to_string(view.shape));
    }
  }

  std::string name_;
  Object function_;
  std::vector<Boundary> inputs_, outputs_;
};

Values call_python(const std::string& name, const nb::callable& function, const Values& inputs,
                   const std::vector<Boundary>& input_types,
                   const std::vector<Boundary>& output_types) {
  expect(inputs.size() == input_types.size(), "a type for each input of a Python call");
  std::vector<ir::CallResult> results;
  for (const Boundary& type : output_types) {
    results.push_back({type.dtype, {type.shape.begin(), type.shape.end()}});
  }
  return ir::call(std::make_shared<PythonRoutine>(name, function, input_types, output_types),
                  inputs, results);
}

/// The inputs of the Python call of this name that gives `x`, or none if it is no such result.
Values python_operands(const Value& x, const std::string& name) {
  if (x.op() != ir::Op::Result || x.input(0).op() != ir::Op::Call) return {};
  const bool is_named = x.input(0)->attributes.payload->describe() == "python " + in_quotes(name);
  return is_named ? x.input(0)->inputs : Values();
}

Value check(const Value& x, const Value& condition, const nb::type_object& exception,
            const std::string& message) {
  return ir::check(x, ir::cast(condition, DType::Bool), ir::CheckKind::Assertion,
                   {ErrorKind::Assertion, {message}, share(exception)});
}

/// Applies `core` to the last axes of each operand, over the others, which `stretchable` describes.
Values vectorize(const Body& core, const Values& operands, const ops::Stretchable& stretchable,
                 const std::string& operation) {
  ir::Shape batch;
  for (size_t i = 0; i < operands.size(); ++i) {
    batch.resize(stretchable[i].size(), 1);
    for (size_t axis = 0; axis < batch.size(); ++axis) {
      if (!stretchable[i][axis] && batch[axis] == 1) batch[axis] = operands[i].shape()[axis];
    }
  }
  const ir::Axes batch_axes = ops::all_axes(static_cast<int>(batch.size()));
  ir::Graph graph;
  Values members, batched;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Value& operand = operands[i];
    if (std::ranges::count(stretchable[i], false) == 0) {
      // Shared by the batch, so that constants and lengths stay known inside.
      members.push_back(ir::squeeze(operand, batch_axes));
      continue;
    }
    ir::Shape shape = operand.shape();
    for (const int64_t axis : batch_axes) {
      if (!stretchable[i][axis]) shape[axis] = batch[axis];
    }
    batched.push_back(ops::match_shape(operand, shape, operation));
    shape.erase(shape.begin(), shape.begin() + std::ssize(batch));
    members.push_back(graph.parameters.emplace_back(ir::parameter({operand.dtype(), shape})));
  }
  graph.results = core(members);
  if (!batched.empty()) return autodiff::vectorize(graph, batched);
  for (Value& result : graph.results) result = ir::expand_dims(result, batch_axes);
  return graph.results;
}

Values scan(const Body& body, const Value& steps, const Values& sequences,
            const std::vector<std::tuple<Value, ir::Axes, ir::Axes>>& rewritten,
            const std::vector<std::tuple<Value, ir::Axes>>& recurrent, const Values& mapped_lengths,
            const Values& untraced, bool may_stop) {
  ops::Scan scan{steps, sequences, {}, {}, mapped_lengths, untraced, may_stop};
  for (const auto& [buffer, reads, writes] : rewritten)
    scan.rewritten.push_back({buffer, reads, writes});
  for (const auto& [buffer, taps] : recurrent) scan.recurrent.push_back({buffer, taps});
  return ops::scan(scan, body);
}

}  // namespace

void bind_control(nb::module_& module) {
  module.def("call_python", &call_python);
  module.def("python_operands", &python_operands);
  module.def("check", &check);
  module.def("branch", [](const Value& condition, const Values& if_true, const Values& if_false) {
    return ir::branch(ir::cast(condition, DType::Bool), if_true, if_false);
  });
  module.def("iterate", &ir::iterate);
  module.def("vectorize", &vectorize);
  module.def("scan", &scan);
}

}  // namespace tenfold::python

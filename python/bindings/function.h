// A compiled function that takes and returns Python values.
#pragma once

#include <memory>

#include "bindings/boundary.h"
#include "runtime/function.h"

namespace tenfold::python {

class Function {
 public:
  Function(std::shared_ptr<const runtime::Function> compiled, std::vector<Boundary> inputs,
           std::vector<Boundary> outputs);

  /// Where argument i is found. The reference is borrowed.
  using Source = PyObject* (*)(const void* context, size_t i);
  /// An output, and the input that the caller will replace with it.
  using Update = std::pair<size_t, size_t>;
  /// Returns the list of outputs. Needs the GIL, which it lets go if the function has proved slow.
  nb::object call(Source source, const void* context, std::span<const Update> updates = {});

  /// A function of the other inputs. The values are copied.
  Function prepare(const nb::dict& fixed) const;

  /// Only for the MLX back end, and before the first call.
  void return_mlx_array(size_t position, const nb::callable& new_array);

  /// Only for the CUDA back end, and before the first call.
  void return_device_array(size_t position);

  const std::shared_ptr<const runtime::Function>& compiled() const { return compiled_; }
  const std::vector<Boundary>& inputs() const { return inputs_; }
  const std::vector<Boundary>& outputs() const { return outputs_; }

 private:
  class Outputs;

  ArrayView bind(Argument& argument, PyObject* value, size_t i) const;
  void run(std::span<const ArrayView> views, Outputs& outputs) const;
  void call_timed(std::span<Argument> arguments, std::span<ArrayView> views, Outputs& outputs);

  std::shared_ptr<const runtime::Function> compiled_;
  std::vector<Boundary> inputs_, outputs_;

  /// How many more calls may keep the GIL before one is timed again.
  int untimed_calls_ = 0;
  bool was_slow_ = true;
};

}  // namespace tenfold::python

// Compiled functions.
#pragma once

#include "tenfold/options.h"
#include "tenfold/tensor.h"

namespace tenfold {

namespace api {
class Callable;
}

/// After each call, `variable` holds `value`, which is computed from the values before the call.
struct Update {
  Shared variable;
  Tensor value;
};

/// Compiles when it is first called, and again a bounded number of times as shapes change. Copies
/// share the code. It is safe to call from many threads; calls that update the same shared value
/// take turns. A call that throws updates nothing.
class Function {
 public:
  explicit Function(std::shared_ptr<const api::Callable> callable)
      : callable_(std::move(callable)) {}

  /// Takes an `Argument` for each input, and returns new arrays.
  template <class... Arguments>
  std::vector<Array> operator()(const Arguments&... arguments) const {
    const std::array<Argument, sizeof...(Arguments)> all{Argument(arguments)...};
    return call(all);
  }
  std::vector<Array> call(std::span<const Argument> arguments) const;

  /// Writes the outputs to the caller's memory. On the CPU, a thread's later calls with the same
  /// shapes allocate nothing, unless an argument is strided or overlaps an output.
  void call_into(std::span<const Argument> arguments, std::span<const Destination> outputs) const;
  void call_into(std::initializer_list<Argument> arguments,
                 std::initializer_list<Destination> outputs) const {
    call_into(std::span(arguments), std::span(outputs));
  }

 private:
  std::shared_ptr<const api::Callable> callable_;
};

Function function(const Tensors& inputs, const Tensors& outputs, const Options& options = {});
Function function(const Tensors& inputs, const Tensors& outputs, const std::vector<Update>& updates,
                  const Options& options = {});

}  // namespace tenfold

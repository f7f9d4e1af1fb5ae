// Branches, loops and assertions.
#pragma once

#include <functional>
#include <utility>

#include "tenfold/tensor.h"

namespace tenfold {

/// Computes only the side that a scalar condition chooses. The sides need one rank.
Tensor ifelse(const Tensor& condition, const Tensor& if_true, const Tensor& if_false);

/// `x`, if every element of the condition holds. If not, the call throws `message`.
Tensor assert_op(const Tensor& x, const Tensor& condition, const std::string& message);

/// A sequence or an initial state, with the offsets at which each step reads it.
struct Tapped {
  /// For an output of `scan` that later steps do not read.
  Tapped() = default;
  template <Element T>
  Tapped(T number) : value(number) {}
  /// A step reads the sequence's current row, or the state's last value.
  Tapped(Tensor tensor) : value(std::move(tensor)) {}
  /// A state's offsets are negative, and `rows` then holds its values before the first step, oldest
  /// first.
  Tapped(Tensor rows, std::vector<int64_t> offsets)
      : value(std::move(rows)), taps(std::move(offsets)) {}

  Tensor value;
  std::vector<int64_t> taps;
};

struct ScanOptions {
  std::vector<Tapped> sequences = {};
  /// An entry for each output of a step. If there are none, no output is a state.
  std::vector<Tapped> outputs_info = {};
  /// If left out, as many as the shortest sequence allows.
  Tensor n_steps = {};
  /// Reads the sequences from their ends.
  bool go_backwards = false;
};

/// What a step returns. A tensor or a vector of tensors converts to it.
struct Step {
  Step(Tensor output) : outputs{std::move(output)} {}
  Step(Tensors values) : outputs(std::move(values)) {}

  Tensors outputs;
  Tensor stop;
};

/// Makes the step in which a scalar condition holds the last.
inline Step until(const Tensor& condition, Step step) {
  step.stop = condition;
  return step;
}

struct ScanResult {
  /// Each output, with a leading axis of the steps taken.
  Tensors outputs;
  /// Each state after the last step, or its initial value if there was none. Using this instead of
  /// the last row of an output saves storing the others. Empty where an output is no state.
  Tensors last;
};

ScanResult scan_tensors(const std::function<Step(const Tensors&)>& step,
                        const ScanOptions& options);

namespace api {

[[noreturn]] void reject_step(size_t takes, size_t given);

template <size_t>
using TensorAt = const Tensor&;

/// Calls `step` with as many tensors as it has parameters.
template <class Function, size_t... I>
Step spread(Function& step, const Tensors& arguments, std::index_sequence<I...>) {
  if constexpr (std::is_invocable_v<Function&, TensorAt<I>...>) {
    if (arguments.size() != sizeof...(I)) reject_step(sizeof...(I), arguments.size());
    return step(arguments[I]...);
  } else if constexpr (sizeof...(I) < 16) {
    return spread(step, arguments, std::make_index_sequence<sizeof...(I) + 1>());
  } else {
    return step(arguments);
  }
}

}  // namespace api

/// A loop. `step` is called once, to build its body. It takes the taps of each sequence and then
/// those of each state, one by one or as one `Tensors`, and may capture any other tensor.
template <class Function>
ScanResult scan(Function step, const ScanOptions& options) {
  return scan_tensors(
      [&](const Tensors& arguments) {
        return api::spread(step, arguments, std::index_sequence<>());
      },
      options);
}

}  // namespace tenfold

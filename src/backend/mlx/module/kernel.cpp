#include "backend/mlx/module/kernel.h"

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <limits>
#include <sstream>
#include <unordered_map>
#include <unordered_set>

#include "backend/mlx/module/operations.h"
#include "graph/scalar.h"
#include "mlx/ops.h"
#include "mlx/primitives.h"
#include "support/hash.h"
#include "support/text.h"

namespace tenfold::backend::mlx {
namespace {

/// What a float becomes when MLX prints it into source code, with too few digits.
template <class T>
T as_printed(T value) {
  std::array<char, 32> digits{};
  std::snprintf(digits.data(), digits.size(), "%.*g", std::numeric_limits<T>::digits10 + 1,
                static_cast<double>(value));
  return static_cast<T>(std::strtod(digits.data(), nullptr));
}

/// Arithmetic, which the C++ compiler folds, on literals that survive printing.
template <class T>
mx::array spelled(T value, mx::Dtype dtype, mx::Stream stream) {
  const auto literal = [&](T number) { return mx::array(number, dtype); };
  if (!std::isfinite(value)) {
    return mx::divide(literal(std::isnan(value) ? 0 : value < 0 ? -1 : 1), literal(0), stream);
  }
  if (value == 0 && std::signbit(value)) return mx::negative(literal(0), stream);
  if (as_printed(value) == value) return literal(value);
  // A little short, so that the largest float does not print as infinity.
  const T most = as_printed(value * (1 - 8 * std::numeric_limits<T>::epsilon()));
  return mx::add(literal(most), literal(as_printed<T>(value - most)), stream);
}

mx::array exact_constant(ir::Scalar value, mx::Stream stream) {
  const mx::Dtype dtype = stored_type(value.dtype);
  if (value.dtype == DType::Float64) return spelled(value.to_double(), dtype, stream);
  if (!is_float(value.dtype)) return mx::astype(mx::array(value.bits, mx::int64), dtype, stream);
  const auto single = static_cast<float>(value.to_double());
  return mx::astype(spelled(single, mx::float32, stream), dtype, stream);
}

/// MLX's record of a kernel, made by running its operations on arrays that have no elements.
class Tape {
 public:
  explicit Tape(Arrays arguments) : inputs_(std::move(arguments)), argument_count_(inputs_.size()) {
    for (const mx::array& argument : inputs_) seen_.insert(argument.id());
  }

  /// Records the primitives behind `x` that are new, which are those of one operation.
  void record(const mx::array& x) {
    if (!seen_.insert(x.id()).second) return;
    for (const mx::array& input : x.inputs()) record(input);
    const uint64_t position = seen_.size();
    if (x.has_primitive()) {
      steps_.push_back(x);
      digest_ = hash_combine(digest_, position);
    } else {
      inputs_.push_back(x);
      digest_ = hash_bytes(x.data<char>(), x.nbytes(), hash_combine(digest_, position));
    }
  }

  std::shared_ptr<mx::Primitive> finish(Arrays outputs, mx::Stream stream) {
    // MLX files a kernel on disk under its constants' digits run together, so that 2 and 15 would
    // fetch the kernel for 21 and 5. One more constant, which nothing reads, tells them apart.
    inputs_.emplace_back(static_cast<int64_t>(digest_ >> 1), mx::int64);
    std::unordered_set<uintptr_t> literal_ids;
    for (const mx::array& literal : literals()) literal_ids.insert(literal.id());
    return std::make_shared<mx::Compiled>(stream, inputs_, std::move(outputs), steps_,
                                          std::move(literal_ids));
  }

  Arrays literals() const {
    return {inputs_.begin() + static_cast<ptrdiff_t>(argument_count_), inputs_.end()};
  }

 private:
  Arrays inputs_;
  size_t argument_count_;
  Arrays steps_;
  std::unordered_set<uintptr_t> seen_;
  uint64_t digest_ = 0;
};

/// MLX's code depends only on whether an argument is a scalar.
mx::array placeholder(bool is_scalar, mx::Dtype dtype) {
  return {is_scalar ? mx::Shape{} : mx::Shape{2}, dtype, nullptr, {}};
}

/// The g++ that MLX would run, or an empty path.
std::filesystem::path find_compiler() {
  const char* path = std::getenv("PATH");
  std::istringstream folders(path ? path : "");
  std::error_code ignored;
  for (std::string folder; std::getline(folders, folder, ':');) {
    auto compiler = std::filesystem::canonical(std::filesystem::path(folder) / "g++", ignored);
    if (!compiler.empty()) return compiler;
  }
  return {};
}

}  // namespace

Kernel::Kernel(const Instruction& instruction, const Plan& plan, mx::Stream stream) {
  std::unordered_map<Slot, bool> is_scalar;
  for (const Operation& operation : instruction.operations) {
    for (size_t i = 0; i < operation.inputs.size(); ++i) {
      is_scalar[operation.inputs[i]] = operation.node->inputs[i].rank() == 0;
    }
  }
  std::unordered_map<Slot, mx::array> values;
  Arrays arguments;
  for (const Slot slot : instruction.inputs) {
    arguments.push_back(placeholder(is_scalar[slot], stored_type(plan.dtype_of(slot))));
    values.emplace(slot, arguments.back());
  }
  Tape tape(std::move(arguments));
  for (const Operation& operation : instruction.operations) {
    Arrays operands;
    for (const Slot slot : operation.inputs) {
      if (!values.contains(slot)) {
        const ir::Node& constant = *plan.constants[~slot];
        values.emplace(slot, exact_constant({constant.type.dtype, constant.ints()[0]}, stream));
      }
      operands.push_back(values.at(slot));
    }
    const mx::array result = elementwise_operation(*operation.node, operands, stream);
    tape.record(result);
    values.emplace(operation.outputs[0].slot, result);
  }
  Arrays outputs;
  for (const Output& output : instruction.outputs) {
    output_types_.push_back(outputs.emplace_back(values.at(output.slot)).dtype());
  }
  primitive_ = tape.finish(std::move(outputs), stream);
  // MLX skips the literals among a kernel's inputs, but first pays to track each one.
  if (stream.device != mx::Device::cpu) trailing_inputs_ = tape.literals();
}

Arrays Kernel::operator()(Arrays inputs, std::vector<mx::Shape> shapes) const {
  inputs.insert(inputs.end(), trailing_inputs_.begin(), trailing_inputs_.end());
  return mx::array::make_arrays(std::move(shapes), output_types_, primitive_, inputs);
}

std::string try_cpu_compiler() {
  try {
    const std::filesystem::path compiler = find_compiler();
    if (compiler.empty()) return "there is no g++ on the PATH";
    // The kernel names the compiler, so it is on disk already only if this one has built it before.
    const auto modified = std::filesystem::last_write_time(compiler).time_since_epoch().count();
    const uint64_t identity =
        hash_bytes(compiler.c_str(), compiler.native().size(), static_cast<uint64_t>(modified));
    Streams& streams = Streams::of_this_thread();
    const mx::Stream stream = streams.on(Device::Cpu);
    const mx::array argument = placeholder(true, mx::uint64);
    const mx::array sum = mx::add(argument, mx::array(identity >> 1, mx::uint64), stream);
    Tape tape({argument});
    tape.record(sum);
    streams.expect_compiling();
    streams.evaluate({mx::array({}, mx::uint64, tape.finish({sum}, stream),
                                {mx::array(uint64_t{0}, mx::uint64)})});
    return "";
  } catch (const std::exception& error) {
    constexpr size_t kLongestCause = 600;
    return std::string(error.what()).substr(0, kLongestCause);
  }
}

}  // namespace tenfold::backend::mlx

#include "tenfold/function.h"

#include <algorithm>
#include <map>

#include "api/destinations.h"
#include "api/expression.h"
#include "api/shared.h"
#include "autodiff/merge_loops.h"
#include "graph/print.h"
#include "graph/traverse.h"
#include "rewrite/stabilize.h"
#include "runtime/function.h"
#include "support/text.h"

namespace tenfold {
namespace api {
namespace {

using Cells = std::vector<std::shared_ptr<Cell>>;

/// Adds a parameter for each shared value that the results need, and returns their cells.
Cells add_shared_parameters(ir::Graph& graph) {
  Cells cells;
  std::map<const Cell*, size_t> positions;
  for (const ir::Node* node : topological_order(graph.results)) {
    const CellName* name = cell_name(*node);
    if (!name) continue;
    const auto [entry, is_new] = positions.emplace(name->cell.get(), graph.parameters.size());
    if (is_new) {
      const Cell::Snapshot now = name->cell->snapshot();
      ir::Type type{now->dtype()};
      for (int axis = 0; axis < now->rank(); ++axis) type.shape.push_back(ir::symbolic_extent());
      graph.parameters.push_back(ir::parameter(type, name->name));
      cells.push_back(name->cell);
    }
    // The extents come first, and may be all that is needed.
    ir::Value& parameter = graph.parameters[entry->second];
    ir::Type type = parameter.type();
    if (name->axis) type.shape[*name->axis] = ir::Extent(ir::Value(node));
    parameter = name->axis ? ir::parameter(type, name->name) : ir::Value(node);
  }
  return cells;
}

/// Outputs, then updates.
class UpdatingResults : public ir::Results {
 public:
  UpdatingResults(ir::Results& outputs, size_t count, const Cells& updated)
      : outputs_(outputs), count_(count), updated_(updated) {}

  void* allocate(size_t position, DType dtype, std::span<const int64_t> shape) override {
    return position < count_ ? outputs_.allocate(position, dtype, shape)
                             : updated_[position - count_]->prepare(dtype, shape);
  }

 private:
  ir::Results& outputs_;
  size_t count_;
  const Cells& updated_;
};

/// What a call holds while it runs. The vectors are kept from call to call, for their capacity.
struct Frame {
  std::vector<ArrayView> views;
  std::vector<std::complex<double>> numbers;
  std::vector<Array> copies;
  std::vector<Cell::Snapshot> snapshots;
  std::vector<std::unique_lock<std::mutex>> locks;
};

/// Takes the thread's frame for one call. A call from within a warning handler finds it empty.
class FrameLease {
 public:
  FrameLease() : frame(std::move(idle())) {}
  FrameLease(const FrameLease&) = delete;
  FrameLease& operator=(const FrameLease&) = delete;
  ~FrameLease() {
    frame.views.clear();
    frame.copies.clear();
    frame.snapshots.clear();
    frame.locks.clear();
    idle() = std::move(frame);
  }

  Frame frame;

 private:
  static Frame& idle() {
    thread_local Frame kept;
    return kept;
  }
};

}  // namespace

class Callable {
 public:
  /// The graph takes the inputs, then `read`. It returns the outputs, then `updated`.
  Callable(ir::Graph graph, const Options& options, Cells read, Cells updated)
      : compiled_(std::move(graph), options),
        read_(std::move(read)),
        updated_(std::move(updated)),
        lock_order_(updated_) {
    std::ranges::sort(lock_order_);
    if (std::ranges::adjacent_find(lock_order_) != lock_order_.end()) {
      fail(ErrorKind::Value, "function: a shared value is updated twice");
    }
  }

  size_t input_count() const { return compiled_.graph().parameters.size() - read_.size(); }
  size_t output_count() const { return compiled_.graph().results.size() - updated_.size(); }

  /// `written` is `outputs` if that is the caller's memory, and null otherwise.
  void call(std::span<const Argument> arguments, ir::Results& outputs,
            const Destinations* written) const {
    if (arguments.size() != input_count()) {
      fail(ErrorKind::Type, "the function takes {} inputs, but got {}", input_count(),
           arguments.size());
    }
    FrameLease lease;
    Frame& frame = lease.frame;
    frame.numbers.resize(arguments.size());
    for (size_t i = 0; i < arguments.size(); ++i) {
      const DType dtype = compiled_.graph().parameters[i].dtype();
      ArrayView view = arguments[i].is_number()
                           ? convert_number(arguments[i], dtype, frame.numbers[i])
                           : checked_view(arguments[i]);
      if (written && written->overlaps(view)) {
        view = frame.copies.emplace_back(Array::copy_of(view)).view();
      }
      frame.views.push_back(view);
    }
    for (const auto& cell : lock_order_) frame.locks.emplace_back(cell->writing);
    for (const auto& cell : read_) {
      frame.views.push_back(frame.snapshots.emplace_back(cell->snapshot())->view());
    }
    UpdatingResults results(outputs, output_count(), updated_);
    compiled_.call(frame.views, results);
    if (written) written->require_fit();
    for (const auto& cell : updated_) cell->publish();
  }

 private:
  runtime::Function compiled_;
  Cells read_, updated_, lock_order_;
};

}  // namespace api

std::vector<Array> Function::call(std::span<const Argument> arguments) const {
  ir::ArrayResults results;
  results.arrays.resize(callable_->output_count());
  callable_->call(arguments, results, nullptr);
  return std::move(results.arrays);
}

void Function::call_into(std::span<const Argument> arguments,
                         std::span<const Destination> outputs) const {
  api::Destinations results(outputs, callable_->output_count());
  callable_->call(arguments, results, &results);
}

Function function(const Tensors& inputs, const Tensors& outputs, const Options& options) {
  return function(inputs, outputs, {}, options);
}

Function function(const Tensors& inputs, const Tensors& outputs, const std::vector<Update>& updates,
                  const Options& options) {
  ir::Graph graph{api::values_of(inputs), api::values_of(outputs)};
  for (const ir::Value& input : graph.parameters) {
    if (const api::CellName* name = api::cell_name(*input.node())) {
      fail(ErrorKind::Type, "function: the shared value {} cannot be an input", name->describe());
    }
  }
  api::Cells updated;
  for (const auto& [variable, value] : updates) {
    const api::CellName& name = api::cell_name(variable);
    const std::string what = "function: the update of " + name.describe();
    if (value.ndim() != variable.ndim()) {
      fail(ErrorKind::Type, "{} must have rank {}, but is {}", what, variable.ndim(),
           to_string(api::value_of(value).type()));
    }
    graph.results.push_back(api::widen(value, variable.dtype(), what.c_str()));
    updated.push_back(name.cell);
  }
  graph.results = rewriting::stabilize(api::without_identities(graph.results));
  graph.results = autodiff::merge_loops(graph.results);
  api::Cells read = api::add_shared_parameters(graph);
  return Function(std::make_shared<api::Callable>(std::move(graph), options, std::move(read),
                                                  std::move(updated)));
}

}  // namespace tenfold

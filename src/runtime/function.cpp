#include "runtime/function.h"

#include <algorithm>
#include <mutex>
#include <unordered_set>

#include "graph/primitives.h"
#include "graph/print.h"
#include "graph/traverse.h"
#include "runtime/result_order.h"
#include "runtime/signature.h"
#include "support/text.h"

namespace tenfold::runtime {
namespace {

using Arguments = std::span<const ArrayView>;

/// Past this many variants, a new layout is copied rather than compiled for.
constexpr size_t kMaxLayoutVariants = 6;

std::string describe_parameter(const ir::Graph& graph, size_t i) {
  const std::string& name = graph.parameters[i]->payload<ir::ParameterName>().name;
  return name.empty() ? text("input {}", i) : text("input {} ({})", i, in_quotes(name));
}

/// `symbols` collects the extents seen so far, which parameters may share.
void validate(const ir::Graph& graph, size_t i, const ArrayView& argument,
              ir::NodeMap<int64_t>& symbols) {
  const ir::Value& parameter = graph.parameters[i];
  const auto refuse = [&](ErrorKind kind) {
    fail(kind, "{} must be {}, but got {} of shape {}", describe_parameter(graph, i),
         to_string(parameter.type()), name_of(argument.dtype), to_string(argument.shape));
  };
  if (argument.dtype != parameter.dtype() || argument.rank() != parameter.rank()) {
    refuse(ErrorKind::Type);
  }
  for (int axis = 0; axis < parameter.rank(); ++axis) {
    const ir::Extent& extent = parameter.extent(axis);
    const int64_t seen = argument.shape[axis];
    const int64_t wanted = extent.is_constant()
                               ? extent.constant()
                               : symbols.emplace(extent.symbol().node(), seen).first->second;
    if (seen != wanted || seen < 0) refuse(ErrorKind::Value);
  }
}

void validate(const ir::Graph& graph, Arguments arguments) {
  if (arguments.size() != graph.parameters.size()) {
    fail(ErrorKind::Type, "the function takes {} inputs, but got {}", graph.parameters.size(),
         arguments.size());
  }
  ir::NodeMap<int64_t> symbols;
  for (size_t i = 0; i < arguments.size(); ++i) validate(graph, i, arguments[i], symbols);
}

void require_closed(const ir::Graph& graph) {
  std::unordered_set<const ir::Node*> bound;
  for (const ir::Value& parameter : graph.parameters) {
    if (parameter.op() != ir::Op::Parameter || !bound.insert(parameter.node()).second) {
      fail(ErrorKind::Value, "each input of a function must be a variable, listed once");
    }
    for (const ir::Extent& extent : parameter.shape()) bound.insert(extent.symbol().node());
  }
  for (const ir::Node* node : topological_order(graph.results)) {
    if (node->op == ir::Op::Parameter && !bound.contains(node)) {
      fail(ErrorKind::Value, "the outputs need {}, which is not among the inputs",
           node->attributes.payload->describe());
    }
  }
  for (const ir::Value& result : graph.results) {
    if (!result->free_loops.empty()) {
      fail(ErrorKind::Value, "an output uses a variable of a loop from outside that loop");
    }
  }
}

/// Each variant would otherwise repeat the warnings of the first.
std::function<void(const std::string&)> once_each(const Options& options) {
  struct Given {
    std::mutex mutex;
    std::unordered_set<std::string> messages;
  };
  return [options, given = std::make_shared<Given>()](const std::string& message) {
    std::unique_lock lock(given->mutex);
    if (!given->messages.insert(message).second) return;
    lock.unlock();
    backend::warn(options, message);
  };
}

}  // namespace

struct Function::Variant {
  Signature signature;
  /// Empty if every argument comes dense.
  std::vector<Layout> layouts;
  std::vector<ir::Axes> transpositions;
  backend::Executable executable;
  std::atomic<Variant*> next{nullptr};
};

Function::Function(ir::Graph graph, Options options)
    : graph_(std::move(graph)), options_(std::move(options)) {
  require_closed(graph_);
  options_.warn = once_each(options_);
}

Function::~Function() {
  for (Variant* variant = variants_; variant;) delete std::exchange(variant, variant->next);
}

backend::Executable Function::newest() const {
  const Variant* last = variants_;
  if (!last) return nullptr;
  while (const Variant* next = last->next) last = next;
  return last->executable;
}

std::string Function::describe() const {
  const backend::Executable code = newest();
  return code ? code->describe() : to_string(graph_);
}

size_t Function::variant_count() const {
  size_t count = 0;
  for (const Variant* variant = variants_; variant; variant = variant->next) ++count;
  return count;
}

const Function::Variant& Function::variant_for(Arguments arguments, bool all_dense,
                                               ResultOrder order) const {
  std::vector<Layout> layouts;
  if (!all_dense) {
    for (const ArrayView& argument : arguments) layouts.push_back(Layout::of(argument));
    if (std::ranges::count(layouts, Layout{}) == std::ssize(layouts)) layouts.clear();
  }
  // Threads that meet a new shape together may each compile it; one result is kept.
  std::atomic<Variant*>* link = &variants_;
  for (const Variant* newest = nullptr;;) {
    while (Variant* variant = link->load(std::memory_order_acquire)) {
      if (variant->signature.fits(arguments) && variant->layouts == layouts &&
          (variant->transpositions.empty() || order == ResultOrder::Any)) {
        return *variant;
      }
      newest = variant;
      link = &variant->next;
    }
    if (!layouts.empty() && variant_count() >= kMaxLayoutVariants) {
      return variant_for(arguments, true, order);
    }
    validate(graph_, arguments);
    std::unique_ptr<Variant> fresh(
        new Variant{newest ? newest->signature.widened(arguments) : Signature(arguments), layouts});
    const std::vector<Layout> dense(arguments.size());
    ir::Graph special = fresh->signature.specialise(graph_, layouts.empty() ? dense : layouts);
    if (order == ResultOrder::Any) fresh->transpositions = follow_operands(special.results);
    fresh->executable = backend::compile(special, options_);
    Variant* none = nullptr;
    if (link->compare_exchange_strong(none, fresh.get())) return *fresh.release();
  }
}

void Function::call(Arguments arguments, ir::Results& results) const {
  run(arguments, results, ResultOrder::RowMajor);
}

Function::Transpositions Function::call_in_any_order(Arguments arguments,
                                                     ir::Results& results) const {
  return run(arguments, results, ResultOrder::Any).transpositions;
}

const Function::Variant& Function::run(Arguments arguments, ir::Results& results,
                                       ResultOrder order) const {
  const bool all_dense = std::ranges::all_of(arguments, &ArrayView::is_dense);
  const Variant& variant = variant_for(arguments, all_dense, order);
  if (all_dense) {
    variant.executable->run(arguments, results);
  } else {
    run_strided(variant, arguments, results);
  }
  return variant;
}

void Function::run_strided(const Variant& variant, Arguments arguments, ir::Results& results) {
  std::vector<Array> dense;
  dense.reserve(arguments.size());
  std::vector<ArrayView> views(arguments.begin(), arguments.end());
  for (size_t i = 0; i < views.size(); ++i) {
    const ArrayView& argument = arguments[i];
    if (argument.is_dense()) continue;
    if (variant.layouts.empty() || variant.layouts[i].order.empty()) {
      views[i] = dense.emplace_back(Array::copy_of(argument)).view();
      continue;
    }
    char* lowest = static_cast<char*>(argument.data);
    std::vector<int64_t> stored;
    for (const int64_t axis : variant.layouts[i].order) {
      stored.push_back(argument.shape[axis]);
      lowest += std::min<int64_t>(argument.strides[axis], 0) * (argument.shape[axis] - 1);
    }
    views[i] = dense.emplace_back(argument.dtype, std::move(stored), lowest, nullptr).view();
  }
  variant.executable->run(views, results);
}

backend::Executable Function::executable(Arguments arguments) const {
  return variant_for(arguments, true, ResultOrder::RowMajor).executable;
}

std::unique_ptr<Function> Function::prepare(const std::map<size_t, Array>& fixed) const {
  ir::NodeMap<int64_t> symbols;
  for (const auto& [i, value] : fixed) {
    if (i >= graph_.parameters.size()) fail(ErrorKind::Index, "the function has no input {}", i);
    validate(graph_, i, value.view(), symbols);
  }
  ir::Graph remaining;
  ir::Values arguments;
  for (const ir::Value& parameter : graph_.parameters) {
    if (const auto value = fixed.find(arguments.size()); value != fixed.end()) {
      arguments.push_back(ir::constant(value->second));
      continue;
    }
    ir::Type type = parameter.type();
    for (ir::Extent& extent : type.shape) {
      if (symbols.contains(extent.symbol().node())) extent = symbols[extent.symbol().node()];
    }
    arguments.push_back(ir::parameter(type, parameter->payload<ir::ParameterName>().name));
    remaining.parameters.push_back(arguments.back());
  }
  remaining.results = inline_graph(graph_, arguments);
  return std::make_unique<Function>(std::move(remaining), options_);
}

}  // namespace tenfold::runtime

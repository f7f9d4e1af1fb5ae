#include "eval/evaluate.h"

#include <cstring>

#include "graph/control.h"
#include "graph/primitives.h"
#include "graph/scopes.h"
#include "host/routines.h"
#include "support/interrupt.h"
#include "support/text.h"

namespace tenfold::eval {
namespace {

using namespace ir;
using Arrays = std::vector<Array>;

Array int64_array(int64_t value) { return constant_data(*int64_constant(value).node()); }

class Evaluator {
 public:
  Arrays evaluate(const Graph& graph, std::span<const Array> arguments) {
    for (size_t i = 0; i < arguments.size(); ++i) {
      const Value& parameter = graph.parameters[i];
      values_[parameter.node()] = {arguments[i]};
      for (int axis = 0; axis < parameter.rank(); ++axis) {
        if (const Value& symbol = parameter.extent(axis).symbol()) {
          values_[symbol.node()] = {int64_array(arguments[i].shape()[axis])};
        }
      }
    }
    return run(*place_in_scopes(graph.results));
  }

 private:
  const Array& value_of(const Value& value) const { return values_.at(value.node())[0]; }
  int64_t integer(const Value& value) const { return value_of(value).item<int64_t>(); }

  std::vector<int64_t> extents_of(const Shape& shape) const {
    std::vector<int64_t> extents;
    for (const Extent& extent : shape) {
      extents.push_back(extent.is_constant() ? extent.constant() : integer(extent.symbol()));
    }
    return extents;
  }

  /// For each position in the scope, the nodes that are not needed after it.
  const std::vector<std::vector<const Node*>>& deaths_in(const Scope& scope) {
    auto [entry, is_new] = deaths_.try_emplace(&scope, scope.nodes.size());
    if (!is_new) return entry->second;
    NodeMap<size_t> last_use;
    for (size_t i = 0; i < scope.nodes.size(); ++i) {
      const Node* node = scope.nodes[i];
      for_each_dependency(*node, [&](const Value& used) { last_use[used.node()] = i; });
      if (!scope.inner.contains(node)) continue;
      for (const auto& inner : scope.inner.at(node)) {
        for (const Node* captured : inner->captures) last_use[captured] = i;
      }
    }
    for (const Node* result : scope.results) last_use.erase(result);
    for (const Node* node : scope.nodes) {
      if (last_use.contains(node)) entry->second[last_use[node]].push_back(node);
    }
    return entry->second;
  }

  Arrays run(const Scope& scope) {
    const auto& deaths = deaths_in(scope);
    for (size_t i = 0; i < scope.nodes.size(); ++i) {
      const Node* node = scope.nodes[i];
      if (node->op != Op::Parameter && node->op != Op::LoopVariable) {
        values_[node] = compute(*node, scope);
      } else if (!values_.contains(node)) {
        fail(ErrorKind::Value, "the graph needs a value that is not among its inputs");
      }
      for (const Node* dead : deaths[i]) values_.erase(dead);
    }
    Arrays results;
    for (const Node* result : scope.results) results.push_back(values_.at(result)[0]);
    return results;
  }

  Arrays compute(const Node& node, const Scope& scope) {
    switch (node.op) {
      case Op::Constant: return {constant_data(node)};
      case Op::Loop: return run_loop(Loop::of(node), scope.inside(node));
      case Op::Branch:
        return run(scope.inside(node, value_of(node.inputs[0]).item<bool>() ? 0 : 1));
      case Op::Result: return {values_.at(node.inputs[0].node())[node.ints()[0]]};
      case Op::ResultExtent: {
        const Array& result = values_.at(node.inputs[0].node())[node.ints()[0]];
        return {int64_array(result.shape()[node.ints()[1]])};
      }
      case Op::Check: {
        if (value_of(node.inputs[1]).item<bool>()) return {value_of(node.inputs[0])};
        std::vector<int64_t> details;
        for (const Value& detail : std::span(node.inputs).subspan(2)) {
          details.push_back(integer(detail));
        }
        throw node.payload<Failure>().error(details);
      }
      case Op::Call: return run_routine(node.payload<Routine>(), node);
      default: {
        if (is_tuple(node.op)) return run_routine(*host::routine_for(node), node);
        Arrays inputs;
        for (const Value& input : node.inputs) inputs.push_back(value_of(input));
        return {evaluate_primitive(node, inputs, extents_of(node.type.shape))};
      }
    }
  }

  Arrays run_routine(const Routine& routine, const Node& node) const {
    std::vector<ArrayView> views;
    for (const Value& input : node.inputs) views.push_back(value_of(input).view());
    ArrayResults results;
    routine.run(views, results);
    return std::move(results.arrays);
  }

  Arrays run_loop(const Loop& loop, const Scope& body) {
    const int64_t count = integer(loop.count);
    // Loops made from one another share variables, and one may run inside the other.
    NodeMap<Arrays> shadowed;
    for (const Node* node : body.nodes) {
      if (values_.contains(node)) shadowed[node] = values_[node];
    }
    Arrays results, sources;
    for (const Loop::Carry& carry : loop.carries) results.push_back(value_of(carry.initial));
    for (const Loop::Sequence& sequence : loop.sequences) {
      sources.push_back(value_of(sequence.source));
    }
    for (const Value& row : loop.stacked) {
      std::vector<int64_t> shape = extents_of(row.shape());
      shape.insert(shape.begin(), count);
      const Array& stack = results.emplace_back(row.dtype(), shape);
      std::memset(stack.raw(), 0, stack.bytes());
    }
    int64_t step = 0;
    for (bool stopped = false; step < count && !stopped; ++step) {
      poll_interrupt();
      stopped = run_step(loop, body, step, sources, results);
    }
    results.push_back(int64_array(step));
    for (const Node* node : body.nodes) values_.erase(node);
    values_.merge(shadowed);
    return results;
  }

  /// Advances the carries and stacks in `results`, and returns whether to stop.
  bool run_step(const Loop& loop, const Scope& body, int64_t step, const Arrays& sources,
                Arrays& results) {
    values_[loop.index.node()] = {int64_array(step)};
    for (size_t i = 0; i < loop.carries.size(); ++i) {
      values_[loop.carries[i].variable.node()] = {results[i]};
    }
    for (size_t i = 0; i < sources.size(); ++i) {
      const Array& source = sources[i];
      char* row = static_cast<char*>(source.raw()) + step * (source.bytes() / source.shape()[0]);
      values_[loop.sequences[i].variable.node()] = {
          Array::copy_of({row, source.dtype(), std::span(source.shape()).subspan(1)})};
    }
    const Arrays provided = run(body);
    const auto next = provided.end() - 1 - std::ssize(results);
    for (int64_t i = 0; i < std::ssize(results); ++i) {
      if (i < std::ssize(loop.carries)) {
        results[i] = next[i];
      } else {
        next[i].view().copy_to(static_cast<char*>(results[i].raw()) + step * next[i].bytes());
      }
    }
    return provided.back().item<bool>();
  }

  /// One array for a tensor, and several for a tuple.
  NodeMap<Arrays> values_;
  std::unordered_map<const Scope*, std::vector<std::vector<const Node*>>> deaths_;
};

}  // namespace

Arrays evaluate(const Graph& graph, std::span<const Array> arguments) {
  return Evaluator().evaluate(graph, arguments);
}

}  // namespace tenfold::eval

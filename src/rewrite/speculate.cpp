#include "rewrite/speculate.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "graph/control.h"
#include "graph/elementwise.h"
#include "graph/primitives.h"
#include "graph/traverse.h"

namespace tenfold::rewriting {
namespace {

using namespace ir;

/// A second pass over fewer elements than this costs too little to risk a second compile.
constexpr int64_t kSmallestPass = 64;

bool signals_failure(const Value& x) {
  const auto value = uniform_value(x);
  return value && !std::isfinite(value->to_double());
}

bool is_long(const Shape& shape) {
  return static_size(shape).value_or(kSmallestPass) >= kSmallestPass;
}

/// Whether long elementwise work waits for a guessed condition, which itself takes a long pass.
bool saves_pass(const std::vector<const Node*>& order, const NodeMap<bool>& guesses) {
  std::unordered_set<const Node*> needs_pass, waits;
  for (const Node* node : order) {
    for (const Value& input : node->inputs) {
      const bool is_pass = node->op == Op::Reduce && is_long(input.shape());
      if (node->type.dtype == DType::Bool && (is_pass || needs_pass.contains(input.node()))) {
        needs_pass.insert(node);
        if (guesses.contains(node)) waits.insert(node);
      }
      if (!waits.contains(input.node())) continue;
      if (is_elementwise(node->op) && is_long(node->type.shape)) return true;
      waits.insert(node);
    }
  }
  return false;
}

}  // namespace

bool may_run_twice(const Graph& graph) {
  return std::ranges::all_of(topological_order(graph.results), [](const Node* node) {
    return node->op != Op::Call || node->payload<Routine>().is_pure();
  });
}

std::optional<Graph> speculate(const Graph& graph) {
  const std::vector<const Node*> order = topological_order(graph.results);
  NodeMap<bool> guesses;
  for (const Node* node : order) {
    if (node->op != Op::Select) continue;
    const Value& condition = node->inputs[0];
    const bool expected = signals_failure(node->inputs[2]);
    if (condition.rank() == 0 && condition->free_loops.empty() &&
        expected != signals_failure(node->inputs[1])) {
      guesses.emplace(condition.node(), expected);
    }
  }
  if (!saves_pass(order, guesses) || !may_run_twice(graph)) return std::nullopt;

  // Each condition is computed on the guesses before it, so all are right if each one is.
  Value all_hold = bool_constant(true);
  Values results = rewrite(graph.results, [&](const Value& x, const Node& original) -> Value {
    const auto guess = guesses.find(&original);
    if (guess == guesses.end()) return {};
    all_hold = all_hold & (guess->second ? x : ~x);
    return bool_constant(guess->second);
  });
  results[0] = check(results[0], all_hold, CheckKind::Assertion,
                     {ErrorKind::Assertion, {"a guess was wrong"}});
  return Graph{graph.parameters, results};
}

}  // namespace tenfold::rewriting

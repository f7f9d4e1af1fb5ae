#include "rewrite/speculate.h"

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

}  // namespace

std::optional<Graph> speculate(const Graph& graph) {
  std::unordered_set<const Node*> needs_pass;
  NodeMap<bool> guesses;
  bool saves_pass = false;
  for (const Node* node : topological_order(graph.results)) {
    if (node->op == Op::Call && !node->payload<Routine>().is_pure()) return std::nullopt;
    if (node->type.dtype == DType::Bool) {
      for (const Value& input : node->inputs) {
        const bool is_pass = node->op == Op::Reduce &&
                             static_size(input.shape()).value_or(kSmallestPass) >= kSmallestPass;
        if (is_pass || needs_pass.contains(input.node())) needs_pass.insert(node);
      }
    }
    if (node->op != Op::Select) continue;
    const Value& condition = node->inputs[0];
    const bool expected = signals_failure(node->inputs[2]);
    if (condition.rank() > 0 || !condition->free_loops.empty() ||
        expected == signals_failure(node->inputs[1]))
      continue;
    guesses.emplace(condition.node(), expected);
    saves_pass |= needs_pass.contains(condition.node()) && !node->type.shape.empty();
  }
  if (!saves_pass) return std::nullopt;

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

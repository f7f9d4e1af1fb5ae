#include "rewrite/fold.h"

#include <unordered_set>

#include "graph/control.h"
#include "graph/primitives.h"
#include "graph/traverse.h"

namespace tenfold::rewriting {
namespace {

using namespace ir;

/// Past this size, a tensor that takes a few instructions to make is not worth its memory.
constexpr int64_t kLargestPattern = 64;
constexpr int64_t kLargestWidened = 1 << 15;

struct Facts {
  /// No parameter and no effect lies behind it.
  bool is_fixed = false;
  /// It is made from scalars and iotas by basic operations alone.
  bool is_pattern = false;
};

Facts facts_for(const Node& node, const NodeMap<Facts>& known) {
  Facts facts{node.op != Op::Parameter && !node.certain_failure &&
                  (node.op != Op::Call || node.payload<Routine>().is_pure()),
              is_plain_basic(node.op) || is_view(node.op) || node.op == Op::Iota ||
                  node.op == Op::Concat || (node.op == Op::Constant && node.type.shape.empty())};
  for_each_dependency(node, [&](const Value& needed) {
    facts.is_fixed &= known.at(needed.node()).is_fixed;
    facts.is_pattern &= known.at(needed.node()).is_pattern;
  });
  return facts;
}

bool is_worth_folding(const Node& node, const Facts& facts) {
  if (!facts.is_fixed || !node.free_loops.empty() || is_tuple(node.op) ||
      role_of(node.op) == Role::Leaf || node.op == Op::Broadcast) {
    return false;
  }
  const int64_t size = static_size(node.type.shape).value_or(0);
  if (size <= kLargestPattern) return node.op != Op::Reshape || node.inputs[0].rank() > 0;
  // Loops read these in place, and a narrow type is the faster to read.
  const bool widens = node.op == Op::Cast && size > kLargestWidened &&
                      size_of(node.type.dtype) >= size_of(node.inputs[0].dtype());
  return !facts.is_pattern && !widens && node.op != Op::Slice && node.op != Op::Transpose;
}

double work_of(const Values& values) {
  double work = 0;
  for (const Node* node : topological_order(values)) {
    if (node->op == Op::Constant || node->op == Op::Reshape) continue;
    const auto size = static_cast<double>(static_size(node->type.shape).value_or(1));
    work += size * (role_of(node->op) == Role::Function ? 50 : 1);
    // The evaluator pays for each node of each step.
    if (node->op == Op::Loop)
      work += 1e4 *
              uniform_value(node->inputs[0]).value_or(Scalar::of(DType::Float64, 1e3)).to_double();
  }
  return work;
}

/// Returns false if any of the values fails.
bool try_to_fold(const Values& values, const Folder& folder, ValueMap& folded) {
  try {
    const std::vector<Array> arrays = folder(values, work_of(values));
    for (size_t i = 0; i < values.size(); ++i) folded[values[i]] = constant(arrays[i]);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

Values fold_constants(const Values& results, const Folder& folder) {
  const std::vector<const Node*> order = topological_order(results);
  NodeMap<Facts> facts;
  for (const Node* node : order) facts[node] = facts_for(*node, facts);

  std::unordered_set<const Node*> needed;
  for (const Value& result : results) needed.insert(result.node());
  Values frontier;
  for (size_t i = order.size(); i-- > 0;) {
    const Node* node = order[i];
    if (!needed.contains(node)) continue;
    if (is_worth_folding(*node, facts[node])) {
      frontier.emplace_back(node);
    } else {
      for_each_dependency(*node, [&](const Value& used) { needed.insert(used.node()); });
    }
  }
  if (frontier.empty()) return results;

  ValueMap folded;
  if (!try_to_fold(frontier, folder, folded)) {
    for (const Value& value : frontier) try_to_fold({value}, folder, folded);
  }
  return substitute(results, folded);
}

}  // namespace tenfold::rewriting

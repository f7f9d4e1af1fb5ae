#include "graph/traverse.h"

#include <algorithm>
#include <unordered_set>

#include "graph/primitives.h"
#include "support/text.h"

namespace tenfold::ir {

std::vector<const Node*> topological_order(std::span<const Value> roots,
                                           const std::function<bool(const Node&)>& skip) {
  struct Visit {
    const Node* node;
    bool expanded;
  };
  std::vector<const Node*> order;
  std::unordered_set<const Node*> seen;
  std::vector<Visit> stack;
  for (size_t i = roots.size(); i-- > 0;) stack.push_back({roots[i].node(), false});
  while (!stack.empty()) {
    const auto [node, expanded] = stack.back();
    stack.pop_back();
    if (expanded) {
      order.push_back(node);
    } else if (seen.insert(node).second && !(skip && skip(*node))) {
      stack.push_back({node, true});
      const auto first = std::ssize(stack);
      for_each_dependency(*node, [&](const Value& v) { stack.push_back({v.node(), false}); });
      std::reverse(stack.begin() + first, stack.end());
    }
  }
  return order;
}

NodeMap<std::vector<const Node*>> users_of(std::span<const Node* const> order) {
  NodeMap<std::vector<const Node*>> users;
  for (const Node* node : order) {
    users[node];
    for_each_dependency(*node, [&](const Value& used) { users[used.node()].push_back(node); });
  }
  return users;
}

Values rewrite(std::span<const Value> roots, const Rewriter& rewriter,
               const ValueMap& replacements) {
  NodeMap<Value> mapped;
  for (const auto& [from, to] : replacements) mapped[from.node()] = to;
  const auto replaced = [&](const Node& node) { return mapped.contains(&node); };
  for (const Node* node : topological_order(roots, replaced)) {
    Values inputs;
    for (const Value& input : node->inputs) inputs.push_back(mapped.at(input.node()));
    Type type = node->type;
    for (Extent& extent : type.shape) {
      if (!extent.is_constant()) extent = Extent(mapped.at(extent.symbol().node()));
    }
    Value value = inputs == node->inputs && type == node->type
                      ? Value(node)
                      : make(node->op, std::move(type), std::move(inputs), node->attributes);
    Value replacement = rewriter ? rewriter(value, *node) : Value();
    mapped[node] = replacement ? std::move(replacement) : std::move(value);
  }
  Values results;
  for (const Value& root : roots) results.push_back(mapped.at(root.node()));
  return results;
}

Values substitute(const Values& roots, const ValueMap& replacements) {
  return rewrite(roots, nullptr, replacements);
}

Values inline_graph(const Graph& graph, const Values& arguments) {
  expect(arguments.size() == graph.parameters.size(), "an argument for each parameter");
  ValueMap replacements;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Value& parameter = graph.parameters[i];
    replacements[parameter] = arguments[i];
    for (int axis = 0; axis < parameter.rank(); ++axis) {
      if (const Value& symbol = parameter.extent(axis).symbol()) {
        replacements.emplace(symbol, arguments[i].extent(axis).value());
      }
    }
  }
  return substitute(graph.results, replacements);
}

}  // namespace tenfold::ir

// Walking and rebuilding graphs, without recursion.
#pragma once

#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

#include "graph/node.h"

namespace tenfold::ir {

using ValueMap = std::unordered_map<Value, Value>;
template <class T>
using NodeMap = std::unordered_map<const Node*, T>;

/// Visits what a node needs: its inputs, then the symbols of its shape.
template <class Visit>
void for_each_dependency(const Node& node, const Visit& visit) {
  for (const Value& input : node.inputs) visit(input);
  for (const Extent& extent : node.type.shape) {
    if (!extent.is_constant()) visit(extent.symbol());
  }
}

/// Every node behind `roots`, after those that it needs. The order follows from the structure
/// alone. A node for which `skip` holds is left out, with what only it leads to.
std::vector<const Node*> topological_order(std::span<const Value> roots,
                                           const std::function<bool(const Node&)>& skip = nullptr);

/// The nodes that need each node, once for each use.
NodeMap<std::vector<const Node*>> users_of(std::span<const Node* const> order);

/// Gets a node rebuilt on its rewritten operands, and the node as it was. Returns a replacement of
/// the same type, or null to keep the rebuilt one.
using Rewriter = std::function<Value(const Value& rebuilt, const Node& original)>;

/// Rebuilds the graph from the leaves up, through `make`. The keys of `replacements` are replaced
/// outright; a replaced extent changes the types that mention it.
Values rewrite(std::span<const Value> roots, const Rewriter& rewriter,
               const ValueMap& replacements = {});

Values substitute(const Values& roots, const ValueMap& replacements);

/// The graph's results for other arguments, whose extents replace its parameters' symbols.
Values inline_graph(const Graph& graph, const Values& arguments);

}  // namespace tenfold::ir

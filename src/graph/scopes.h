// Where each node runs. Every back end and the evaluator follow this one placement.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "graph/traverse.h"

namespace tenfold::ir {

/// The top level, a loop's body or one side of a branch.
///
/// A node sits in the innermost scope that covers its uses, but outside any loop in which it does
/// not vary, unless a branch lies between. It may sit in several scopes, of which none encloses
/// another, so a scope's values must be forgotten when it ends. Parameters and constants sit at the
/// top level; a loop's variables sit in its body.
struct Scope {
  /// Each after those that it needs.
  std::vector<const Node*> nodes;
  /// What the scope must provide: the graph's results, one side's values, or a loop's lazy inputs.
  std::vector<const Node*> results;
  /// The nodes of enclosing scopes that this one, or one inside it, needs.
  std::vector<const Node*> captures;
  /// The body of each loop in `nodes`, and the true and the false side of each branch.
  NodeMap<std::vector<std::unique_ptr<Scope>>> inner;

  const Scope& inside(const Node& node, int side = 0) const { return *inner.at(&node)[side]; }
};

/// Loops and branches may nest this deep.
inline constexpr int kMaxNesting = 500;

/// The scopes refer to the nodes, which the caller keeps alive.
std::unique_ptr<Scope> place_in_scopes(std::span<const Value> results);

}  // namespace tenfold::ir

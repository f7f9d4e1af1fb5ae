// The rules that `make` applies to each new node. They are exact, and need only the node's
// operands. Rules that reassociate floats or look at a node's users are in rewrite/.
#pragma once

#include "graph/node.h"

namespace tenfold::ir {

/// A node that is about to be made.
struct Draft {
  Op op;
  Type type;
  Values inputs;
  Attributes attributes;
};

// Each returns a simpler value of the draft's type, or null. Each may tidy the draft.
Value simplify_elementwise(Draft& draft);
Value simplify_view(Draft& draft);

}  // namespace tenfold::ir

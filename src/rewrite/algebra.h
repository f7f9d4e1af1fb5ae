// Algebra that IEEE arithmetic allows. Sums may be reordered and may lose the sign of a zero, but
// no rule assumes that NaN or infinity is absent.
#pragma once

#include "graph/node.h"

namespace tenfold::rewriting {

/// What a back end pays for: passes over memory, or each operation, as MLX does.
enum class Cost : uint8_t { PerPass, PerOperation };

ir::Values apply_algebra(const ir::Values& results, Cost cost);

// The rules, by the kind of node. Each returns a value of the same type, or null.
ir::Value simplify_arithmetic(const ir::Value& x);
ir::Value simplify_reduction(const ir::Value& x);
ir::Value sum_as_product(const ir::Value& sum);
ir::Value simplify_indexing(const ir::Value& x, Cost cost);

}  // namespace tenfold::rewriting

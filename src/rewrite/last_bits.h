// Finds the values in which a rewrite may not change the last bit.
#pragma once

#include <cstdint>

#include "graph/traverse.h"

namespace tenfold::rewriting {

/// Why a value must keep its last bit.
enum Need : uint8_t {
  kIsShown = 1,     ///< It reaches a result without passing through a sum.
  kIsRounded = 2,   ///< It reaches a step function.
  kIsAtEdge = 4,    ///< It, or its square, meets 1, as at the edge of a support.
  kIsCompared = 8,  ///< Plain arithmetic leads from it to a comparison.
  /// Plain arithmetic leads from it to a test of a sign. That is harmless, unless a sum cancels.
  kHasSignTested = 16,
};

/// For each node, its `Need`s as bits.
ir::NodeMap<uint8_t> last_bit_needs(const ir::Values& results);

}  // namespace tenfold::rewriting

// Questions about views that planning asks.
#pragma once

#include <optional>

#include "loops/unrolling.h"

namespace tenfold::loops {

/// A reshape that does more than add and remove axes of extent 1.
bool is_true_reshape(const ir::Node& node);

/// If the node is a run of its operand's row-major elements: where that run starts.
std::optional<int64_t> offset_in_operand(const ir::Node& node);

/// Whether a pass over the node is one pass over that operand, along the same loops.
bool is_aligned(const ir::Node& node, const ir::Value& operand, const Unrolling& unrolling);

}  // namespace tenfold::loops

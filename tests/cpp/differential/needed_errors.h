// Which errors compiled code must raise. A check belongs to the value that it guards, and may be
// skipped if no result needs an element of that value.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/node.h"
#include "tenfold/array.h"

namespace tenfold::testing {

/// The results, unless an element or an extent of one comes from a value whose check fails.
std::optional<std::vector<Array>> results_past_failed_checks(const ir::Graph& graph,
                                                             std::span<const Array> arguments);

}  // namespace tenfold::testing

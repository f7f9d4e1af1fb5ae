// How each primitive without inner scopes handles a leading batch axis.
#pragma once

#include <span>

#include "graph/node.h"

namespace tenfold::autodiff {

/// A value of the vectorised graph.
struct Batch {
  ir::Value value;
  /// Whether it has the batch axis. If not, every member shares it.
  bool is_batched = false;

  /// With the batch axis in any case.
  ir::Value spread(const ir::Extent& size) const;
};

/// `node` on inputs of which some are batched. `type` is that of one member's result.
Batch apply_batched(const ir::Node& node, const ir::Type& type, std::span<const Batch> inputs,
                    const ir::Extent& size);

}  // namespace tenfold::autodiff

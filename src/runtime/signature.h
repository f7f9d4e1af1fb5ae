// What one compiled variant of a function assumes about its arguments.
#pragma once

#include <span>
#include <vector>

#include "graph/node.h"
#include "tenfold/array.h"

namespace tenfold::runtime {

/// How an argument lies in memory, if it is a dense array with its axes permuted or reversed. The
/// variant takes that dense array, and views it as the argument, so nothing is copied.
struct Layout {
  /// Axes from the largest stride to the smallest. Empty for a dense argument.
  std::vector<int64_t> order;
  std::vector<bool> reversed;

  /// Empty too for an argument that must be copied, or is too small to be worth a variant.
  static Layout of(const ArrayView& argument);
  bool operator==(const Layout&) const = default;
};

class Signature {
 public:
  /// Fixes every extent.
  explicit Signature(std::span<const ArrayView> arguments);

  /// Fits both these arguments and all that this fits. An extent that differs becomes a symbol,
  /// which axes share as long as they have always been equal. So a function changes its signature
  /// at most twice for each axis.
  Signature widened(std::span<const ArrayView> arguments) const;

  /// Whether dtypes, ranks and extents fit.
  bool fits(std::span<const ArrayView> arguments) const;

  /// The graph on parameters of this signature.
  ir::Graph specialise(const ir::Graph& graph, std::span<const Layout> layouts) const;

 private:
  struct Axis {
    size_t argument;
    size_t position;
    /// Negative for a symbol.
    int64_t extent;
    /// For a symbol, the first axis that has it.
    size_t leader = 0;
  };
  struct Kind {
    DType dtype;
    int rank;
  };

  std::vector<Kind> kinds_;
  std::vector<Axis> axes_;
};

}  // namespace tenfold::runtime

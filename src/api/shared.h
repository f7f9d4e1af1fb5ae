// Shared values. In the graph each is a parameter, whose payload leads to its storage.
#pragma once

#include <mutex>

#include "graph/primitives.h"
#include "tenfold/tensor.h"

namespace tenfold::api {

/// A call reads a snapshot and an update swaps in another array, so that readers never wait for a
/// call to end.
class Cell {
 public:
  using Snapshot = std::shared_ptr<Array>;

  explicit Cell(Array value) : current_(std::make_shared<Array>(std::move(value))) {}

  /// Its elements do not change while it is held.
  Snapshot snapshot() const;

  /// Held from reading the old value to publishing the new one, and for the two members below.
  std::mutex writing;
  /// Memory for the next value: that of the last but one, if it fits and nobody reads it.
  void* prepare(DType dtype, std::span<const int64_t> shape);
  void publish();

 private:
  mutable std::mutex swapping_;
  Snapshot current_, spare_;
};

/// The payload of a shared value's parameter, and of each of its extents.
struct CellName : ir::ParameterName {
  CellName(std::string words, std::shared_ptr<Cell> storage, std::optional<int> extent)
      : ParameterName(std::move(words)), cell(std::move(storage)), axis(extent) {}
  std::shared_ptr<Cell> cell;
  /// For an extent.
  std::optional<int> axis;
};

/// Null for a node that belongs to no shared value.
const CellName* cell_name(const ir::Node& node);
const CellName& cell_name(const Shared& variable);

}  // namespace tenfold::api

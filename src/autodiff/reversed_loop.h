// The loop that takes another's steps again, last first.
#pragma once

#include "graph/control.h"
#include "graph/scopes.h"

namespace tenfold::autodiff {

/// Its body is written in terms of the values of the forward body. `finish` then has the forward
/// loop save those that are needed, or computes them again where that costs less.
class ReversedLoop {
 public:
  ReversedLoop(const ir::Node& forward, const ir::Scope& body);

  /// The row of `rows` that belongs to the forward step.
  ir::Value row_of(const ir::Value& rows);
  /// The final carries, then the stacked values in forward order, with a row for each step taken.
  /// The first `sums` carries are only added to.
  ir::Values finish(size_t sums);

  ir::Loop loop;

 private:
  bool is_worth_saving(const ir::Node& node) const;
  void use_forward_values();

  ir::Loop forward_;
  bool is_nested_;
  const ir::Scope& body_;
};

}  // namespace tenfold::autodiff

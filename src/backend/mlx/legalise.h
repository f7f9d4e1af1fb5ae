// Rewrites a graph, keeping its meaning, into nodes that each match one operation of MLX.
#pragma once

#include "backend/mlx/abilities.h"
#include "tenfold/options.h"

namespace tenfold::backend::mlx {

/// What MLX lacks or gets wrong is spelled with what it has, or else becomes a call of `Offloaded`.
ir::Graph legalise(const ir::Graph& graph, const Abilities& abilities, const Options& options);

/// The part of `legalise` that deals with elementwise operations.
///
/// In its results `Div` of integers is unsigned and never by zero, `Rem` is of floats that are not
/// negative, shifts are by less than the width, and casts to integers are in range.
class ElementwiseLegaliser {
 public:
  explicit ElementwiseLegaliser(const Abilities& abilities) : abilities_(abilities) {}

  /// `x`, whose operands are legal, in legal operations. Null if it must be offloaded.
  ir::Value operator()(const ir::Value& x) const;

 private:
  ir::Value function(const ir::Value& x) const;
  ir::Value fused_multiply_add(const ir::Value& x) const;
  ir::Value single_step(const ir::Value& x) const;
  /// Inlines a result of a scalar graph on operands of any shape.
  ir::Value expand(const ir::Graph& graph, size_t result, const ir::Values& operands) const;

  Abilities abilities_;
};

}  // namespace tenfold::backend::mlx

// A random draw in a loop costs a call to the host in each step, which dwarfs a small draw.
#pragma once

#include <cstddef>
#include <optional>

#include "graph/control.h"

namespace tenfold::rewriting {

/// A routine that draws in row-major order, so that one call with a leading axis gives the draws
/// and the generator that a call for each row would.
///
/// inputs: a generator, the shape of the draws, then parameters that have the rank of the batch
/// before any axes of their own. results: the next generator, the draws.
class Sampler : public ir::Routine {
 public:
  /// Among the parameters. A draw is `location + scale * standard`, rounded twice, and the bits
  /// that it takes from the generator depend on neither.
  struct Placement {
    std::optional<size_t> location, scale;
  };

  virtual Placement placement() const = 0;
  /// `scale`, or the error that a draw with it would raise.
  virtual ir::Value checked_scale(const ir::Value& scale) const = 0;
};

/// Makes all the draws of a loop before it starts, where a generator serves one small draw in each
/// step. A location or a scale that depends on the loop's state is still applied in the step.
ir::Values hoist_draws(const ir::Values& results);

}  // namespace tenfold::rewriting

// A complex array has the same bytes as a real one with a last axis of 2, here called "packed".
// These change the label, and copy nothing.
#pragma once

#include <memory>
#include <vector>

#include "graph/control.h"

namespace tenfold::math {

/// Any other type is its own.
ir::Type packed_type(ir::Type type);
Array packed_array(const Array& complex);

/// Which inputs and which results of a routine are complex.
struct ComplexPositions {
  std::vector<bool> inputs, results;
};

using RoutinePointer = std::shared_ptr<const ir::Routine>;

/// At those positions, takes and gives packed arrays if `routine` has complex ones, and the
/// reverse.
RoutinePointer relabelled(RoutinePointer routine, ComplexPositions positions);

}  // namespace tenfold::math

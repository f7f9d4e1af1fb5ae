// Complex arithmetic on pairs of real values, with NumPy's results and branch cuts.
#pragma once

#include <span>

#include "math/toolkit.h"

namespace tenfold::math {

struct Complex {
  Value re;
  /// Null for a value that is not complex.
  Value im;
};

/// An elementwise operation, of which an operand or the result is complex. `dtype` is the result's.
/// Throws for a function that is defined for real numbers alone.
Complex apply_complex(Op op, DType dtype, std::span<const Complex> operands);

}  // namespace tenfold::math

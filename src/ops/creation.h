// Tensors made from scalars. Lengths are rank-0 integers, and are checked.
#pragma once

#include "ops/extents.h"

namespace tenfold::ops {

/// `x`, broadcast to these lengths.
Value alloc(const Value& x, const Values& lengths);
/// As NumPy's, from real scalars.
Value arange(const Value& start, const Value& stop, const Value& step, DType dtype);
/// Ones on the diagonal `offset` above the main one, and zeros elsewhere.
Value eye(const Value& rows, const Value& columns, const Value& offset, DType dtype);
/// The triangular window, in float64. A length below 1 gives no elements.
Value bartlett(const Value& length);
/// The diagonal that each element of a matrix lies on: its column minus its row.
Value diagonal_numbers(const Extent& rows, const Extent& columns);

}  // namespace tenfold::ops

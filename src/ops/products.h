// Matrix products. Dtypes are promoted, and the summed lengths are checked.
#pragma once

#include "ops/extents.h"

namespace tenfold::ops {

/// NumPy's `matmul`: leading axes broadcast, and a vector is a row on the left or a column on the
/// right.
Value matrix_product(const Value& a, const Value& b);
/// NumPy's `dot`, for any ranks.
Value dot(const Value& a, const Value& b);
/// Sums over pairs of axes. The result has the other axes of `a`, then those of `b`.
Value tensordot(const Value& a, const Value& b, const Axes& a_axes, const Axes& b_axes);

}  // namespace tenfold::ops

// Reductions and what is built from them. Axes may be negative. Results keep the operand's dtype.
#pragma once

#include "ops/extents.h"

namespace tenfold::ops {

/// A minimum or a maximum of no elements is a value error.
Value reduce_axes(const Value& x, Combine combine, const Axes& axes, bool keep_axes = false);
/// The first position of the extreme or of a NaN, counting through the axes in row-major order.
Value argmax_axes(const Value& x, const Axes& axes, bool keep_axes = false);
Value argmin_axes(const Value& x, const Axes& axes, bool keep_axes = false);
/// Running totals.
Value accumulate(const Value& x, Combine combine, int64_t axis);

// These take floats.
Value softmax(const Value& x, const Axes& axes);
Value log_softmax(const Value& x, const Axes& axes);
Value logsumexp(const Value& x, const Axes& axes, bool keep_axes = false);

}  // namespace tenfold::ops

// Operations that rearrange elements: reshaping, joining, splitting, repeating, diagonals.
#pragma once

#include "ops/extents.h"

namespace tenfold::ops {

/// To lengths that are rank-0 integers, of which one may be -1.
Value reshape_to(const Value& x, const Values& lengths);
/// To one axis.
Value flatten(const Value& x);
/// `order` lists axes of x, and -1 for a new one. An axis that is left out must have length 1.
Value dimshuffle(const Value& x, const Axes& order);
/// Reverses the order of elements along an axis.
Value flip(const Value& x, int64_t axis);
/// `x`, checked to have these lengths. A null length is left as it is.
Value specify_shape(const Value& x, const Values& lengths, ErrorKind kind = ErrorKind::Value);

/// Along an existing axis. Dtypes are promoted.
Value concatenate(const Values& pieces, int64_t axis);
/// Along a new axis. Dtypes are promoted.
Value stack(const Values& pieces, int64_t axis);
/// Into pieces of these lengths, which must add up to the axis's.
Values split(const Value& x, const Values& lengths, int64_t axis);
/// Each element `counts` times: an integer, or a vector of one for each position on the axis.
Value repeat(const Value& x, const Value& counts, int64_t axis);

/// As NumPy's: the two axes go, and the diagonal is the last axis.
Value diagonal(const Value& x, int64_t offset = 0, int64_t axis1 = -2, int64_t axis2 = -1);
/// Square matrices that have the last axis of `x` on a diagonal, and zeros elsewhere.
Value embed_diagonal(const Value& x, int64_t offset = 0);
/// The matrices in the last two axes, with zeros on the far side of a diagonal.
Value triangle(const Value& x, bool lower, int64_t offset = 0);

}  // namespace tenfold::ops

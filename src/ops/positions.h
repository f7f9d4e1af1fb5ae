// Operations that compute positions, and read or write at them.
#pragma once

#include "ops/extents.h"

namespace tenfold::ops {

/// What becomes of a position that is out of range. Raising is a value error.
enum class OutOfRange : uint8_t { Raise, Wrap, Clip };

/// The coordinates of flat positions, one tensor for each length.
Values unravel_index(const Value& positions, const Values& lengths, bool row_major = true);
/// The inverse of `unravel_index`. The coordinates broadcast as NumPy's do.
Value ravel_multi_index(const Values& coordinates, const Values& lengths, OutOfRange mode,
                        bool row_major = true);

/// NumPy's `choose`, with the choices along the first axis.
Value choose(const Value& selector, const Value& choices, OutOfRange mode);
/// Reorders the last axis by `order`, or by its inverse. The other axes broadcast.
Value permute_rows(const Value& x, const Value& order, bool inverse);

/// A matrix with a scalar on the diagonal `offset` above the main one.
Value fill_diagonal(const Value& matrix, const Value& scalar, const Value& offset);
/// A tensor with a scalar wherever all indices are equal. Above rank 2, its lengths must be equal.
Value fill_diagonal(const Value& x, const Value& scalar);

}  // namespace tenfold::ops

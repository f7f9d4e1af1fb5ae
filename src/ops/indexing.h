// NumPy's indexing, basic and advanced, for reading and for writing.
#pragma once

#include <variant>

#include "ops/extents.h"

namespace tenfold::ops {

/// As Python's. Each part is a rank-0 integer, or null if it is left out.
struct Slice {
  Value start, stop, step;
};
struct NewAxis {};
struct Ellipsis {};

/// A value is an integer, an array of integers or a boolean mask.
using Index = std::variant<Slice, Value, NewAxis, Ellipsis>;
using Indices = std::vector<Index>;

/// Which axes of the index arrays, and of the values that are written, may stretch.
enum class Stretch : uint8_t {
  Static,     ///< Those whose extent is the constant 1.
  AtRunTime,  ///< Any whose length turns out to be 1.
};

/// `x[indices]`.
Value index(const Value& x, const Indices& indices, Stretch stretch = Stretch::Static);
/// `x`, with `values` cast, broadcast and combined into `x[indices]`. At a repeated position, every
/// value is combined, and under `Set` the last one wins.
Value assign(const Value& x, const Indices& indices, const Value& values, Combine combine,
             Stretch stretch = Stretch::Static);

/// `x[:, ..., :, positions]`.
Value take(const Value& x, const Value& positions, int64_t axis);
/// As NumPy's: `positions` has the rank of `x`, and picks along one axis.
Value take_along_axis(const Value& x, const Value& positions, int64_t axis);

/// Integers as int64 positions on an axis, which are safe to use. Negative ones count from the end.
/// One out of range is an index error, whose message names `axis`.
Value checked_positions(const Value& indices, const Extent& length, int axis);

}  // namespace tenfold::ops

// Sorting and searching, with NumPy's meaning. NaN is last, and negative axes count from the end.
#pragma once

#include <optional>

#include "ops/extents.h"

namespace tenfold::ops {

Value sort_along(const Value& x, int64_t axis);
/// The stable order.
Value argsort_along(const Value& x, int64_t axis);
/// Where values of any shape would go in a sorted vector. Dtypes are promoted.
Value insertion_points(const Value& sorted, const Value& values, bool right);

/// The positions of the elements that are not zero, in row-major order: an int64 vector for each
/// axis. All have the same extent, which is known only when the graph runs.
Values nonzero(const Value& x);

struct Unique {
  Value values;
  Value first_positions;
  Value inverse;  ///< A vector: for each item, its place among the values.
  Value counts;
};
/// The distinct slices along an axis, sorted. With no axis, the distinct elements.
Unique unique(const Value& x, std::optional<int64_t> axis = std::nullopt);

}  // namespace tenfold::ops

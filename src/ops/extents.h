// Axes and lengths as users give them: negative axes, and lengths that are values to be checked.
#pragma once

#include <string>

#include "graph/control.h"
#include "graph/primitives.h"

namespace tenfold::ops {

using ir::Axes;
using ir::Combine;
using ir::Extent;
using ir::Shape;
using ir::Value;
using ir::Values;

/// Counts a negative axis from the end. Throws if it is out of range.
int normalize_axis(int64_t axis, int rank, const std::string& operation);
/// In rising order. Throws if an axis is out of range or repeated.
Axes normalize_axes(const Axes& axes, int rank, const std::string& operation);
/// 0, 1, and so on.
Axes all_axes(int rank);

/// A rank-0 integer of any width, as int64. Throws for any other type.
Value as_integer(const Value& x, const std::string& operation);
/// Whether the way an int64 is computed shows that it cannot be negative.
bool is_nonnegative(const Value& x);
/// A constant that an int64 cannot exceed, if the way it is computed shows one.
std::optional<int64_t> upper_bound(const Value& x);
/// `max(n, 0)`, and `n` itself where that is evident, so that equal lengths stay one node.
Extent at_least_zero(const Extent& n);
/// The steps of a positive size that cover a distance, which is not negative.
Extent steps_over(const Extent& distance, const Extent& step);
/// An integer as a length, checked not to be negative.
Extent checked_extent(const Value& length, const std::string& operation);
Shape checked_shape(const Values& lengths, const std::string& operation);

/// The extents of `x`, as an int64 vector.
Value shape_vector(const Value& x);
/// The elements of a vector that must have `count` of them, as scalars.
Values elements_of(const Value& vector, int64_t count, const std::string& operation);

/// `x`, safe to use only if the condition holds. Otherwise the error is a value error.
Value guard(const Value& x, const Value& condition, std::vector<std::string> message,
            const Values& details = {});

}  // namespace tenfold::ops

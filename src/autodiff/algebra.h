// Small builders that the rules share.
#pragma once

#include "graph/primitives.h"
#include "ops/linalg.h"

namespace tenfold::autodiff {

using ir::Value;
using ops::conjugate;
using ops::matrix_transpose;

/// Either may be null, for zero.
Value add(const Value& a, const Value& b);
Value or_zeros(const Value& x, const ir::Type& type);
/// `x` under a shape that is known to be the same when it runs.
Value assume_shape(const Value& x, const ir::Shape& shape);
/// The transpose of broadcasting from `shape`, which has x's rank or none.
Value sum_to(const Value& x, const ir::Shape& shape);
/// `x`, behind the guards that stand before `guarded`. A derivative that takes only its shape from
/// a value would otherwise run where that shape is wrong.
Value with_guards_of(const Value& guarded, Value x);
/// The first `count` rows, last first.
Value reversed_rows(const Value& x, const ir::Extent& count);
/// `x` at the start of an axis of `length`, with zeros after it.
Value pad_end(const Value& x, int axis, const ir::Extent& length);
/// A vector, laid along one axis of `rank`.
Value along(const Value& vector, size_t axis, size_t rank);
/// Several regions of one shape as indices, but for trailing axes that are taken whole. There is a
/// vector of starts for each axis. `counts` has their number first, and `extents`, the shape that
/// holds the regions, is aligned with it on the right.
ir::Values indices_of_regions(const ir::Values& starts, const ir::Shape& counts,
                              const ir::Axes& steps, const ir::Shape& extents);
/// `x[..., order]`, where the leading axes of `order` are those of x.
Value take_in_order(const Value& x, const Value& order);

}  // namespace tenfold::autodiff

#include "ops/ordering.h"

#include "graph/elementwise.h"
#include "graph/library.h"
#include "host/routines.h"
#include "ops/broadcasting.h"
#include "ops/reductions.h"
#include "ops/shapes.h"
#include "support/text.h"

namespace tenfold::ops {
namespace {

using namespace ir;

Value along(Value (*operation)(const Value&), const Value& x, int64_t axis) {
  const int position = normalize_axis(axis, x.rank(), "sort"), last = x.rank() - 1;
  return move_axis(operation(move_axis(x, position, last)), last, position);
}

/// The stable order of the rows of a matrix: one stable sort for each column, from the last.
Value lexical_order(const Value& rows) {
  Loop loop(rows.extent(1));
  const Value order = loop.add_carry(iota(rows.extent(0)));
  const Value column = loop.add_sequence(flip(transpose(rows, {1, 0}), 0));
  loop.carries[0].next = gather(order, {argsort(gather(column, {order}))});
  return loop.finish()[0];
}

/// Whether each of some sorted items differs from the one before. As in NumPy, NaNs count as one
/// among single numbers, but not within rows.
Value starts_a_run(const Value& sorted) {
  const Value positions = iota(sorted.extent(0));
  const Value previous = gather(sorted, {max(positions - 1, 0)});
  const Value differs = sorted.rank() == 1 ? ne(sorted, previous) & ~is_nan(previous)
                                           : reduce_axes(ne(sorted, previous), Combine::Or, {1});
  return differs | eq(positions, 0);
}

}  // namespace

Value sort_along(const Value& x, int64_t axis) { return along(sort, x, axis); }
Value argsort_along(const Value& x, int64_t axis) { return along(argsort, x, axis); }

Value insertion_points(const Value& sorted, const Value& values, bool right) {
  if (sorted.rank() != 1) fail(ErrorKind::Type, "searchsorted: needs a vector to search in");
  const Values promoted = promote({sorted, flatten(values)});
  return reshape(searchsorted(promoted[0], promoted[1], right), values.shape());
}

Values nonzero(const Value& x) {
  if (x.rank() == 0) fail(ErrorKind::Value, "nonzero: needs rank 1 or more");
  const Value mask = x.dtype() == DType::Bool ? x : ne(x, 0);
  Values positions = call(host::nonzero_routine(), {mask},
                          std::vector<CallResult>(x.rank(), {DType::Int64, {std::nullopt}}));
  for (size_t axis = 1; axis < positions.size(); ++axis) {
    positions[axis] = result(positions[0].input(0), axis, positions[0].type());
  }
  return positions;
}

Unique unique(const Value& x, std::optional<int64_t> axis) {
  const int position = axis ? normalize_axis(*axis, x.rank(), "unique") : 0;
  const Value items = axis ? move_axis(x, position, 0) : flatten(x);
  const Extent n = items.extent(0);
  Value order, sorted;
  if (items.rank() == 1) {
    order = argsort(items);
    sorted = sort(items);
  } else {
    const Value rows =
        reshape(items, {n, size_of(Shape(items.shape().begin() + 1, items.shape().end()))});
    order = lexical_order(rows);
    sorted = gather(rows, {order});
  }
  const Value is_start = starts_a_run(sorted), starts = nonzero(is_start)[0];
  const Value first_positions = gather(order, {starts});
  const Value places = cumulate(cast(is_start, DType::Int64), Combine::Add, 0) - 1;
  const Value ends = slice(concat({starts, reshape(n.value(), {1})}, 0), 0, {1, starts.extent(0)});
  return {items.rank() == 1 ? gather(sorted, {starts})
                            : move_axis(gather(items, {first_positions}), 0, position),
          first_positions, scatter(zeros(order.type()), {order}, places, Combine::Set),
          ends - starts};
}

}  // namespace tenfold::ops

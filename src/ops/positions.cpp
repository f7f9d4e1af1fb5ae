#include "ops/positions.h"

#include <algorithm>

#include "graph/elementwise.h"
#include "graph/print.h"
#include "ops/broadcasting.h"
#include "ops/creation.h"
#include "ops/indexing.h"
#include "support/text.h"

namespace tenfold::ops {
namespace {

/// Integers as int64 positions below `length`, which are safe to use.
Value within(const Value& given, const Extent& length, OutOfRange mode,
             const std::string& operation) {
  if (given.dtype() >= DType::Float16) {
    fail(ErrorKind::Type, "{}: needs integers, but got {}", operation, to_string(given.type()));
  }
  const Value n = length.value();
  const Value i =
      guard(ir::cast(given, DType::Int64), (n > 0) | ir::eq(ir::size_of(given.shape()).value(), 0),
            {operation + ": no position fits a length of 0"});
  if (mode == OutOfRange::Wrap) return ir::elementwise(ir::Op::Mod, {i, n});
  const Value clipped = ir::min(ir::max(i, 0), n - 1);
  if (mode == OutOfRange::Clip) return clipped;
  const Value lowest = ir::reduce_all(i, Combine::Min), highest = ir::reduce_all(i, Combine::Max);
  return ir::check(clipped, (lowest >= 0) & (highest < n), ir::CheckKind::Assertion,
                   {ErrorKind::Value,
                    {operation + ": invalid entry: index ", " is out of bounds for size ", ""}},
                   {ir::select(highest < n, lowest, highest), n});
}

/// The lengths from the slowest axis to the fastest. Their product is checked to fit.
Shape slowest_first(const Values& lengths, bool row_major, const std::string& operation) {
  Shape shape = checked_shape(lengths, operation);
  if (shape.empty()) return shape;
  if (!row_major) std::ranges::reverse(shape);
  Value size = ir::constant(DType::Float64, 1);
  for (const Extent& extent : shape) size = size * ir::cast(extent.value(), DType::Float64);
  shape.back() =
      Extent(guard(shape.back().value(), size < 0x1p63, {operation + ": the shape is too large"}));
  return shape;
}

/// The position along one axis, shaped to broadcast against `rank` axes.
Value positions_along(const Extent& length, int axis, int rank) {
  Shape shape(rank, 1);
  shape[axis] = length;
  return ir::reshape(ir::iota(length), shape);
}

}  // namespace

Values unravel_index(const Value& positions, const Values& lengths, bool row_major) {
  const Shape shape = slowest_first(lengths, row_major, "unravel_index");
  Value rest = within(positions, ir::size_of(shape), OutOfRange::Raise, "unravel_index");
  Values coordinates(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    const Value quotient = axis == 0 ? ir::int64_constant(0) : rest / shape[axis].value();
    coordinates[axis] = rest - quotient * shape[axis].value();
    rest = quotient;
  }
  if (!row_major) std::ranges::reverse(coordinates);
  return coordinates;
}

Value ravel_multi_index(const Values& coordinates, const Values& lengths, OutOfRange mode,
                        bool row_major) {
  const std::string name = "ravel_multi_index";
  if (coordinates.size() != lengths.size()) {
    fail(ErrorKind::Value, "{}: got {} coordinates for {} axes", name, coordinates.size(),
         lengths.size());
  }
  const Shape shape = slowest_first(lengths, row_major, name);
  Values fitted = broadcast_together_at_run_time(coordinates, name);
  if (!row_major) std::ranges::reverse(fitted);
  Value flat = ir::int64_constant(0);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    flat = flat * shape[axis].value() + within(fitted[axis], shape[axis], mode, name);
  }
  return flat;
}

Value choose(const Value& selector, const Value& choices, OutOfRange mode) {
  normalize_axis(0, choices.rank(), "choose");
  const int rank = choices.rank() - 1;
  Values indices{within(selector, choices.extent(0), mode, "choose")};
  for (int axis = 0; axis < rank; ++axis) {
    indices.push_back(positions_along(choices.extent(axis + 1), axis, rank));
  }
  return ir::gather(choices, broadcast_together_at_run_time(indices, "choose"));
}

Value permute_rows(const Value& x, const Value& order, bool inverse) {
  const Values fitted = broadcast_together({x, order}, "permute_row_elements");
  const Value& rows = fitted[0];
  const int last = normalize_axis(-1, rows.rank(), "permute_row_elements");
  if (!inverse) return take_along_axis(rows, fitted[1], last);
  Values indices;
  for (int axis = 0; axis < last; ++axis) {
    indices.push_back(
        ir::broadcast(positions_along(rows.extent(axis), axis, rows.rank()), rows.shape()));
  }
  indices.push_back(checked_positions(fitted[1], rows.extent(last), last));
  return ir::scatter(ir::zeros(rows.type()), indices, rows, Combine::Set);
}

Value fill_diagonal(const Value& matrix, const Value& scalar, const Value& offset) {
  if (matrix.rank() != 2 || scalar.rank() != 0) {
    reject(ir::Op::Select, {matrix, scalar}, "a matrix and a scalar to fill its diagonal");
  }
  const Value numbers = diagonal_numbers(matrix.extent(0), matrix.extent(1));
  return ir::select(ir::eq(numbers, as_integer(offset, "fill_diagonal")),
                    ir::cast(scalar, matrix.dtype()), matrix);
}

Value fill_diagonal(const Value& x, const Value& scalar) {
  if (x.rank() <= 2) return fill_diagonal(x, scalar, ir::int64_constant(0));
  const Extent& side = x.extent(0);
  const Value cube = ir::conform(x, Shape(x.rank(), side), "fill_diagonal");
  const Value values = broadcast_to(ir::cast(scalar, x.dtype()), {side}, "fill_diagonal");
  return ir::scatter(cube, Values(x.rank(), ir::iota(side)), values, Combine::Set);
}

}  // namespace tenfold::ops

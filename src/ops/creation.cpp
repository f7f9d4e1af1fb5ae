#include "ops/creation.h"

#include <algorithm>

#include "graph/elementwise.h"
#include "graph/print.h"
#include "ops/broadcasting.h"
#include "support/text.h"

namespace tenfold::ops {
namespace {

Value integer_count(const Value& start, const Value& stop, const Value& step) {
  const Value rises = step > 0;
  const Value low = ir::select(rises, start, stop), high = ir::select(rises, stop, start);
  Value distance = high - low;
  if (!is_nonnegative(low)) {
    distance = guard(distance, (high <= low) | (distance > 0), {"arange: the range is too long"});
  }
  // Bounds that are far apart in the wrong order would wrap around.
  if (!ir::is_constant(low, 0)) distance = ir::select(high > low, distance, 0);
  return steps_over(at_least_zero(Extent(distance)), Extent(ir::abs(step))).value();
}

Value real_count(const Value& start, const Value& stop, const Value& step) {
  const Value steps = ir::elementwise(ir::Op::Ceil, {(stop - start) / step});
  return guard(ir::max(ir::cast(steps, DType::Int64), 0), steps < 0x1p63,
               {"arange: the length is too large or not a number"});
}

}  // namespace

Value alloc(const Value& x, const Values& lengths) {
  const Shape shape = checked_shape(lengths, "alloc");
  // The array may never be stored, so no allocation would notice that its size wraps around.
  const auto is_given = [](const Extent& n) { return n.value().op() == ir::Op::Check; };
  if (shape.size() < 2 || !(static_shape(shape) || std::ranges::any_of(shape, is_given))) {
    return broadcast_to(x, shape, "alloc");
  }
  Value size = ir::constant(DType::Float64, 1);
  for (const Extent& extent : shape) size = size * ir::cast(extent.value(), DType::Float64);
  const Value fitting = ir::check(x, size < 0x1p63, ir::CheckKind::Guard,
                                  {ErrorKind::Memory, {"alloc: the array is too big"}});
  return broadcast_to(fitting, shape, "alloc");
}

Value arange(const Value& start, const Value& stop, const Value& step, DType dtype) {
  const Values given{start, stop, step};
  for (const Value& bound : given) {
    if (bound.rank() != 0 || bound.dtype() > DType::Float64) {
      fail(ErrorKind::Type, "arange: needs real scalars, but got {}", to_string(bound.type()));
    }
  }
  const bool whole = std::ranges::none_of(given, is_float, &Value::dtype);
  const DType wide = whole ? DType::Int64 : DType::Float64;
  const Value from = ir::cast(start, wide), to = ir::cast(stop, wide);
  const Value by = guard(ir::cast(step, wide), ir::ne(step, 0), {"arange: the step is zero"});
  const Value steps = ir::iota(Extent((whole ? integer_count : real_count)(from, to, by)));
  if (whole) return ir::cast(from + steps * by, dtype);
  // NumPy takes the spacing from the first two elements, after rounding them to the dtype.
  const Value first = ir::cast(from, dtype);
  return first + ir::cast(steps, dtype) * (ir::cast(from + by, dtype) - first);
}

Value eye(const Value& rows, const Value& columns, const Value& offset, DType dtype) {
  const Value numbers =
      diagonal_numbers(checked_extent(rows, "eye"), checked_extent(columns, "eye"));
  return ir::cast(ir::eq(numbers, as_integer(offset, "eye")), dtype);
}

Value bartlett(const Value& length) {
  const Extent count = at_least_zero(Extent(as_integer(length, "bartlett")));
  const Value span = ir::cast(count.value() - 1, DType::Float64);
  const Value from_centre = ir::abs(2 * ir::cast(ir::iota(count), DType::Float64) - span);
  return 1 - from_centre / ir::max(span, 1);
}

Value diagonal_numbers(const Extent& rows, const Extent& columns) {
  return ir::expand_dims(ir::iota(columns), {0}) - ir::expand_dims(ir::iota(rows), {1});
}

}  // namespace tenfold::ops

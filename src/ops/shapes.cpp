#include "ops/shapes.h"

#include <algorithm>

#include "graph/elementwise.h"
#include "graph/print.h"
#include "host/routines.h"
#include "ops/broadcasting.h"
#include "ops/creation.h"
#include "support/text.h"

namespace tenfold::ops {
namespace {

/// `opening`, then a tuple of `count` details.
std::vector<std::string> with_tuple(std::vector<std::string> opening, size_t count) {
  opening.back() += "(";
  for (size_t i = 0; i < count; ++i) opening.emplace_back(i + 1 < count ? ", " : "");
  opening.back() += ")";
  return opening;
}

/// For each position of the result, the element that covers it.
Value repeated_positions(const Value& counts) {
  const Value lowest = ir::reduce_all(counts, Combine::Min);
  // The sum in floats cannot wrap around.
  const Value fits = ir::reduce_all(ir::cast(counts, DType::Float64), Combine::Add) < 0x1p62;
  const Value checked = guard(
      guard(counts, lowest >= 0, {"repeat: a count may not be negative, but got ", ""}, {lowest}),
      fits, {"repeat: the result is too large"});
  const Extent total = at_least_zero(Extent(ir::reduce_all(checked, Combine::Add)));
  return ir::call(host::repeated_positions_routine(), {checked, total.value()},
                  {ir::CallResult::of({DType::Int64, {total}})})[0];
}

}  // namespace

Value reshape_to(const Value& x, const Values& lengths) {
  const Value size = ir::size_of(x.shape()).value();
  Values given, unknown;
  Value known = ir::int64_constant(1), unknowns = ir::int64_constant(0);
  // The product in floats cannot wrap around.
  Value magnitude = ir::constant(DType::Float64, 1);
  for (const Value& length : lengths) {
    const Value& n = given.emplace_back(as_integer(length, "reshape"));
    const Value& missing =
        unknown.emplace_back(is_nonnegative(n) ? ir::bool_constant(false) : n < 0);
    known = known * ir::select(missing, 1, n);
    magnitude = magnitude * ir::cast(ir::max(n, 1), DType::Float64);
    unknowns = unknowns + ir::cast(missing, DType::Int64);
  }
  const Value rest = size / known;
  Shape shape;
  for (size_t i = 0; i < given.size(); ++i) {
    shape.push_back(at_least_zero(Extent(ir::select(unknown[i], rest, given[i]))));
  }
  if (shape == x.shape()) return x;
  const Value determined = ir::eq(unknowns, 0) | (ir::eq(unknowns, 1) & (known > 0));
  const Value fits = ir::eq(ir::size_of(shape).value(), size) & determined & (magnitude < 0x1p63);
  given.insert(given.begin(), size);
  const auto message =
      with_tuple({"reshape: cannot reshape array of size ", " into shape "}, lengths.size());
  return ir::reshape(guard(x, fits, message, given), shape);
}

Value flatten(const Value& x) { return ir::reshape(x, {ir::size_of(x.shape())}); }

Value dimshuffle(const Value& x, const Axes& order) {
  Axes permutation;
  std::ranges::copy_if(order, std::back_inserter(permutation), [](int64_t a) { return a != -1; });
  Shape needed = x.shape();
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(order, axis) > 0) continue;
    permutation.push_back(axis);
    needed[axis] = 1;
  }
  const Value moved = ir::transpose(ir::conform(x, needed, "squeeze"), permutation);
  Shape shape;
  for (const int64_t axis : order) shape.push_back(axis == -1 ? 1 : needed[axis]);
  return ir::reshape(moved, shape);
}

Value flip(const Value& x, int64_t axis) {
  const int along = normalize_axis(axis, x.rank(), "flip");
  return ir::slice(x, along, {x.extent(along) - 1, x.extent(along), -1});
}

Value specify_shape(const Value& x, const Values& lengths, ErrorKind kind) {
  if (std::ssize(lengths) != x.rank()) {
    fail(ErrorKind::Type, "specify_shape: got {} lengths for {}", lengths.size(),
         to_string(x.type()));
  }
  Value checked = x;
  Shape shape = x.shape();
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!lengths[axis]) continue;
    const Value have = shape[axis].value(), want = as_integer(lengths[axis], "specify_shape");
    const std::string opening = text("SpecifyShape: dim {} of input has shape ", axis);
    checked = ir::check(checked, ir::eq(have, want), ir::CheckKind::Guard,
                        {kind, {opening, ", expected ", "."}}, {have, want});
    if (!shape[axis].is_constant() && want.op() == ir::Op::Constant) {
      shape[axis] = at_least_zero(Extent(want));
    }
  }
  return ir::slice(checked, ir::whole(shape));
}

Value concatenate(const Values& pieces, int64_t axis) {
  if (pieces.empty()) fail(ErrorKind::Value, "join: needs at least one tensor");
  const int along = normalize_axis(axis, pieces[0].rank(), "join");
  Shape shape = pieces[0].shape();
  for (const Value& piece : pieces) {
    for (int other = 0; other < std::min(piece.rank(), pieces[0].rank()); ++other) {
      if (!shape[other].is_constant() && piece.extent(other).is_constant()) {
        shape[other] = piece.extent(other);
      }
    }
  }
  Values fitted = promote(pieces);
  for (Value& piece : fitted) {
    if (piece.rank() > along) shape[along] = piece.extent(along);
    piece = ir::conform(piece, shape, "join");
  }
  return ir::concat(fitted, along);
}

Value stack(const Values& pieces, int64_t axis) {
  Values rows;
  for (const Value& piece : pieces) {
    rows.push_back(ir::expand_dims(piece, {normalize_axis(axis, piece.rank() + 1, "stack")}));
  }
  return concatenate(rows, axis);
}

Values split(const Value& x, const Values& lengths, int64_t axis) {
  const int along = normalize_axis(axis, x.rank(), "split");
  const Value whole = x.extent(along).value();
  std::vector<ir::Range> ranges;
  Extent total = 0;
  Value each_fits = ir::bool_constant(true);
  for (const Extent& count : checked_shape(lengths, "split")) {
    ranges.push_back({total, count});
    total = total + count;
    each_fits = each_fits & (count.value() <= whole);
  }
  const Value checked =
      guard(x, ir::eq(total.value(), whole) & each_fits,
            {"split: Split sizes sum to ", "; expected ", ""}, {total.value(), whole});
  Values pieces;
  for (const ir::Range& range : ranges) pieces.push_back(ir::slice(checked, along, range));
  return pieces;
}

Value repeat(const Value& x, const Value& counts, int64_t axis) {
  const int along = normalize_axis(axis, x.rank(), "repeat");
  if (counts.rank() > 1 || !is_integer(counts.dtype())) {
    fail(ErrorKind::Type, "repeat: needs an integer or a vector of them, but got {}",
         to_string(counts.type()));
  }
  if (ir::static_size(counts.shape()) == 1) {
    const Extent count = checked_extent(ir::reshape(counts, {}), "repeat");
    Shape tiled = x.shape(), merged = x.shape();
    tiled.insert(tiled.begin() + along + 1, count);
    merged[along] = merged[along] * count;
    return ir::reshape(ir::broadcast(ir::expand_dims(x, {along + 1}), tiled), merged);
  }
  const Value each = broadcast_to(ir::cast(counts, DType::Int64), {x.extent(along)}, "repeat");
  return ir::move_axis(ir::gather(ir::move_axis(x, along, 0), {repeated_positions(each)}), 0,
                       along);
}

Value diagonal(const Value& x, int64_t offset, int64_t axis1, int64_t axis2) {
  normalize_axes({axis1, axis2}, x.rank(), "diagonal");
  Axes order{normalize_axis(axis1, x.rank(), "diagonal"),
             normalize_axis(axis2, x.rank(), "diagonal")};
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (axis != order[0] && axis != order[1]) order.push_back(axis);
  }
  const Value leading = ir::transpose(x, order);
  const Extent row = std::max<int64_t>(-offset, 0), column = std::max<int64_t>(offset, 0);
  const Value steps =
      ir::iota(at_least_zero(ir::min(leading.extent(0) - row, leading.extent(1) - column)));
  const Value picked = ir::gather(leading, {steps + row.value(), steps + column.value()});
  return ir::move_axis(picked, 0, picked.rank() - 1);
}

Value embed_diagonal(const Value& x, int64_t offset) {
  const int last = normalize_axis(-1, x.rank(), "diag");
  const Extent length = x.extent(last), side = length + std::abs(offset);
  Shape shape = x.shape();
  shape.back() = side;
  ir::Region region = ir::whole(x.shape());
  region.back().start = std::max<int64_t>(offset, 0);
  const Value by_column = ir::update(ir::zeros({x.dtype(), shape}), region, x, Combine::Set);
  const Value on_diagonal = ir::eq(diagonal_numbers(side, side), ir::int64_constant(offset));
  return ir::select(on_diagonal, ir::expand_dims(by_column, {last}), 0);
}

Value triangle(const Value& x, bool lower, int64_t offset) {
  const int rows = normalize_axis(-2, x.rank(), lower ? "tril" : "triu");
  const Value numbers = diagonal_numbers(x.extent(rows), x.extent(rows + 1));
  const Value edge = ir::int64_constant(offset);
  return ir::select(lower ? numbers <= edge : numbers >= edge, x, 0);
}

}  // namespace tenfold::ops

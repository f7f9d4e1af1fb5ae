#include "ops/indexing.h"

#include <algorithm>

#include "graph/elementwise.h"
#include "graph/print.h"
#include "ops/broadcasting.h"
#include "ops/ordering.h"
#include "support/strided.h"
#include "support/text.h"

namespace tenfold::ops {
namespace {

constexpr const char* kName = "indexing";

/// Beyond any length, and far enough from the ends of int64 for the arithmetic on bounds.
constexpr double kFar = 0x1p61;

Value clamped_bound(const Value& bound) {
  const bool may_wrap = bound.dtype() == DType::UInt64;
  const Value n = as_integer(may_wrap ? ir::min(bound, kFar) : bound, kName);
  return is_nonnegative(n) && n.op() != ir::Op::Constant ? n : ir::min(ir::max(n, -kFar), kFar);
}

Value is_negative(const Value& n) { return is_nonnegative(n) ? ir::bool_constant(false) : n < 0; }

/// Where a slice starts, and how far it runs. Each bound is clamped only on the side that matters,
/// so that `x[1:]` starts at a constant and has the same length as `x[:-1]`.
struct Span {
  Value first, distance;
};

Span rising_span(const Value& start, const Value& stop, const Value& n) {
  const Value first =
      start ? ir::select(is_negative(start), ir::max(n + start, 0), start) : ir::int64_constant(0);
  const Value end = stop ? ir::select(is_negative(stop), n + stop, ir::min(stop, n)) : n;
  return {first, end - first};
}

Span falling_span(const Value& start, const Value& stop, const Value& n) {
  const Value first =
      start ? ir::select(is_negative(start), n + start, ir::min(start, n - 1)) : n - 1;
  const Value end =
      stop ? ir::select(is_negative(stop), ir::max(n + stop, -1), stop) : ir::int64_constant(-1);
  return {first, first - end};
}

/// What indices do to one axis.
struct AxisPlan {
  /// A slice whose step is not constant, as positions. It applies before the range.
  Value strided;
  ir::Range range;
  /// Checked positions from an index array.
  Value positions;
  /// By an integer.
  bool is_dropped = false;
};

AxisPlan plan_slice(const Slice& slice, const Extent& length) {
  const Value start = slice.start ? clamped_bound(slice.start) : Value();
  const Value stop = slice.stop ? clamped_bound(slice.stop) : Value();
  Value step = slice.step ? clamped_bound(slice.step) : ir::int64_constant(1);
  step = guard(step, ir::ne(step, 0), {"indexing: slice step cannot be zero"});
  const Span up = rising_span(start, stop, length.value());
  const Span down = falling_span(start, stop, length.value());
  const Value first = ir::select(step > 0, up.first, down.first);
  const Extent distance = at_least_zero(Extent(ir::select(step > 0, up.distance, down.distance)));
  const Extent count = steps_over(distance, Extent(ir::abs(step)));
  if (const Extent known(step); known.is_constant()) {
    return {.range = {Extent(first), count, known.constant()}};
  }
  return {.strided = first + ir::iota(count) * step, .range = {0, count}};
}

/// A vector of indices that are evenly spaced and not negative, as a range.
std::optional<ir::Range> as_range(const Value& indices) {
  if (indices.rank() != 1 || indices.dtype() != DType::Int64) return std::nullopt;
  const Extent& count = indices.extent(0);
  if (indices.op() == ir::Op::Iota) return ir::Range{0, count};
  if (indices.op() == ir::Op::Add && indices.input(0).op() == ir::Op::Iota) {
    const auto first = ir::uniform_value(indices.input(1));
    if (first && first->bits >= 0 && first->to_double() < kFar)
      return ir::Range{first->bits, count};
  }
  if (indices.op() != ir::Op::Constant || count.constant() < 2) return std::nullopt;
  const std::span<const int64_t> all(ir::constant_data(*indices.node()).data<int64_t>(),
                                     count.constant());
  if (std::ranges::min(all) < 0 || all[0] == all[1]) return std::nullopt;
  const int64_t step = all[1] - all[0];
  const auto is_uneven = [step](int64_t a, int64_t b) { return b - a != step; };
  if (std::ranges::adjacent_find(all, is_uneven) != all.end()) return std::nullopt;
  return ir::Range{all[0], count, step};
}

ir::Failure out_of_bounds(int axis) {
  return {ErrorKind::Index,
          {"indexing: index ", text(" is out of bounds for axis {} with size ", axis), ""}};
}

bool is_mask(const Value& index) { return index.dtype() == DType::Bool; }

/// The mask under the extents of the axes of `x` that it covers.
Value checked_mask(const Value& mask, const Value& x, int first_axis) {
  const auto first = x.shape().begin() + first_axis;
  const Shape covered(first, first + mask.rank());
  Value checked = mask;
  for (int axis = 0; axis < mask.rank(); ++axis) {
    const Values lengths{covered[axis].value(), mask.extent(axis).value()};
    const std::string opening =
        text("indexing: boolean index did not match indexed array along axis {}; size of axis is ",
             first_axis + axis);
    checked =
        ir::check(checked, ir::eq(lengths[0], lengths[1]), ir::CheckKind::Guard,
                  {ErrorKind::Index, {opening, " but size of the mask's axis is ", ""}}, lengths);
  }
  return ir::slice(checked, ir::whole(covered));
}

int axes_used_by(const Index& index) {
  if (const auto* value = std::get_if<Value>(&index)) return is_mask(*value) ? value->rank() : 1;
  return std::holds_alternative<Slice>(index);
}

Value gather_along(const Value& x, const Value& positions, int axis) {
  return ir::move_axis(ir::gather(ir::move_axis(x, axis, 0), {positions}), 0, axis);
}

/// Indices resolved against a tensor. Reading goes through the stages in order: new axes, slices
/// with computed steps, one view, one gather. Writing replaces the last stage, and unwinds.
class Selection {
 public:
  Selection(const Value& x, const Indices& indices, Stretch stretch)
      : source_(x), stretch_(stretch) {
    int spare = x.rank();
    for (const Index& index : indices) spare -= axes_used_by(index);
    if (spare < 0) {
      fail(ErrorKind::Index, "indexing: too many indices for {}", to_string(x.type()));
    }
    const auto is_ellipsis = [](const Index& i) { return std::holds_alternative<Ellipsis>(i); };
    if (std::ranges::count_if(indices, is_ellipsis) > 1) {
      fail(ErrorKind::Index, "indexing: an index can have only one ellipsis");
    }
    // One array, with no other array or integer, leaves its axis in place as a slice does.
    has_one_value_ = std::ranges::count_if(indices, [](const Index& i) {
                       return std::holds_alternative<Value>(i);
                     }) == 1;
    for (const Index& index : indices) add(index, spare);
    while (std::ssize(axes_) < source_.rank()) add_whole_axis();
    arrange();
  }

  Value read() const {
    const Value view = ir::squeeze(ir::slice(strided_stages().back(), region_), dropped_);
    if (positions_.empty()) return view;
    return ir::transpose(ir::gather(ir::transpose(view, gather_order_), positions_), result_order_);
  }

  Value write(const Value& values, Combine combine) const {
    const Values stages = strided_stages();
    Value result = write_view(stages.back(), fit(values), combine);
    auto stage = stages.rbegin();
    for (int axis = source_.rank(); axis-- > 0;) {
      if (!axes_[axis].strided) continue;
      const Value rows = ir::scatter(ir::move_axis(*++stage, axis, 0), {axes_[axis].strided},
                                     ir::move_axis(result, axis, 0), Combine::Set);
      result = ir::move_axis(rows, 0, axis);
    }
    return result;
  }

 private:
  int next_axis() const { return static_cast<int>(axes_.size()); }
  const Extent& next_extent() const { return source_.extent(next_axis()); }
  void add_whole_axis() { axes_.push_back({.range = {0, next_extent()}}); }
  void insert_axis() {
    source_ = ir::expand_dims(source_, {next_axis()});
    ++inserted_;
  }

  void add(const Index& index, int spare) {
    const auto* value = std::get_if<Value>(&index);
    if (value && !follows_value_ && ++value_runs_ == 1) axes_before_values_ = next_axis();
    follows_value_ = value != nullptr;
    if (value) {
      is_mask(*value) ? add_mask(*value) : add_integers(*value);
    } else if (const auto* slice = std::get_if<Slice>(&index)) {
      axes_.push_back(plan_slice(*slice, next_extent()));
    } else if (std::holds_alternative<NewAxis>(index)) {
      insert_axis();
      add_whole_axis();
    } else {
      for (int i = 0; i < spare; ++i) add_whole_axis();
    }
  }

  void add_range(ir::Range range) {
    const Extent highest =
        range.step < 0 ? range.start : range.start + (range.count - 1) * range.step;
    const Values details{highest.value(), next_extent().value()};
    range.start = Extent(
        ir::check(range.start.value(), (details[0] < details[1]) | ir::eq(range.count.value(), 0),
                  ir::CheckKind::Guard, out_of_bounds(next_axis() - inserted_), details));
    axes_.push_back({.range = range});
  }

  void add_integers(const Value& integers) {
    if (const auto range = has_one_value_ ? as_range(integers) : std::nullopt)
      return add_range(*range);
    const Value positions = checked_positions(integers, next_extent(), next_axis() - inserted_);
    if (integers.rank() == 0) {
      axes_.push_back({.range = {Extent(positions), 1}, .is_dropped = true});
    } else {
      axes_.push_back({.range = {0, next_extent()}, .positions = positions});
    }
  }

  void add_mask(const Value& given) {
    if (given.rank() == 0) insert_axis();
    const Value mask = given.rank() == 0 ? ir::reshape(given, {1}) : given;
    for (const Value& positions : nonzero(checked_mask(mask, source_, next_axis()))) {
      axes_.push_back({.range = {0, next_extent()}, .positions = positions});
    }
  }

  void arrange() {
    Axes others;
    int64_t view_axis = 0;
    for (const AxisPlan& plan : axes_) {
      if (plan.is_dropped) {
        dropped_.push_back(std::ssize(region_));
      } else {
        (plan.positions ? gather_order_ : others).push_back(view_axis++);
      }
      if (plan.positions) positions_.push_back(plan.positions);
      region_.push_back(plan.range);
    }
    if (positions_.empty()) return;
    gather_order_.insert(gather_order_.end(), others.begin(), others.end());
    positions_ = stretch_ == Stretch::Static ? broadcast_together(positions_, kName)
                                             : broadcast_together_at_run_time(positions_, kName);
    // The arrays' axes take the place of the indices if those are adjacent, and come first if not.
    const int picked = positions_[0].rank(), before = value_runs_ == 1 ? axes_before_values_ : 0;
    result_order_ = all_axes(picked + static_cast<int>(others.size()));
    std::rotate(result_order_.begin(), result_order_.begin() + picked,
                result_order_.begin() + picked + before);
  }

  /// The source, then what each slice with a computed step leaves of it.
  Values strided_stages() const {
    Values stages{source_};
    for (int axis = 0; axis < source_.rank(); ++axis) {
      const Value& strided = axes_[axis].strided;
      if (strided) stages.push_back(gather_along(stages.back(), strided, axis));
    }
    return stages;
  }

  Value fit(const Value& values) const {
    const Shape shape = read().shape();
    Value fitted = ir::cast(values, source_.dtype());
    while (fitted.rank() > std::ssize(shape) && fitted.extent(0) == 1) {
      fitted = ir::squeeze(fitted, {0});
    }
    return (stretch_ == Stretch::Static ? broadcast_to : broadcast_at_run_time)(
        fitted, shape, "assignment to an index");
  }

  Value write_view(const Value& base, const Value& values, Combine combine) const {
    if (positions_.empty()) {
      return ir::update(base, region_, ir::expand_dims(values, dropped_), combine);
    }
    const Value view = ir::squeeze(ir::slice(base, region_), dropped_);
    const Value written = ir::scatter(ir::transpose(view, gather_order_), positions_,
                                      ir::transpose(values, inverse_of(result_order_)), combine);
    const Value restored = ir::transpose(written, inverse_of(gather_order_));
    return ir::update(base, region_, ir::expand_dims(restored, dropped_), Combine::Set);
  }

  /// With the new axes.
  Value source_;
  Stretch stretch_;
  std::vector<AxisPlan> axes_;
  int inserted_ = 0;
  /// Runs of adjacent integers, arrays and masks.
  int value_runs_ = 0;
  int axes_before_values_ = 0;
  bool follows_value_ = false;
  bool has_one_value_ = false;

  ir::Region region_;
  Axes dropped_, gather_order_, result_order_;
  Values positions_;
};

/// One value written through one mask needs no positions, and fuses. Null for any other case.
Value assign_by_selecting(const Value& x, const Indices& indices, const Value& values,
                          Combine combine) {
  const auto* mask = indices.size() == 1 ? std::get_if<Value>(indices.data()) : nullptr;
  if (!mask || !is_mask(*mask) || mask->rank() > x.rank() || ir::static_size(values.shape()) != 1) {
    return {};
  }
  Shape shape(x.shape().begin(), x.shape().begin() + mask->rank());
  shape.resize(x.rank(), 1);
  const Value value = ir::cast(ir::reshape(values, {}), x.dtype());
  return ir::select(ir::reshape(checked_mask(*mask, x, 0), shape),
                    combine == Combine::Set ? value : ir::elementwise(op_of(combine), {x, value}),
                    x);
}

}  // namespace

Value checked_positions(const Value& indices, const Extent& length, int axis) {
  if (!is_integer(indices.dtype())) {
    fail(ErrorKind::Type, "indexing: needs integers or a mask, but got {}",
         to_string(indices.type()));
  }
  const Value i = ir::cast(indices, DType::Int64), n = length.value();
  const bool may_be_negative = is_signed(indices.dtype()) || indices.dtype() == DType::UInt64;
  const Value wrapped = may_be_negative ? ir::select(i < 0, i + n, i) : i;
  const Value lowest = ir::reduce_all(i, Combine::Min), highest = ir::reduce_all(i, Combine::Max);
  const auto check = [&](const Value& x, const Value& condition, ir::CheckKind kind) {
    return ir::check(x, condition, kind, out_of_bounds(axis),
                     {ir::select(highest < n, lowest, highest), n});
  };
  const Value in_range = (lowest >= -n) & (highest < n);
  // Known to fail on an empty axis, so that the error outlives the empty arrays that follow.
  if (i.rank() == 0) return check(wrapped, in_range & (n > 0), ir::CheckKind::Guard);
  // Clamped positions are safe on any axis that has elements, so the loop that uses them can test
  // them as it goes.
  const Value clamped =
      ir::check(ir::min(ir::max(wrapped, 0), n - 1),
                (n > 0) | ir::eq(ir::size_of(i.shape()).value(), 0), ir::CheckKind::Guard,
                {ErrorKind::Index,
                 {text("indexing: an index is out of bounds for axis {} with size 0", axis)}});
  return check(clamped, in_range, ir::CheckKind::Assertion);
}

Value index(const Value& x, const Indices& indices, Stretch stretch) {
  return Selection(x, indices, stretch).read();
}

Value assign(const Value& x, const Indices& indices, const Value& values, Combine combine,
             Stretch stretch) {
  if (Value selected = assign_by_selecting(x, indices, values, combine)) return selected;
  return ir::reshape(Selection(x, indices, stretch).write(values, combine), x.shape());
}

Value take(const Value& x, const Value& positions, int64_t axis) {
  Indices indices(normalize_axis(axis, x.rank(), "take"), Slice{});
  indices.emplace_back(positions);
  return index(x, indices);
}

Value take_along_axis(const Value& x, const Value& positions, int64_t axis) {
  const int along = normalize_axis(axis, x.rank(), "take_along_axis");
  if (positions.rank() != x.rank()) reject(ir::Op::Gather, {x, positions}, "operands of one rank");
  Values grid;
  for (int other = 0; other < x.rank(); ++other) {
    Shape shape(x.rank(), 1);
    shape[other] = x.extent(other);
    grid.push_back(other == along ? checked_positions(positions, x.extent(along), along)
                                  : ir::reshape(ir::iota(x.extent(other)), shape));
  }
  return ir::gather(x, broadcast_together(grid, "take_along_axis"));
}

}  // namespace tenfold::ops

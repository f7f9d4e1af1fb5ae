#include "differential/random_graph.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "autodiff/differentiate.h"
#include "graph/control.h"
#include "graph/elementwise.h"
#include "graph/traverse.h"
#include "host/routines.h"
#include "ops/indexing.h"
#include "ops/reductions.h"
#include "ops/shapes.h"

namespace tenfold::testing {
namespace {

using namespace ir;

/// Small enough that a sum of all elements is exact in float32.
Value tamed(const Value& x) { return is_float(x.dtype()) ? max(min(x, 9), -9) : x; }

/// In a type that holds its sums exactly.
Value summable(const Value& x) {
  const bool is_long = static_size(x.shape()).value_or(101) > 100;
  return x.dtype() == DType::Float16 && is_long ? cast(x, DType::Float32) : x;
}

Value as_number(const Value& x) { return x.dtype() == DType::Bool ? cast(x, DType::Int32) : x; }

}  // namespace

RandomGraph::RandomGraph(uint64_t seed, int steps) : random_(seed) {
  long_axes_ = one_in(30) ? 1 : one_in(80) ? 2 : 0;
  has_gradients_ = one_in(4);
  const bool is_symbolic = one_in(2);
  for (size_t i = 0; i < 3; ++i) {
    const int64_t least = long_axes_ == 1 ? 90000 : 450;
    lengths_.push_back(i < long_axes_ ? least + below(least / 5) : any_length());
    extents_.push_back(is_symbolic && !one_in(3) ? symbolic_extent() : Extent(lengths_.back()));
    if (const Value& symbol = extents_[i].symbol()) {
      longest_[symbol] = i < long_axes_   ? static_cast<double>(lengths_[i])
                         : long_axes_ > 0 ? 3
                                          : 70;
    }
  }
  for (int i = 0; i < 3; ++i) {
    Shape shape;
    for (const Extent& extent : extents_) {
      if (one_in(2)) shape.insert(one_in(4) ? shape.begin() : shape.end(), extent);
    }
    pool_.push_back(graph_.parameters.emplace_back(parameter({any_dtype(), shape})));
  }
  // Binds every symbol.
  for (const Extent& extent : extents_) {
    pool_.push_back(graph_.parameters.emplace_back(parameter({any_dtype(), {extent}})));
  }
  const uint64_t later_seed = random_();
  grow(steps);
  random_.seed(later_seed);
  graph_.results = {pool_.back()};
  while (!one_in(3)) graph_.results.push_back(any_value());
  if (Value& last = graph_.results.back(); last.rank() > 1 && one_in(4))
    last = move_axis(last, 0, last.rank() - 1);
}

int64_t RandomGraph::any_length() {
  if (long_axes_ > 0) return 1 + below(3);
  return one_of<int64_t>({0, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 12, 15, 16, 17, 31, 33, 70});
}

DType RandomGraph::any_dtype() {
  if (has_gradients_ && !one_in(4)) return DType::Float64;
  if (!has_gradients_ && one_in(16)) return DType::Float16;
  if (!has_gradients_ && one_in(2)) return one_in(4) ? DType::Float32 : DType::Float64;
  return static_cast<DType>(below(static_cast<int64_t>(DType::UInt64) + 1));
}

Array RandomGraph::any_array(DType dtype, const std::vector<int64_t>& shape) {
  Array array(dtype, shape);
  const bool has_extremes = one_in(4);
  for (size_t at = 0; at < array.bytes(); at += size_of(dtype)) {
    Scalar value = Scalar::of_integer(dtype, dtype == DType::Bool ? below(2) : below(11) - 5);
    if (has_extremes && one_in(20)) {
      value = Scalar::identity(one_in(2) ? Combine::Min : Combine::Max, dtype);
      if (is_float(dtype) && one_in(3)) value = Scalar::of(dtype, NAN);
    }
    value.store(static_cast<char*>(array.raw()) + at);
  }
  return array;
}

std::vector<Array> RandomGraph::arguments() {
  for (size_t i = 0; i < extents_.size() && calls_ > 0; ++i) {
    if (extents_[i].is_constant() || one_in(3)) continue;
    lengths_[i] = i < long_axes_ ? lengths_[i] - 1 - below(9) : any_length();
  }
  ++calls_;
  std::vector<Array> arrays;
  for (const Value& input : graph_.parameters) {
    std::vector<int64_t> shape;
    for (const Extent& extent : input.shape()) {
      shape.push_back(extent.is_constant()
                          ? extent.constant()
                          : lengths_[std::ranges::find(extents_, extent) - extents_.begin()]);
    }
    arrays.push_back(any_array(input.dtype(), shape));
  }
  return arrays;
}

Value RandomGraph::any_leaf(const Type& type) {
  const auto shape = static_shape(type.shape);
  if (!shape || one_in(4)) return constant(any_array(type.dtype, {}));
  if (one_in(2)) return constant(any_array(type.dtype, *shape));
  return graph_.parameters.emplace_back(parameter(type));
}

Value RandomGraph::any_value() {
  const auto size = std::ssize(pool_);
  return pool_[one_in(2) ? below(size) : size - 1 - below(std::min<int64_t>(size, 3))];
}

Value RandomGraph::partner(const Type& type) {
  for (int tries = 0; tries < 6; ++tries) {
    const Value y = any_value();
    const auto fits = [](const Extent& a, const Extent& b) { return a == 1 || a == b; };
    if (y.rank() <= std::ssize(type.shape) &&
        std::equal(y.shape().rbegin(), y.shape().rend(), type.shape.rbegin(), fits)) {
      return tamed(cast(y, type.dtype));
    }
  }
  return any_leaf(type);
}

Value RandomGraph::filling(const Type& type) { return broadcast(partner(type), type.shape); }

Value RandomGraph::any_indices(const Extent& length) {
  Value indices = any_value();
  if (indices.rank() > 2 || long_axes_ > 0 || one_in(3))
    indices = any_leaf({DType::Int64, {any_length()}});
  if (long_axes_ > 0 && length.is_constant() && length.constant() < 9) indices = pool_[3];
  if (one_in(8)) indices = iota(length);
  if (one_in(8) && long_axes_ == 0) indices = constant(any_array(DType::Int64, {200 + below(100)}));
  indices = cast(indices, DType::Int64);
  return one_in(30) ? indices : elementwise(Op::Rem, {indices, length.value()});
}

double RandomGraph::longest(const Value& extent) {
  if (const auto found = longest_.find(extent); found != longest_.end()) return found->second;
  const auto of = [&](size_t input) { return longest(extent.input(input)); };
  const auto of_result = [&](const Value& x) {
    return longest(x.extent(extent->ints()[1]).value());
  };
  return longest_[extent] = [&]() -> double {
    switch (extent.op()) {
      case Op::Constant: return static_cast<double>(extent->ints()[0]);
      case Op::Add: return of(0) + of(1);
      case Op::Mul: return of(0) * of(1);
      case Op::Min: return std::min(of(0), of(1));
      case Op::Max: return std::max(of(0), of(1));
      case Op::Select: return std::max(of(1), of(2));
      case Op::Sub:
      case Op::Div:
      case Op::Check: return of(0);
      case Op::ResultExtent: {
        const Node& tuple = *extent.input(0).node();
        if (tuple.op == Op::Call) return of_result(tuple.inputs[0]);
        return std::max(of_result(branch_side(tuple, 0)[extent->ints()[0]]),
                        of_result(branch_side(tuple, 1)[extent->ints()[0]]));
      }
      default: return 5;
    }
  }();
}

bool RandomGraph::is_affordable(const Value& x) {
  double size = 1;
  for (const Extent& extent : x.shape()) size *= std::max(1.0, longest(extent.value()));
  return size <= (long_axes_ > 0 ? 9e5 : 3.5e5) && x.rank() <= 4;
}

void RandomGraph::grow(int steps) {
  for (int step = 0; step < steps; ++step) {
    const Value x = any_operation(any_value());
    if (is_affordable(x) && (!x->certain_failure || one_in(10))) pool_.push_back(x);
  }
}

Value RandomGraph::any_operation(const Value& x) {
  if (has_gradients_ && depth_ == 0 && is_float(x.dtype()) && one_in(5)) return any_gradient(x);
  const int64_t kind = below(x.rank() == 0 ? 11 : 25);
  if (kind < 7) return any_elementwise(x);
  if (kind == 7) return depth_ < 2 ? any_loop(x) : x;
  if (kind == 8) return depth_ < 2 ? any_branch(x) : x;
  if (kind == 9) return any_guarded(x);
  if (kind < 15) return any_view(x);
  if (kind < 18) return any_reduction(summable(x));
  if (kind == 24) return any_grouped_sum(x);
  return kind < 23 ? any_indexing(x) : any_product(x);
}

Value RandomGraph::any_elementwise(const Value& x) {
  const Value y = partner(x.type());
  switch (below(8)) {
    case 0: return tamed(cast(x, any_dtype()));
    case 1: return elementwise(one_of<Op>({Op::Eq, Op::Ne, Op::Lt, Op::Le}), {x, y});
    case 2: return select(partner({DType::Bool, x.shape()}), x, y);
    case 3: return elementwise(one_of<Op>({Op::Neg, Op::Abs, Op::Sign}), {as_number(x)});
    case 4:
    case 5:
      if (is_float(x.dtype())) {
        if (has_gradients_ && one_in(2)) return tamed(x * y);
        if (one_in(3)) return tamed(floor(x / select(eq(y, 0), 3, y)));
        const Op op = one_of<Op>(
            {Op::Exp, Op::Log, Op::Sqrt, Op::Sigmoid, Op::Softplus, Op::Lgamma, Op::Sin});
        return tamed(floor(elementwise(op, {x}) * 4));
      }
      if (x.dtype() == DType::Bool) return x ^ ~y;
      return elementwise(
          one_of<Op>({Op::Div, Op::Rem, Op::FloorDiv, Op::Mod, Op::Shl, Op::Shr, Op::Xor}), {x, y});
    default:
      return tamed(elementwise(one_of<Op>({Op::Add, Op::Sub, Op::Mul, Op::Min, Op::Max}),
                               {as_number(x), as_number(y)}));
  }
}

Value RandomGraph::any_view(const Value& x) {
  Shape shape = x.shape();
  switch (x.rank() == 0 ? 0 : below(7)) {
    case 0: {
      const int64_t axis = below(x.rank() + 1);
      shape.insert(shape.begin() + axis, one_in(3) ? Extent(1) : one_of(extents_));
      return broadcast(expand_dims(x, {axis}), shape);
    }
    case 1: {
      Axes order(x.rank());
      std::iota(order.begin(), order.end(), 0);
      std::shuffle(order.begin(), order.end(), random_);
      return transpose(x, order);
    }
    case 2: std::ranges::reverse(shape); return one_in(2) ? reshape(x, shape) : ops::flatten(x);
    case 3: return ops::flip(x, below(x.rank()));
    case 4: return any_padding(x);
    default: {
      const int axis = static_cast<int>(below(x.rank()));
      if (one_in(3)) shape[axis] = 1 + below(3);
      Values pieces{x};
      do {
        const Value piece = one_in(3) ? x : filling({x.dtype(), shape});
        pieces.insert(one_in(2) ? pieces.begin() : pieces.end(), piece);
      } while (one_in(2) && pieces.size() < 4);
      return concat(pieces, axis);
    }
  }
}

Value RandomGraph::any_padding(const Value& x) {
  Shape shape = x.shape();
  Region region = whole(shape);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (one_in(3)) continue;
    const int64_t before = below(3);
    region[axis].start = before;
    shape[axis] = shape[axis] + (before + below(3));
  }
  return update(full(shape, any_leaf({x.dtype()})), region, x, Combine::Set);
}

Value RandomGraph::any_reduction(const Value& x) {
  Axes axes{below(x.rank())};
  if (one_in(16)) return one_in(2) ? sort(x) : argsort(x);
  if (one_in(8)) return ops::argmax_axes(x, axes, one_in(2));
  if (one_in(8))
    return tamed(cumulate(as_number(tamed(x)), Combine::Add, static_cast<int>(axes[0])));
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (axis != axes[0] && one_in(2)) axes.push_back(axis);
  }
  std::vector combines{Combine::Add, Combine::Add, Combine::Add, Combine::Max, Combine::Min};
  if (!is_float(x.dtype()))
    combines.insert(combines.end(), {Combine::Mul, Combine::And, Combine::Or, Combine::Xor});
  const Value total = tamed(reduce(x, one_of(combines), axes));
  return one_in(2) ? total : squeeze(total, axes);
}

Value RandomGraph::any_indexing(const Value& x) {
  const auto bound = [&]() -> Value {
    if (one_in(8)) return elementwise(Op::Rem, {partner({DType::Int64}), int64_constant(5)});
    return one_in(2) ? Value() : int64_constant(below(7) - 3);
  };
  ops::Indices indices;
  Value array;
  const bool is_advanced = one_in(2);
  for (const Extent& length : x.shape()) {
    if (is_advanced && one_in(2)) {
      array = array ? elementwise(Op::Rem, {filling(array.type()), length.value()})
                    : any_indices(length);
      indices.emplace_back(array);
    } else if (one_in(5)) {
      indices.emplace_back(elementwise(Op::Rem, {partner({DType::Int64}), length.value()}));
    } else {
      indices.emplace_back(ops::Slice{
          bound(), bound(), one_in(3) ? int64_constant(one_of<int64_t>({-2, -1, 2, 3})) : Value()});
    }
  }
  const Value part = ops::index(x, indices);
  if (!is_affordable(part)) return x;
  if (one_in(4)) pool_.push_back(tamed(reduce_all(summable(part), Combine::Add)));
  if (one_in(2) || x.dtype() == DType::Bool || summable(part) != part) return part;
  Value values = one_in(3) ? tamed(part + part) : filling(part.type());
  Value result = one_in(4) ? zeros(x.type()) : x;
  const Combine combine = one_in(3) ? Combine::Set : Combine::Add;
  for (int times = one_in(4) ? 2 : 1; times > 0; --times) {
    result = ops::assign(result, indices, std::exchange(values, filling(part.type())), combine);
  }
  return tamed(result);
}

/// A hierarchical model's gradient: effects gathered by group, and residuals scattered back.
Value RandomGraph::any_grouped_sum(const Value& x) {
  const DType dtype = x.dtype() == DType::Float32 ? x.dtype() : DType::Float64;
  const int64_t rows = one_in(30) ? 70000 : 64 + below(one_in(2) ? 100 : 3000);
  Value residuals = constant(any_array(dtype, {rows}));
  if (one_in(4)) residuals = any_leaf(residuals.type());
  Values keys, tables;
  do {
    const auto groups = one_of<int64_t>({2, 7, 9, 30, 70, 300});
    const Array labels(DType::Int64, {rows});
    const std::span all(labels.data<int64_t>(), rows);
    std::ranges::generate(all, [&] { return below(1 + below(groups)); });
    if (one_in(2)) std::ranges::sort(all);
    keys.push_back(constant(labels));
    tables.push_back(graph_.parameters.emplace_back(parameter({dtype, {groups}})));
    residuals = tamed(residuals - gather(tables.back(), {keys.back()}));
  } while (one_in(3));
  const Combine combine = one_in(4) ? Combine::Max : Combine::Add;
  Values totals{reshape(reduce_all(residuals, combine), {1})};
  for (size_t i = 0; i < keys.size(); ++i) {
    const Value base = one_in(2) ? tables[i] : zeros(tables[i].type());
    totals.push_back(scatter(base, {keys[i]}, residuals, combine));
  }
  return tamed(concat(totals, 0));
}

Value RandomGraph::any_product(const Value& x) {
  if (x.rank() == 1 && one_in(2)) return any_product(expand_dims(x, {below(2)}));
  if (x.rank() != 2 || long_axes_ == 1 || x.dtype() == DType::Float16) return through_host(x);
  const Value right = filling({x.dtype(), {x.extent(1), one_in(3) ? Extent(1) : one_of(extents_)}});
  return tamed(matmul(x, right));
}

Value RandomGraph::any_guarded(const Value& x) {
  const Value holds =
      reduce_all(one_in(3) ? partner({DType::Bool, x.shape()}) : eq(x, x), Combine::And);
  if (one_in(6)) return check(x, holds, CheckKind::Assertion, {ErrorKind::Assertion, {"false"}});
  return is_float(x.dtype()) ? select(holds, x, -INFINITY) : through_host(x);
}

/// Ties share a gradient, so it has fractions. It is rounded where no simple one lies.
Value RandomGraph::any_gradient(const Value& x) {
  const Values slopes = autodiff::pull_back({x}, graph_.parameters, {filling(x.type())});
  Value last = x;
  for (const Value& slope : slopes) {
    if (!slope) continue;
    if (last != x) pool_.push_back(last);
    last = tamed(floor(slope + std::numbers::inv_pi));
  }
  return last;
}

/// An external call whose result has a shape that only running it tells.
Value RandomGraph::through_host(const Value& x) const {
  if (has_gradients_) return x;
  const auto copy = [](std::span<const ArrayView> inputs, Results& results) {
    inputs[0].copy_to(results.allocate(0, inputs[0].dtype, inputs[0].shape));
  };
  const CallResult result{x.dtype(), std::vector<std::optional<Extent>>(x.rank())};
  return call(host::make_routine("copy", copy), {x}, {result})[0];
}

Value RandomGraph::any_loop(const Value& x) {
  const Values outer = pool_;
  const bool scans =
      x.rank() > 0 && longest(x.extent(0).value()) <= 300 && long_axes_ == 0 && one_in(2);
  Loop loop(scans ? x.extent(0) : Extent(below(4)));
  const Values initial{any_value(), any_value()};
  pool_.push_back(loop.index);
  if (scans) pool_.push_back(loop.add_sequence(x));
  for (const Value& value : initial) pool_.push_back(loop.add_carry(value));
  ++depth_;
  grow(1 + static_cast<int>(below(4)));
  for (Loop::Carry& carry : loop.carries) {
    const Type& type = carry.variable.type();
    if (one_in(3) && !type.shape.empty()) {
      const Value changed = any_indexing(carry.variable);
      if (changed.type() == type) carry.next = changed;
    }
    if (!carry.next) carry.next = one_in(3) ? filling(type) : tamed(carry.variable + partner(type));
  }
  loop.stacked = {any_value()};
  if (one_in(5)) loop.stop = reduce_all(cast(any_value(), DType::Bool), Combine::And);
  --depth_;
  pool_ = outer;
  const Values results = loop.finish();
  if (one_in(2)) pool_.push_back(results[below(2)]);
  return one_of(results);
}

Value RandomGraph::any_branch(const Value& x) {
  const Values outer = pool_;
  std::array<Values, 2> sides;
  ++depth_;
  for (Values& side : sides) {
    grow(static_cast<int>(below(4)));
    const Value y = any_value();
    side = {filling(x.type()), y.rank() == x.rank() ? tamed(cast(y, x.dtype())) : x};
    pool_ = outer;
  }
  --depth_;
  const Values results =
      branch(reduce_all(cast(any_value(), DType::Bool), Combine::Xor), sides[0], sides[1]);
  if (one_in(2)) pool_.push_back(results[0]);
  return results[1];
}

}  // namespace tenfold::testing

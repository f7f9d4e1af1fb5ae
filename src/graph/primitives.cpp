#include "graph/primitives.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "graph/elementwise.h"
#include "graph/print.h"
#include "support/hash.h"
#include "support/text.h"

namespace tenfold::ir {
namespace {

/// Constants up to this size are equal by content, and larger ones by address.
constexpr size_t kComparedBytes = 1024;

void require(bool holds, Op op, const Values& operands, const char* need) {
  if (!holds) reject(op, operands, need);
}

void require_axis(Op op, const Value& x, int64_t axis) {
  require(axis >= 0 && axis < x.rank(), op, {x}, "an axis in range");
}

Shape leading(const Shape& shape, int dropped) { return {shape.begin(), shape.end() - dropped}; }

/// The shape of what `indices` pick from `x`.
Shape picked_shape(Op op, const Value& x, const Values& indices) {
  require(!indices.empty() && std::ssize(indices) <= x.rank(), op, {x}, "an axis for each index");
  for (const Value& index : indices) {
    require(index.type() == Type{DType::Int64, indices[0].shape()}, op, indices,
            "int64 indices of one shape");
  }
  Shape shape = indices[0].shape();
  shape.insert(shape.end(), x.shape().begin() + std::ssize(indices), x.shape().end());
  return shape;
}

/// Appends a region's starts to `inputs`, and returns its steps.
Axes encode(const Region& region, Values& inputs) {
  Axes steps;
  for (const Range& range : region) {
    inputs.push_back(range.start.value());
    steps.push_back(range.step);
  }
  return steps;
}

Shape counts_of(const Region& region) {
  Shape counts;
  for (const Range& range : region) counts.push_back(range.count);
  return counts;
}

bool is_square_stack(const Value& a) {
  return a.rank() >= 2 && a.extent(a.rank() - 1) == a.extent(a.rank() - 2) &&
         (is_float(a.dtype()) || is_complex(a.dtype()));
}

/// The type of a product of `a` and `b`, or of a solution of `a x = b`.
Type product_type(Op op, const Value& a, const Value& b) {
  const int rank = a.rank();
  require(rank >= 2 && rank == b.rank() && a.dtype() == b.dtype() &&
              leading(a.shape(), 2) == leading(b.shape(), 2) &&
              a.extent(rank - 1) == b.extent(rank - 2),
          op, {a, b}, "matrices that fit");
  Type type = a.type();
  type.shape.back() = b.shape().back();
  return type;
}

}  // namespace

std::string ParameterName::describe() const { return in_quotes(name); }

Value parameter(Type type, std::string name) {
  return intern(Op::Parameter, std::move(type), {},
                {.payload = std::make_shared<ParameterName>(std::move(name))});
}

Extent symbolic_extent(std::string name) {
  // The ints tell it from an integer argument, which may be negative.
  return Extent(intern(Op::Parameter, {DType::Int64}, {},
                       {.ints = {0}, .payload = std::make_shared<ParameterName>(std::move(name))}));
}

std::string ConstantData::describe() const {
  const DType dtype = data.dtype();
  if (data.size() > 8 || dtype >= DType::Complex64) return "...";
  std::vector<Scalar> elements;
  for (size_t at = 0; at < data.bytes(); at += size_of(dtype)) {
    elements.push_back(Scalar::load(dtype, static_cast<const char*>(data.raw()) + at));
  }
  return join(elements, [](const Scalar& element) { return element.to_string(); });
}

uint64_t ConstantData::hash() const {
  return hash_bytes(data.raw(), std::min(data.bytes(), kComparedBytes));
}

bool ConstantData::equals(const Payload& other) const {
  const Array& theirs = static_cast<const ConstantData&>(other).data;
  const size_t bytes = data.bytes();
  return bytes == theirs.bytes() &&
         (bytes == 0 || data.raw() == theirs.raw() ||
          (bytes <= kComparedBytes && std::memcmp(data.raw(), theirs.raw(), bytes) == 0));
}

Value constant(Scalar value) { return intern(Op::Constant, {value.dtype}, {}, {{value.bits}}); }

Value constant(Array data) {
  const DType dtype = data.dtype();
  const Shape shape = shape_of(data.shape());
  if (dtype < DType::Complex64) {
    if (data.size() == 0) return zeros({dtype, shape});
    const auto* bytes = static_cast<const char*>(data.raw());
    // Equal to itself shifted by one element.
    if (std::memcmp(bytes, bytes + size_of(dtype), data.bytes() - size_of(dtype)) == 0) {
      return full(shape, constant(Scalar::load(dtype, bytes)));
    }
  }
  return intern(Op::Constant, {dtype, shape}, {},
                {.payload = std::make_shared<ConstantData>(std::move(data))});
}

Value constant(DType dtype, double value) {
  if (is_complex(dtype)) return cast(constant(DType::Float64, value), dtype);
  return constant(Scalar::of(dtype, value));
}

Value int64_constant(int64_t value) { return constant(Scalar{DType::Int64, value}); }
Value bool_constant(bool value) { return constant(Scalar{DType::Bool, value}); }
Value full(const Shape& shape, const Value& scalar) { return broadcast(scalar, shape); }
Value zeros(const Type& type) { return full(type.shape, constant(type.dtype, 0)); }
Value iota(const Extent& count) { return make(Op::Iota, {DType::Int64, {count}}, {}); }

std::optional<Scalar> uniform_value(const Value& x) {
  const Node* node = x.node();
  while (node->op == Op::Broadcast || node->op == Op::Reshape) node = node->inputs[0].node();
  if (node->op != Op::Constant || node->ints().empty()) return std::nullopt;
  return Scalar{node->type.dtype, node->ints()[0]};
}

bool is_constant(const Value& x, double value) {
  const auto uniform = uniform_value(x);
  return uniform && uniform->to_double() == value;
}

Array constant_data(const Node& node) {
  if (node.ints().empty()) return node.payload<ConstantData>().data;
  Array data(node.type.dtype, {});
  Scalar{node.type.dtype, node.ints()[0]}.store(data.raw());
  return data;
}

Value transpose(const Value& x, const Axes& order) {
  Axes natural(x.rank());
  std::iota(natural.begin(), natural.end(), 0);
  require(std::ranges::is_permutation(order, natural), Op::Transpose, {x}, "each axis once");
  Shape shape;
  for (const int64_t axis : order) shape.push_back(x.shape()[axis]);
  return make(Op::Transpose, {x.dtype(), shape}, {x}, {order});
}

Value move_axis(const Value& x, int from, int to) {
  require_axis(Op::Transpose, x, from);
  require_axis(Op::Transpose, x, to);
  Axes order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return transpose(x, order);
}

Value reshape(const Value& x, const Shape& shape) {
  return make(Op::Reshape, {x.dtype(), shape}, {x});
}

Value expand_dims(const Value& x, const Axes& axes) {
  Axes rising = axes;
  std::sort(rising.begin(), rising.end());
  Shape shape = x.shape();
  for (const int64_t axis : rising) {
    require(axis >= 0 && axis <= std::ssize(shape), Op::Reshape, {x}, "an axis in range");
    shape.insert(shape.begin() + axis, 1);
  }
  return reshape(x, shape);
}

Value squeeze(const Value& x, const Axes& axes) {
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool dropped = std::ranges::count(axes, axis) > 0;
    require(!dropped || x.extent(axis) == 1, Op::Reshape, {x}, "extent 1 on a squeezed axis");
    if (!dropped) shape.push_back(x.extent(axis));
  }
  return reshape(x, shape);
}

Value broadcast(const Value& x, const Shape& shape) {
  require(x.rank() <= std::ssize(shape), Op::Broadcast, {x}, "a shape of no lower rank");
  Shape padded(shape.size() - x.rank(), 1);
  padded.insert(padded.end(), x.shape().begin(), x.shape().end());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    require(padded[axis] == 1 || padded[axis] == shape[axis], Op::Broadcast, {x},
            "extent 1 on a stretched axis");
  }
  return make(Op::Broadcast, {x.dtype(), shape}, {reshape(x, padded)});
}

Region whole(const Shape& shape) {
  Region region;
  for (const Extent& extent : shape) region.push_back({0, extent});
  return region;
}

Value slice(const Value& x, const Region& region) {
  require(std::ssize(region) == x.rank(), Op::Slice, {x}, "a range for each axis");
  Values inputs{x};
  Axes steps = encode(region, inputs);
  return make(Op::Slice, {x.dtype(), counts_of(region)}, std::move(inputs), {std::move(steps)});
}

Value slice(const Value& x, int axis, const Range& range) {
  require_axis(Op::Slice, x, axis);
  Region region = whole(x.shape());
  region[axis] = range;
  return slice(x, region);
}

Region region_of(const Node& node) {
  const Shape& counts = node.op == Op::Slice ? node.type.shape : node.inputs[1].shape();
  const size_t first_start = node.inputs.size() - counts.size();
  Region region;
  for (size_t axis = 0; axis < counts.size(); ++axis) {
    region.push_back({Extent(node.inputs[first_start + axis]), counts[axis], node.ints()[axis]});
  }
  return region;
}

std::optional<Axes> unit_axis_map(const Shape& from, const Shape& to) {
  Axes sources;
  size_t next = 0;
  const auto skip_units = [&] {
    while (next < from.size() && from[next] == 1) ++next;
  };
  for (const Extent& extent : to) {
    skip_units();
    if (extent == 1) {
      sources.push_back(-1);
    } else if (next < from.size() && from[next] == extent) {
      sources.push_back(static_cast<int64_t>(next++));
    } else {
      return std::nullopt;
    }
  }
  skip_units();
  return next == from.size() ? std::optional(sources) : std::nullopt;
}

Value concat(const Values& pieces, int axis) {
  require(!pieces.empty(), Op::Concat, pieces, "at least one operand");
  require_axis(Op::Concat, pieces[0], axis);
  Type type = pieces[0].type();
  Extent total = 0;
  for (const Value& piece : pieces) {
    if (piece.rank() > axis) type.shape[axis] = piece.extent(axis);
    if (piece.type() != type) reject(Op::Concat, pieces, "equal types but for the axis");
    total = total + piece.extent(axis);
  }
  type.shape[axis] = total;
  return make(Op::Concat, type, pieces, {{axis}});
}

Value update(const Value& base, const Region& region, const Value& values, Combine combine) {
  require(
      std::ssize(region) == base.rank() && values.type() == Type{base.dtype(), counts_of(region)},
      Op::Update, {base, values}, "values that fit the region");
  Values inputs{base, values};
  Axes steps = encode(region, inputs);
  return make(Op::Update, base.type(), std::move(inputs), {std::move(steps), combine});
}

Value gather(const Value& x, const Values& indices) {
  Values inputs{x};
  inputs.insert(inputs.end(), indices.begin(), indices.end());
  return make(Op::Gather, {x.dtype(), picked_shape(Op::Gather, x, indices)}, std::move(inputs));
}

Value scatter(const Value& base, const Values& indices, const Value& values, Combine combine) {
  require(values.type() == Type{base.dtype(), picked_shape(Op::Scatter, base, indices)},
          Op::Scatter, {base, values}, "values that fit the indices");
  if (combine == Combine::Set && indices[0].rank() > 1) {
    // With one axis of indices, the last value wins in whatever order a back end nests its loops.
    Values flat;
    for (const Value& index : indices) flat.push_back(reshape(index, {size_of(index.shape())}));
    return scatter(base, flat, reshape(values, picked_shape(Op::Scatter, base, flat)), combine);
  }
  Values inputs{base, values};
  inputs.insert(inputs.end(), indices.begin(), indices.end());
  return make(Op::Scatter, base.type(), std::move(inputs), {.combine = combine});
}

Value reduce(const Value& x, Combine combine, Axes axes) {
  std::sort(axes.begin(), axes.end());
  require(combine != Combine::Set && std::adjacent_find(axes.begin(), axes.end()) == axes.end(),
          Op::Reduce, {x}, "an operation, and each axis once");
  Type type = x.type();
  for (const int64_t axis : axes) {
    require_axis(Op::Reduce, x, axis);
    type.shape[axis] = 1;
  }
  return make(Op::Reduce, type, {x}, {std::move(axes), combine});
}

Value reduce_all(const Value& x, Combine combine) {
  Axes axes(x.rank());
  std::iota(axes.begin(), axes.end(), 0);
  return reshape(reduce(x, combine, axes), {});
}

Value argmax(const Value& x, int axis) {
  require_axis(Op::ArgMax, x, axis);
  Type type{DType::Int64, x.shape()};
  type.shape[axis] = 1;
  return make(Op::ArgMax, type, {x}, {{axis}});
}

Value cumulate(const Value& x, Combine combine, int axis) {
  require_axis(Op::Cumulate, x, axis);
  return make(Op::Cumulate, x.type(), {x}, {{axis}, combine});
}

Value sort(const Value& x) {
  require_axis(Op::Sort, x, 0);
  return make(Op::Sort, x.type(), {x});
}

Value argsort(const Value& x) {
  require_axis(Op::ArgSort, x, 0);
  return make(Op::ArgSort, {DType::Int64, x.shape()}, {x});
}

Value matmul(const Value& a, const Value& b) {
  return make(Op::MatMul, product_type(Op::MatMul, a, b), {a, b});
}

Value cholesky(const Value& a) {
  require(is_square_stack(a), Op::Cholesky, {a}, "square matrices of floats");
  return make(Op::Cholesky, a.type(), {a});
}

Value solve_triangular(const Value& a, const Value& b, bool lower, bool unit_diagonal) {
  require(is_square_stack(a), Op::SolveTriangular, {a}, "square matrices of floats");
  return make(Op::SolveTriangular, product_type(Op::SolveTriangular, a, b), {a, b},
              {{lower, unit_diagonal}});
}

}  // namespace tenfold::ir

// Builders of the tensor primitives, with the layout of each one's node.
//
// A builder throws on a wrong dtype or rank, and on unlike extents: where extents may differ at
// run time, pass the operand through `conform` first. Builders trust indices and sizes. The
// functions of ops/ add NumPy's promotion, broadcasting and checks on top of these.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/node.h"
#include "graph/scalar.h"
#include "tenfold/array.h"

namespace tenfold::ir {

using Axes = std::vector<int64_t>;

/// Interns the node after folding and collapsing what is evident. It trusts the type.
Value make(Op op, Type type, Values inputs, Attributes attributes = {});

// ---- Leaves

struct ParameterName : Payload {
  explicit ParameterName(std::string words) : name(std::move(words)) {}
  std::string describe() const override;
  std::string name;
};

/// A new value, unlike any other. Payload: `ParameterName`.
Value parameter(Type type, std::string name = "");
/// A new unknown extent, for the shape of a parameter.
Extent symbolic_extent(std::string name = "");

struct ConstantData : Payload {
  explicit ConstantData(Array array) : data(std::move(array)) {}
  std::string describe() const override;
  uint64_t hash() const override;
  bool equals(const Payload& other) const override;
  Array data;
};

/// A real constant of rank 0 has `Scalar::bits` in ints[0]. Any other has `ConstantData`.
Value constant(Scalar value);
/// Shares the elements, which must never change. Equal elements become one broadcast scalar.
Value constant(Array data);
Value constant(DType dtype, double value);
Value int64_constant(int64_t value);
Value bool_constant(bool value);
Value full(const Shape& shape, const Value& scalar);
Value zeros(const Type& type);
/// 0, 1, 2 and so on, as int64.
Value iota(const Extent& count);

/// The value of every element, if `x` is a real scalar constant or a view of one.
std::optional<Scalar> uniform_value(const Value& x);
bool is_constant(const Value& x, double value);
/// The elements of a `Constant` node.
Array constant_data(const Node& node);

// ---- Views

/// Axis i of the result is axis `order[i]` of x. ints: the order.
Value transpose(const Value& x, const Axes& order);
Value move_axis(const Value& x, int from, int to);
/// The shape must have as many elements as x.
Value reshape(const Value& x, const Shape& shape);
/// `axes` are positions in the result.
Value expand_dims(const Value& x, const Axes& axes);
Value squeeze(const Value& x, const Axes& axes);
/// Adds leading axes as needed, then stretches axes of constant extent 1. The node keeps its rank.
Value broadcast(const Value& x, const Shape& shape);

/// The positions `start + i * step`, for i below `count`. All must be in range.
struct Range {
  Extent start;
  Extent count;
  int64_t step = 1;
};
using Region = std::vector<Range>;

Region whole(const Shape& shape);
/// inputs: x, then a start for each axis. ints: the steps. The counts are the node's shape.
Value slice(const Value& x, const Region& region);
Value slice(const Value& x, int axis, const Range& range);
/// The region of a `Slice` or an `Update` node.
Region region_of(const Node& node);
/// For a reshape that only adds and removes axes of extent 1: the operand's axis behind each axis
/// of the result, or -1 for an axis of extent 1.
std::optional<Axes> unit_axis_map(const Shape& from, const Shape& to);

// ---- Tensor operations

/// ints: the axis.
Value concat(const Values& pieces, int axis);
/// `base`, with `values` combined into a region, whose counts are the shape of `values`.
/// inputs: base, values, then a start for each axis. ints: the steps.
Value update(const Value& base, const Region& region, const Value& values, Combine combine);
/// `x[indices...]`, for int64 indices of one shape, one for each leading axis of x, all in range.
/// inputs: x, then the indices.
Value gather(const Value& x, const Values& indices);
/// `base`, with `values` combined into what `gather` would read. Under `Set` the last value wins,
/// and the node's indices have rank 1 at most. inputs: base, values, then the indices.
Value scatter(const Value& base, const Values& indices, const Value& values, Combine combine);
/// The axes remain, with extent 1. No elements give the identity. ints: the axes, rising.
Value reduce(const Value& x, Combine combine, Axes axes);
/// Reduces over all axes, to rank 0.
Value reduce_all(const Value& x, Combine combine);
/// The first position of the maximum or of a NaN. The axis remains, with extent 1. ints: the axis.
Value argmax(const Value& x, int axis);

// ---- Library operations

/// Running totals, each including its own element. ints: the axis.
Value cumulate(const Value& x, Combine combine, int axis);
/// Along the last axis, rising, with NaN last.
Value sort(const Value& x);
/// The stable order for `sort`.
Value argsort(const Value& x);
/// (..., m, k) by (..., k, n), with equal leading axes.
Value matmul(const Value& a, const Value& b);
/// The lower factor, from the lower triangle. All NaN for a matrix that is not positive definite.
Value cholesky(const Value& a);
/// Solves `a x = b`, for (..., n, n) and (..., n, m). Reads one triangle of `a`. All NaN for a zero
/// on the diagonal. ints: lower, unit_diagonal.
Value solve_triangular(const Value& a, const Value& b, bool lower, bool unit_diagonal);

}  // namespace tenfold::ir

#include "backend/mlx/module/operations.h"

#include <numeric>
#include <optional>

#include "graph/scalar.h"
#include "mlx/ops.h"
#include "mlx/primitives.h"
#include "support/text.h"

namespace tenfold::backend::mlx {
namespace {

using ir::Combine;
using ir::Op;

std::vector<int> first_axes(size_t count) {
  std::vector<int> axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

/// `x`, the fresh result of a primitive, under another shape. On the CPU these primitives fill
/// their result in order and never ask for its shape, so the reshape needs no primitive of its own.
mx::array relabelled(const mx::array& x, const mx::Shape& shape, mx::Stream stream) {
  if (x.shape() == shape) return x;
  if (stream.device == mx::Device::cpu && !is_computed(x) && x.has_primitive()) {
    const std::string_view name = x.primitive().name();
    const bool is_reduction = dynamic_cast<const mx::Reduce*>(&x.primitive()) != nullptr;
    if (is_reduction || name == "ArgReduce" || name == "Gather") {
      return {shape, x.dtype(), x.primitive_ptr(), x.inputs()};
    }
  }
  return mx::reshape(x, shape, stream);
}

mx::array filled(ir::Scalar value, const mx::Shape& shape, mx::Stream stream) {
  mx::array element = blank({}, stored_type(value.dtype));
  value.store(element.data<char>());
  Window window({});
  window.reshape(mx::Shape(shape.size(), 1));
  window.broadcast(shape);
  return window.of(element, stream);
}

mx::array reduced(const ir::Node& node, const mx::array& x, const mx::Shape& shape, mx::Stream s) {
  const Combine combine = node.attributes.combine;
  if (x.size() == 0) return filled(ir::Scalar::identity(combine, node.type.dtype), shape, s);
  if (x.size() == std::reduce(shape.begin(), shape.end(), size_t{1}, std::multiplies())) {
    return mx::reshape(x, shape, s);
  }
  const std::vector<int> axes(node.ints().begin(), node.ints().end());
  const mx::array total = [&] {
    if (x.dtype() == mx::bool_) {
      const bool any = combine == Combine::Add || combine == Combine::Max || combine == Combine::Or;
      return any ? mx::any(x, axes, true, s) : mx::all(x, axes, true, s);
    }
    switch (combine) {
      case Combine::Add: return mx::sum(x, axes, true, s);
      case Combine::Mul: return mx::prod(x, axes, true, s);
      case Combine::Min: return mx::min(x, axes, true, s);
      default: return mx::max(x, axes, true, s);
    }
  }();
  // MLX widens narrow integers.
  return mx::astype(relabelled(total, shape, s), x.dtype(), s);
}

mx::array updated(const ir::Node& node, const mx::array& base, const mx::array& values,
                  const Extents& starts, mx::Stream stream) {
  if (values.size() == 0) return base;
  // Reversing the values keeps negative steps away from MLX's own update.
  Window forwards(values.shape());
  Extents firsts, directions;
  mx::Shape lowest, ends, steps;
  for (size_t axis = 0; axis < starts.size(); ++axis) {
    const int64_t last = values.shape()[axis] - 1, step = last == 0 ? 1 : node.ints()[axis];
    const int64_t other_end = starts[axis] + last * step;
    firsts.push_back(step < 0 ? last : 0);
    directions.push_back(step < 0 ? -1 : 1);
    lowest.push_back(static_cast<int>(std::min(starts[axis], other_end)));
    ends.push_back(static_cast<int>(std::max(starts[axis], other_end) + 1));
    steps.push_back(static_cast<int>(std::abs(step)));
  }
  mx::array rising = values;
  if (std::ranges::count(directions, -1) > 0) {
    forwards.slice(firsts, directions, values.shape());
    rising = mx::contiguous(forwards.of(values, stream), false, stream);
  }
  return node.attributes.combine == Combine::Set
             ? mx::slice_update(base, rising, lowest, ends, steps, stream)
             : mx::slice_update_add(base, rising, lowest, ends, steps, stream);
}

/// An index for each element picked, if one vector of indices picks elements or short rows. MLX's
/// loops for that form are several times faster than its general ones.
std::optional<mx::array> along_first_axis(const mx::array& x, const Arrays& indices,
                                          mx::Stream stream) {
  constexpr int kLongestRow = 16;
  if (indices.size() != 1 || indices[0].ndim() != 1) return std::nullopt;
  if (x.ndim() == 1) return indices[0];
  if (x.ndim() > 2 || x.shape(1) > kLongestRow) return std::nullopt;
  Window repeated(indices[0].shape());
  repeated.reshape({indices[0].shape(0), 1});
  repeated.broadcast({indices[0].shape(0), x.shape(1)});
  return repeated.of(indices[0], stream);
}

mx::array gathered(const Arrays& inputs, const mx::Shape& shape, const Abilities& abilities,
                   mx::Stream stream) {
  mx::array x = inputs[0];
  const Arrays indices(inputs.begin() + 1, inputs.end());
  // An empty array has no valid index, and the check that says so may come later.
  if (x.size() == 0) return mx::zeros(shape, x.dtype(), stream);
  if (const auto along = along_first_axis(x, indices, stream); along && along->shape() == shape) {
    return mx::take_along_axis(x, *along, 0, stream);
  }
  if (!abilities.gathers_strided_blocks && x.ndim() > indices.size()) {
    x = mx::contiguous(x, false, stream);
  }
  mx::Shape block = x.shape();
  std::fill_n(block.begin(), indices.size(), 1);
  return relabelled(mx::gather(x, indices, first_axes(indices.size()), block, stream), shape,
                    stream);
}

mx::array scattered(Combine combine, const Arrays& inputs, mx::Stream s) {
  const mx::array &base = inputs[0], &values = inputs[1];
  const Arrays indices(inputs.begin() + 2, inputs.end());
  if (values.size() == 0) return base;
  if (const auto along = along_first_axis(base, indices, s); along && combine == Combine::Add) {
    return mx::scatter_add_axis(base, *along, values, 0, s);
  }
  mx::Shape shape = values.shape();
  shape.insert(shape.begin() + indices[0].ndim(), indices.size(), 1);
  Window blocks(values.shape());
  blocks.reshape(shape);
  const mx::array updates = blocks.of(values, s);
  const std::vector<int> axes = first_axes(indices.size());
  switch (combine) {
    case Combine::Set: return mx::scatter(base, indices, updates, axes, s);
    case Combine::Add: return mx::scatter_add(base, indices, updates, axes, s);
    case Combine::Mul: return mx::scatter_prod(base, indices, updates, axes, s);
    case Combine::Min: return mx::scatter_min(base, indices, updates, axes, s);
    default: return mx::scatter_max(base, indices, updates, axes, s);
  }
}

mx::array accumulated(Combine combine, const mx::array& x, int axis, mx::Stream stream) {
  // MLX divides by the axis's stride, which may be 0 where its extent is 1.
  if (x.shape(axis) == 1) return x;
  return combine == Combine::Add ? mx::cumsum(x, axis, false, true, stream)
                                 : mx::cumprod(x, axis, false, true, stream);
}

/// Each member of the batch is a channel of one image, and a group of its own.
mx::array correlated(const ir::Node& node, const mx::array& x, const mx::array& kernel,
                     const mx::Shape& shape, mx::Stream s) {
  if (x.size() == 0 || kernel.size() == 0) return mx::zeros(shape, x.dtype(), s);
  const auto axes = static_cast<size_t>(node.ints()[0]);
  const auto stacked = [&](const mx::array& y) {
    mx::Shape stack(y.shape().end() - axes, y.shape().end());
    stack.insert(stack.begin(), -1);
    return mx::reshape(y, stack, s);
  };
  const mx::array image = mx::expand_dims(mx::moveaxis(stacked(x), 0, -1, s), 0, s);
  const mx::array weights = mx::expand_dims(stacked(kernel), -1, s);
  // Asked to flip the weights, MLX sums directly. Otherwise it would first copy out every window,
  // and multiply the margin's zeros by weights that may be infinite.
  Extents starts(axes + 2, 0), steps(axes + 2, 1);
  std::vector<int> margins;
  for (size_t axis = 1; axis <= axes; ++axis) {
    starts[axis] = weights.shape()[axis] - 1;
    steps[axis] = -1;
    margins.push_back(node.ints()[1] ? static_cast<int>(starts[axis]) : 0);
  }
  Window flipped(weights.shape());
  flipped.slice(starts, steps, weights.shape());
  const std::vector<int> ones(axes, 1);
  const mx::array sums = mx::conv_general(mx::contiguous(image, false, s),
                                          mx::contiguous(flipped.of(weights, s), false, s), ones,
                                          margins, margins, ones, ones, image.shape(-1), true, s);
  return mx::reshape(mx::moveaxis(sums, -1, 0, s), shape, s);
}

mx::array unary_operation(const ir::Node& node, const mx::array& x, mx::Stream s) {
  switch (node.op) {
    case Op::Cast: return mx::astype(x, stored_type(node.type.dtype), s);
    case Op::Bitcast: return mx::view(x, stored_type(node.type.dtype), s);
    case Op::Neg: return mx::negative(x, s);
    case Op::Abs: return mx::abs(x, s);
    case Op::Not: return x.dtype() == mx::bool_ ? mx::logical_not(x, s) : mx::bitwise_invert(x, s);
    case Op::Sqrt: return mx::sqrt(x, s);
    case Op::Floor: return mx::floor(x, s);
    case Op::Ceil: return mx::ceil(x, s);
    case Op::RoundEven: return mx::round(x, s);
    case Op::Exp: return mx::exp(x, s);
    case Op::Expm1: return mx::expm1(x, s);
    case Op::Log: return mx::log(x, s);
    case Op::Log2: return mx::log2(x, s);
    case Op::Log10: return mx::log10(x, s);
    case Op::Log1p: return mx::log1p(x, s);
    case Op::Sin: return mx::sin(x, s);
    case Op::Cos: return mx::cos(x, s);
    case Op::Tan: return mx::tan(x, s);
    case Op::Asin: return mx::arcsin(x, s);
    case Op::Acos: return mx::arccos(x, s);
    case Op::Atan: return mx::arctan(x, s);
    case Op::Sinh: return mx::sinh(x, s);
    case Op::Cosh: return mx::cosh(x, s);
    case Op::Tanh: return mx::tanh(x, s);
    case Op::Asinh: return mx::arcsinh(x, s);
    case Op::Acosh: return mx::arccosh(x, s);
    case Op::Atanh: return mx::arctanh(x, s);
    case Op::Erf: return mx::erf(x, s);
    default: fail(ErrorKind::Internal, "MLX has no {}", name_of(node.op));
  }
}

mx::array binary_operation(Op op, const mx::array& a, const mx::array& b, mx::Stream s) {
  const bool is_bool = a.dtype() == mx::bool_;
  switch (op) {
    case Op::Add: return mx::add(a, b, s);
    case Op::Sub: return mx::subtract(a, b, s);
    case Op::Mul: return mx::multiply(a, b, s);
    case Op::Div:
      return mx::issubdtype(a.dtype(), mx::floating) ? mx::divide(a, b, s)
                                                     : mx::floor_divide(a, b, s);
    case Op::Rem: return mx::remainder(a, b, s);
    case Op::Min: return mx::minimum(a, b, s);
    case Op::Max: return mx::maximum(a, b, s);
    case Op::Eq: return mx::equal(a, b, s);
    case Op::Ne: return mx::not_equal(a, b, s);
    case Op::Lt: return mx::less(a, b, s);
    case Op::Le: return mx::less_equal(a, b, s);
    case Op::And: return is_bool ? mx::logical_and(a, b, s) : mx::bitwise_and(a, b, s);
    case Op::Or: return is_bool ? mx::logical_or(a, b, s) : mx::bitwise_or(a, b, s);
    case Op::Xor: return is_bool ? mx::not_equal(a, b, s) : mx::bitwise_xor(a, b, s);
    case Op::Shl: return mx::left_shift(a, b, s);
    case Op::Shr: return mx::right_shift(a, b, s);
    case Op::Pow: return mx::power(a, b, s);
    case Op::Atan2: return mx::arctan2(a, b, s);
    default: fail(ErrorKind::Internal, "MLX has no {}", name_of(op));
  }
}

}  // namespace

mx::array elementwise_operation(const ir::Node& node, const Arrays& inputs, mx::Stream stream) {
  if (node.op == Op::Select) return mx::where(inputs[0], inputs[1], inputs[2], stream);
  return inputs.size() == 1 ? unary_operation(node, inputs[0], stream)
                            : binary_operation(node.op, inputs[0], inputs[1], stream);
}

mx::array tensor_operation(const ir::Node& node, const Arrays& inputs, const Extents& starts,
                           const mx::Shape& shape, const Abilities& abilities, mx::Stream s) {
  const auto axis = [&] { return static_cast<int>(node.ints()[0]); };
  switch (node.op) {
    case Op::Iota: return mx::arange(0.0, shape[0], 1.0, mx::int64, s);
    case Op::Reshape: return mx::reshape(inputs[0], shape, s);
    case Op::Concat: return mx::concatenate(inputs, axis(), s);
    case Op::Update: return updated(node, inputs[0], inputs[1], starts, s);
    case Op::Gather: return gathered(inputs, shape, abilities, s);
    case Op::Scatter: return scattered(node.attributes.combine, inputs, s);
    case Op::Reduce: return reduced(node, inputs[0], shape, s);
    case Op::ArgMax:
      return mx::astype(relabelled(mx::argmax(inputs[0], axis(), true, s), shape, s), mx::int64, s);
    case Op::Cumulate: return accumulated(node.attributes.combine, inputs[0], axis(), s);
    case Op::Correlate: return correlated(node, inputs[0], inputs[1], shape, s);
    case Op::Sort: return mx::sort(inputs[0], -1, s);
    case Op::ArgSort: return mx::astype(mx::argsort(inputs[0], -1, s), mx::int64, s);
    case Op::MatMul:
      if (inputs[0].size() == 0) return filled(ir::Scalar::of(node.type.dtype, 0), shape, s);
      return mx::matmul(inputs[0], inputs[1], s);
    default: fail(ErrorKind::Internal, "MLX has no {}", name_of(node.op));
  }
}

}  // namespace tenfold::backend::mlx

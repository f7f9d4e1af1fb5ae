// Making tensors and rearranging their elements. A length is a number or an integer scalar.
#pragma once

#include "tenfold/tensor.h"

namespace tenfold {

/// The lengths of the axes, as in `{3, x.shape(0)}` or `x.shape()`.
class Lengths {
 public:
  Lengths() = default;
  Lengths(std::initializer_list<Tensor> lengths) : list(lengths) {}
  Lengths(Tensors lengths) : list(std::move(lengths)) {}

  Tensors list;
};

Tensor zeros(const Lengths& shape, DType dtype = float64);
Tensor ones(const Lengths& shape, DType dtype = float64);
Tensor full(const Lengths& shape, const Tensor& value);
Tensor zeros_like(const Tensor& x);
Tensor ones_like(const Tensor& x);
/// Integers give int64.
Tensor arange(const Tensor& stop);
Tensor arange(const Tensor& start, const Tensor& stop, const Tensor& step = 1);
Tensor eye(const Tensor& rows, const Tensor& columns = {}, int offset = 0, DType dtype = float64);

/// One length may be -1.
Tensor reshape(const Tensor& x, const Lengths& shape);
Tensor flatten(const Tensor& x);
/// Axis i of the result is axis `order[i]` of x. With no order, the axes are reversed.
Tensor transpose(const Tensor& x, const Axes& order = {});
Tensor swapaxes(const Tensor& x, int first, int second);
Tensor expand_dims(const Tensor& x, const Axes& axes);
/// With no axes, drops those of static length 1.
Tensor squeeze(const Tensor& x, const Axes& axes = {});
Tensor broadcast_to(const Tensor& x, const Lengths& shape);
/// `x`, checked to have these lengths. Leave one free with `{}`.
Tensor specify_shape(const Tensor& x, const Lengths& shape);
Tensor flip(const Tensor& x, const Axes& axes = {});

Tensor concatenate(const Tensors& pieces, int axis = 0);
Tensor stack(const Tensors& pieces, int axis = 0);
Tensors split(const Tensor& x, const Lengths& lengths, int axis = 0);
/// `counts` is one integer, or one for each position on the axis.
Tensor repeat(const Tensor& x, const Tensor& counts, int axis);
Tensor take(const Tensor& x, const Tensor& positions, int axis);
Tensor take_along_axis(const Tensor& x, const Tensor& positions, int axis);
/// Each element less the one before it.
Tensor diff(const Tensor& x, int axis = -1);

/// The diagonal of a matrix, or the matrix that has a vector on its diagonal.
Tensor diag(const Tensor& x, int offset = 0);
Tensor diagonal(const Tensor& x, int offset = 0, int axis1 = 0, int axis2 = 1);
Tensor tril(const Tensor& x, int offset = 0);
Tensor triu(const Tensor& x, int offset = 0);

}  // namespace tenfold

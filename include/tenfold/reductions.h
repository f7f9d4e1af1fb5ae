// Reductions, running totals, sorting and searching.
#pragma once

#include "tenfold/tensor.h"

namespace tenfold {

/// Bools and narrow integers add up in 64 bits.
Tensor sum(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor prod(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor mean(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
/// Divides by the number of elements less `ddof`.
Tensor var(const Tensor& x, const Axes& axes = {}, int ddof = 0, bool keepdims = false);
/// PyTensor's `std`, under a name that leaves the namespace alone.
Tensor stddev(const Tensor& x, const Axes& axes = {}, int ddof = 0, bool keepdims = false);
/// Elements that tie share the derivative.
Tensor max(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor min(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor argmax(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor argmin(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor all(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor any(const Tensor& x, const Axes& axes = {}, bool keepdims = false);

Tensor logsumexp(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor softmax(const Tensor& x, const Axes& axes = {});
Tensor log_softmax(const Tensor& x, const Axes& axes = {});

/// With no axis, over the flattened elements.
Tensor cumsum(const Tensor& x, std::optional<int> axis = {});
Tensor cumprod(const Tensor& x, std::optional<int> axis = {});

/// Rising, with NaN last.
Tensor sort(const Tensor& x, int axis = -1);
/// Stable.
Tensor argsort(const Tensor& x, int axis = -1);
/// Where each value would go in a sorted vector: before its equals, or with `right`, after them.
Tensor searchsorted(const Tensor& sorted, const Tensor& values, bool right = false);
/// The distinct elements, rising.
Tensor unique(const Tensor& x);
/// For each axis, the positions of the elements that are not zero.
Tensors nonzero(const Tensor& x);

}  // namespace tenfold

#include "tenfold/reductions.h"

#include "api/expression.h"
#include "graph/elementwise.h"
#include "ops/ordering.h"
#include "ops/reductions.h"
#include "ops/shapes.h"
#include "tenfold/scalar_math.h"

namespace tenfold {
namespace {

using api::axes_of;
using api::build;
using api::value_of;
using ir::Combine;
using ir::Value;

DType total_type(DType dtype) {
  return is_unsigned(dtype) ? uint64 : api::is_discrete(dtype) ? int64 : dtype;
}

/// Narrow floats add up in double precision, as in PyTensor.
DType accumulator_type(DType dtype) {
  return is_complex(dtype) ? complex128 : is_float(dtype) ? float64 : total_type(dtype);
}

Tensor reduce(const char* name, Combine combine, const Tensor& x, DType dtype, const Axes& axes,
              bool keepdims) {
  return build(name, {x}, [&] {
    return ops::reduce_axes(ir::cast(value_of(x), dtype), combine, axes_of(axes, x.ndim(), name),
                            keepdims);
  });
}

/// The sum over the number of elements less `ddof`.
Tensor average(const char* name, const Tensor& x, const Axes& axes, int ddof, bool keepdims) {
  const DType dtype = api::is_discrete(x.dtype()) ? float64 : x.dtype();
  const Tensor total = reduce(name, Combine::Add, x, accumulator_type(dtype), axes, keepdims);
  ir::Extent count = 1;
  for (const int64_t axis : axes_of(axes, x.ndim(), name))
    count = count * value_of(x).shape()[axis];
  return cast(total / api::wrap(ops::at_least_zero(count - ddof).value()), dtype);
}

Tensor running(const char* name, Combine combine, const Tensor& x, std::optional<int> axis) {
  return build(name, {x}, [&] {
    const Value wide = ir::cast(value_of(x), total_type(x.dtype()));
    return ops::accumulate(axis ? wide : ops::flatten(wide), combine, axis.value_or(0));
  });
}

}  // namespace

Tensor sum(const Tensor& x, const Axes& axes, bool keepdims) {
  return cast(reduce("sum", Combine::Add, x, accumulator_type(x.dtype()), axes, keepdims),
              total_type(x.dtype()));
}

Tensor prod(const Tensor& x, const Axes& axes, bool keepdims) {
  return cast(reduce("prod", Combine::Mul, x, accumulator_type(x.dtype()), axes, keepdims),
              total_type(x.dtype()));
}

Tensor mean(const Tensor& x, const Axes& axes, bool keepdims) {
  return average("mean", x, axes, 0, keepdims);
}

Tensor var(const Tensor& x, const Axes& axes, int ddof, bool keepdims) {
  const Tensor deviations = x - mean(x, axes, true);
  return average("var", real(deviations * conj(deviations)), axes, ddof, keepdims);
}

Tensor stddev(const Tensor& x, const Axes& axes, int ddof, bool keepdims) {
  return sqrt(var(x, axes, ddof, keepdims));
}

Tensor max(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduce("max", Combine::Max, x, x.dtype(), axes, keepdims);
}

Tensor min(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduce("min", Combine::Min, x, x.dtype(), axes, keepdims);
}

Tensor all(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduce("all", Combine::And, x, boolean, axes, keepdims);
}

Tensor any(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduce("any", Combine::Or, x, boolean, axes, keepdims);
}

Tensor argmax(const Tensor& x, const Axes& axes, bool keepdims) {
  return build("argmax", {x}, [&] {
    return ops::argmax_axes(value_of(x), axes_of(axes, x.ndim(), "argmax"), keepdims);
  });
}

Tensor argmin(const Tensor& x, const Axes& axes, bool keepdims) {
  return build("argmin", {x}, [&] {
    return ops::argmin_axes(value_of(x), axes_of(axes, x.ndim(), "argmin"), keepdims);
  });
}

Tensor logsumexp(const Tensor& x, const Axes& axes, bool keepdims) {
  return build("logsumexp", {x}, [&] {
    return ops::logsumexp(api::as_float(value_of(x)), axes_of(axes, x.ndim(), "logsumexp"),
                          keepdims);
  });
}

Tensor softmax(const Tensor& x, const Axes& axes) {
  return build("softmax", {x}, [&] {
    return ops::softmax(api::as_float(value_of(x)), axes_of(axes, x.ndim(), "softmax"));
  });
}

Tensor log_softmax(const Tensor& x, const Axes& axes) {
  return build("log_softmax", {x}, [&] {
    return ops::log_softmax(api::as_float(value_of(x)), axes_of(axes, x.ndim(), "log_softmax"));
  });
}

Tensor cumsum(const Tensor& x, std::optional<int> axis) {
  return running("cumsum", Combine::Add, x, axis);
}

Tensor cumprod(const Tensor& x, std::optional<int> axis) {
  return running("cumprod", Combine::Mul, x, axis);
}

Tensor sort(const Tensor& x, int axis) {
  return build("sort", {x}, [&] { return ops::sort_along(value_of(x), axis); });
}

Tensor argsort(const Tensor& x, int axis) {
  return build("argsort", {x}, [&] { return ops::argsort_along(value_of(x), axis); });
}

Tensor searchsorted(const Tensor& sorted, const Tensor& values, bool right) {
  return build("searchsorted", {sorted, values},
               [&] { return ops::insertion_points(value_of(sorted), value_of(values), right); });
}

Tensor unique(const Tensor& x) {
  return build("unique", {x}, [&] { return ops::unique(value_of(x)).values; });
}

Tensors nonzero(const Tensor& x) {
  return api::build_all("nonzero", {x}, [&] { return ops::nonzero(value_of(x)); });
}

}  // namespace tenfold

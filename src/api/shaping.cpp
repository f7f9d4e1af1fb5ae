#include "tenfold/shaping.h"

#include <algorithm>

#include "api/expression.h"
#include "graph/elementwise.h"
#include "ops/broadcasting.h"
#include "ops/creation.h"
#include "ops/shapes.h"
#include "support/text.h"
#include "tenfold/scalar_math.h"

namespace tenfold {

using api::build;
using api::value_of;
using api::values_of;
using ir::Value;
using ir::Values;

Tensor full(const Lengths& shape, const Tensor& value) {
  return build("full", {value}, [&] { return ops::alloc(value_of(value), values_of(shape.list)); });
}
Tensor zeros(const Lengths& shape, DType dtype) { return full(shape, cast(0, dtype)); }
Tensor ones(const Lengths& shape, DType dtype) { return full(shape, cast(1, dtype)); }
Tensor zeros_like(const Tensor& x) { return api::wrap(ir::zeros(value_of(x).type())); }
Tensor ones_like(const Tensor& x) {
  return api::wrap(ir::full(value_of(x).shape(), ir::constant(x.dtype(), 1)));
}

Tensor arange(const Tensor& stop) { return arange(0, stop); }
Tensor arange(const Tensor& start, const Tensor& stop, const Tensor& step) {
  return build("arange", {start, stop, step}, [&] {
    const Values bounds = api::promote({start, stop, step});
    const DType dtype = bounds[0].dtype();
    return ops::arange(bounds[0], bounds[1], bounds[2], api::is_discrete(dtype) ? int64 : dtype);
  });
}

Tensor eye(const Tensor& rows, const Tensor& columns, int offset, DType dtype) {
  return build("eye", {rows, columns}, [&] {
    return ops::eye(value_of(rows), value_of(columns.has_value() ? columns : rows),
                    ir::int64_constant(offset), dtype);
  });
}

Tensor reshape(const Tensor& x, const Lengths& shape) {
  return build("reshape", {x}, [&] { return ops::reshape_to(value_of(x), values_of(shape.list)); });
}

Tensor flatten(const Tensor& x) { return api::wrap(ops::flatten(value_of(x))); }

Tensor transpose(const Tensor& x, const Axes& order) {
  return build("transpose", {x}, [&] {
    ir::Axes axes = order.list.value_or(ops::all_axes(x.ndim()));
    if (!order.list) std::ranges::reverse(axes);
    for (int64_t& axis : axes) axis = ops::normalize_axis(axis, x.ndim(), "transpose");
    return ir::transpose(value_of(x), axes);
  });
}

Tensor swapaxes(const Tensor& x, int first, int second) {
  ir::Axes order = ops::all_axes(x.ndim());
  std::swap(order[ops::normalize_axis(first, x.ndim(), "swapaxes")],
            order[ops::normalize_axis(second, x.ndim(), "swapaxes")]);
  return transpose(x, order);
}

Tensor expand_dims(const Tensor& x, const Axes& axes) {
  return build("expand_dims", {x}, [&] {
    const ir::Axes added = axes.list.value_or(ir::Axes());
    const int rank = x.ndim() + static_cast<int>(added.size());
    return ir::expand_dims(value_of(x), ops::normalize_axes(added, rank, "expand_dims"));
  });
}

Tensor squeeze(const Tensor& x, const Axes& axes) {
  return build("squeeze", {x}, [&] {
    const ir::Axes dropped = api::axes_of(axes, x.ndim(), "squeeze");
    ir::Axes kept = ops::all_axes(x.ndim());
    std::erase_if(kept, [&](int64_t axis) {
      return axes.list ? std::ranges::binary_search(dropped, axis) : value_of(x).shape()[axis] == 1;
    });
    return ops::dimshuffle(value_of(x), kept);
  });
}

Tensor broadcast_to(const Tensor& x, const Lengths& shape) {
  return build("broadcast_to", {x}, [&] { return ops::alloc(value_of(x), values_of(shape.list)); });
}

Tensor specify_shape(const Tensor& x, const Lengths& shape) {
  return build("specify_shape", {x}, [&] {
    Values lengths;
    for (const Tensor& length : shape.list) lengths.push_back(api::value_or_null(length));
    return ops::specify_shape(value_of(x), lengths);
  });
}

Tensor flip(const Tensor& x, const Axes& axes) {
  return build("flip", {x}, [&] {
    Value flipped = value_of(x);
    for (const int64_t axis : api::axes_of(axes, x.ndim(), "flip"))
      flipped = ops::flip(flipped, axis);
    return flipped;
  });
}

Tensor concatenate(const Tensors& pieces, int axis) {
  return build("concatenate", pieces, [&] { return ops::concatenate(api::promote(pieces), axis); });
}

Tensor stack(const Tensors& pieces, int axis) {
  return build("stack", pieces, [&] { return ops::stack(api::promote(pieces), axis); });
}

Tensors split(const Tensor& x, const Lengths& lengths, int axis) {
  return api::build_all("split", {x},
                        [&] { return ops::split(value_of(x), values_of(lengths.list), axis); });
}

Tensor repeat(const Tensor& x, const Tensor& counts, int axis) {
  return build("repeat", {x, counts},
               [&] { return ops::repeat(value_of(x), value_of(counts), axis); });
}

Tensor take(const Tensor& x, const Tensor& positions, int axis) {
  return build("take", {x, positions},
               [&] { return ops::take(value_of(x), value_of(positions), axis); });
}

Tensor take_along_axis(const Tensor& x, const Tensor& positions, int axis) {
  return build("take_along_axis", {x, positions},
               [&] { return ops::take_along_axis(value_of(x), value_of(positions), axis); });
}

Tensor diff(const Tensor& x, int axis) {
  std::vector<Index> later(ops::normalize_axis(axis, x.ndim(), "diff"), slice()), earlier = later;
  later.emplace_back(slice(1));
  earlier.emplace_back(slice({}, -1));
  return x.at(later) - x.at(earlier);
}

Tensor diag(const Tensor& x, int offset) {
  return build("diag", {x}, [&] {
    if (x.ndim() != 1 && x.ndim() != 2) fail(ErrorKind::Type, "diag: needs a vector or a matrix");
    return x.ndim() == 1 ? ops::embed_diagonal(value_of(x), offset)
                         : ops::diagonal(value_of(x), offset);
  });
}

Tensor diagonal(const Tensor& x, int offset, int axis1, int axis2) {
  return build("diagonal", {x}, [&] { return ops::diagonal(value_of(x), offset, axis1, axis2); });
}

Tensor tril(const Tensor& x, int offset) {
  return build("tril", {x}, [&] { return ops::triangle(value_of(x), true, offset); });
}

Tensor triu(const Tensor& x, int offset) {
  return build("triu", {x}, [&] { return ops::triangle(value_of(x), false, offset); });
}

}  // namespace tenfold

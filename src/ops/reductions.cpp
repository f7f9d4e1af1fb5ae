#include "ops/reductions.h"

#include <algorithm>
#include <cmath>

#include "graph/elementwise.h"
#include "support/text.h"

namespace tenfold::ops {
namespace {

Value has_elements(const Value& x, const Axes& axes) {
  Value filled = ir::bool_constant(true);
  for (const int64_t axis : axes) filled = filled & (x.shape()[axis].value() > 0);
  return filled;
}

Value position_of_maximum(const Value& x, const Axes& axes, bool keep_axes, const char* name) {
  const Axes reduced = normalize_axes(axes, x.rank(), name);
  const Value checked = guard(x, has_elements(x, reduced),
                              {text("{0}: attempt to get {0} of an empty sequence", name)});
  Axes order;
  Shape kept, merged, units = x.shape();
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool is_reduced = std::ranges::binary_search(reduced, axis);
    (is_reduced ? merged : kept).push_back(x.extent(axis));
    if (is_reduced) units[axis] = 1;
    if (!is_reduced) order.push_back(axis);
  }
  const Shape shape = keep_axes ? units : kept;
  if (reduced.size() == 1) {
    return ir::reshape(ir::argmax(checked, static_cast<int>(reduced[0])), shape);
  }
  order.insert(order.end(), reduced.begin(), reduced.end());
  kept.push_back(ir::size_of(merged));
  const Value rows = ir::reshape(ir::transpose(checked, order), kept);
  return ir::reshape(ir::argmax(rows, rows.rank() - 1), shape);
}

/// What to subtract so that no exponential overflows. It cancels, so it has no gradient.
Value peak_of(const Value& x, const Axes& axes) {
  return ir::elementwise(ir::Op::StopGradient, {ir::reduce(x, Combine::Max, axes)});
}

Value finite_peak_of(const Value& x, const Axes& axes) {
  const Value peak = peak_of(x, axes);
  return ir::select(ir::abs(peak) < INFINITY, peak, 0);
}

}  // namespace

Value reduce_axes(const Value& x, Combine combine, const Axes& axes, bool keep_axes) {
  const std::string name(name_of(combine));
  const Axes reduced = normalize_axes(axes, x.rank(), name);
  Value result = ir::reduce(x, combine, reduced);
  if (combine == Combine::Min || combine == Combine::Max) {
    result = ir::check(
        result, has_elements(x, reduced), ir::CheckKind::Assertion,
        {ErrorKind::Value, {name + ": zero-size array to a reduction which has no identity"}});
  }
  return keep_axes ? result : ir::squeeze(result, reduced);
}

Value argmax_axes(const Value& x, const Axes& axes, bool keep_axes) {
  return position_of_maximum(x, axes, keep_axes, "argmax");
}

Value argmin_axes(const Value& x, const Axes& axes, bool keep_axes) {
  // Negating the smallest integer would leave it the smallest.
  return position_of_maximum(x.dtype() < DType::Float16 ? ~x : -x, axes, keep_axes, "argmin");
}

Value accumulate(const Value& x, Combine combine, int64_t axis) {
  return ir::cumulate(x, combine, normalize_axis(axis, x.rank(), "accumulate"));
}

Value softmax(const Value& x, const Axes& axes) {
  const Axes reduced = normalize_axes(axes, x.rank(), "softmax");
  const Value weights = ir::exp(x - peak_of(x, reduced));
  return weights / ir::reduce(weights, Combine::Add, reduced);
}

Value log_softmax(const Value& x, const Axes& axes) {
  const Axes reduced = normalize_axes(axes, x.rank(), "log_softmax");
  const Value shifted = x - finite_peak_of(x, reduced);
  return shifted - ir::log(ir::reduce(ir::exp(shifted), Combine::Add, reduced));
}

Value logsumexp(const Value& x, const Axes& axes, bool keep_axes) {
  const Axes reduced = normalize_axes(axes, x.rank(), "logsumexp");
  const Value peak = finite_peak_of(x, reduced);
  const Value total = ir::log(ir::reduce(ir::exp(x - peak), Combine::Add, reduced)) + peak;
  return keep_axes ? total : ir::squeeze(total, reduced);
}

}  // namespace tenfold::ops

#include "ops/products.h"

#include <algorithm>

#include "graph/elementwise.h"
#include "ops/broadcasting.h"
#include "support/text.h"

namespace tenfold::ops {
namespace {

Value with_extent(const Value& x, int axis, const Extent& extent, const std::string& operation) {
  Shape shape = x.shape();
  shape[axis] = extent;
  return ir::conform(x, shape, operation);
}

Shape batch_of(const Value& x) { return {x.shape().begin(), x.shape().end() - 2}; }

Shape batched(Shape batch, const Extent& rows, const Extent& columns) {
  batch.insert(batch.end(), {rows, columns});
  return batch;
}

Value product_of_stacks(const Value& a, const Value& b, const std::string& operation) {
  const Extent &rows = a.extent(a.rank() - 2), &inner = a.shape().back();
  const Extent& columns = b.shape().back();
  const Value right = with_extent(b, b.rank() - 2, inner, operation);
  const Shape batch = common_shape({batch_of(a), batch_of(b)});
  if (!batch.empty() && ir::static_size(batch_of(b)) == 1) {
    // One tall product, rather than many with the same matrix.
    const Value tall = ir::reshape(a, {ir::size_of(batch) * rows, inner});
    return ir::reshape(ir::matmul(tall, ir::reshape(right, {inner, columns})),
                       batched(batch, rows, columns));
  }
  return ir::matmul(broadcast_to(a, batched(batch, rows, inner), operation),
                    broadcast_to(right, batched(batch, inner, columns), operation));
}

Value product(const Value& left, const Value& right, const std::string& operation) {
  if (left.rank() == 0 || right.rank() == 0) {
    fail(ErrorKind::Type, "{}: needs operands of rank 1 or more", operation);
  }
  const Values operands = promote({left, right});
  const Value &a = operands[0], &b = operands[1];
  if (a.rank() == 1 && b.rank() == 1) {
    return ir::reduce_all(a * ir::conform(b, a.shape(), operation), Combine::Add);
  }
  const Value result = product_of_stacks(a.rank() == 1 ? ir::expand_dims(a, {0}) : a,
                                         b.rank() == 1 ? ir::expand_dims(b, {1}) : b, operation);
  if (a.rank() == 1) return ir::squeeze(result, {result.rank() - 2});
  return b.rank() == 1 ? ir::squeeze(result, {result.rank() - 1}) : result;
}

/// `x` as a matrix with the summed axes as its columns. Appends the other extents to `kept`.
Value as_rows(const Value& x, const Axes& summed, Shape& kept) {
  Axes order;
  Shape rows, columns;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(summed, axis) > 0) continue;
    order.push_back(axis);
    rows.push_back(x.extent(axis));
  }
  for (const int64_t axis : summed) columns.push_back(x.shape()[axis]);
  order.insert(order.end(), summed.begin(), summed.end());
  kept.insert(kept.end(), rows.begin(), rows.end());
  return ir::reshape(ir::transpose(x, order), {ir::size_of(rows), ir::size_of(columns)});
}

}  // namespace

Value matrix_product(const Value& a, const Value& b) { return product(a, b, "matmul"); }

Value dot(const Value& a, const Value& b) {
  if (a.rank() == 0 || b.rank() == 0) return ir::elementwise(ir::Op::Mul, promote({a, b}));
  return b.rank() <= 2 ? product(a, b, "dot") : tensordot(a, b, {-1}, {-2});
}

Value tensordot(const Value& a, const Value& b, const Axes& a_axes, const Axes& b_axes) {
  if (a_axes.size() != b_axes.size()) {
    fail(ErrorKind::Value, "tensordot: axes {} and {} do not pair up", to_string(a_axes),
         to_string(b_axes));
  }
  Axes left, right;
  Value fitted = b;
  for (size_t i = 0; i < a_axes.size(); ++i) {
    const int from = normalize_axis(a_axes[i], a.rank(), "tensordot");
    const int to = normalize_axis(b_axes[i], b.rank(), "tensordot");
    fitted = with_extent(fitted, to, a.extent(from), "tensordot");
    left.push_back(from);
    right.push_back(to);
  }
  Shape shape;
  const Value rows = as_rows(a, left, shape);
  const Value columns = ir::transpose(as_rows(fitted, right, shape), {1, 0});
  return ir::reshape(product(rows, columns, "tensordot"), shape);
}

}  // namespace tenfold::ops

#include "autodiff/algebra.h"

#include <algorithm>

#include "graph/control.h"
#include "graph/elementwise.h"

namespace tenfold::autodiff {

using namespace ir;

Value add(const Value& a, const Value& b) {
  if (!a || !b) return a ? a : b;
  if (b.op() == Op::Neg) return a - b.input(0);
  return a.op() == Op::Neg ? b - a.input(0) : a + b;
}

Value or_zeros(const Value& x, const Type& type) { return x ? x : zeros(type); }

Value assume_shape(const Value& x, const Shape& shape) { return slice(x, whole(shape)); }

Value sum_to(const Value& x, const Shape& shape) {
  Axes axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.extent(axis) != 1 && (shape.empty() || shape[axis] == 1)) axes.push_back(axis);
  }
  if (axes.empty()) return reshape(x, shape);
  const auto is_shared = [&](const Value& factor) {
    return factor.rank() == 0 ||
           std::ranges::all_of(axes, [&](int64_t axis) { return factor.shape()[axis] == 1; });
  };
  // Factors that all terms share come out of the sum.
  Value terms = x;
  std::vector<std::pair<Op, Value>> factors;
  for (;;) {
    const Op op = terms.op();
    if (op == Op::Neg) {
      factors.emplace_back(op, Value());
      terms = terms.input(0);
    } else if ((op == Op::Mul || op == Op::Div) && is_shared(terms.input(1))) {
      factors.emplace_back(op, terms.input(1));
      terms = terms.input(0);
    } else if (op == Op::Mul && is_shared(terms.input(0))) {
      factors.emplace_back(op, terms.input(0));
      terms = terms.input(1);
    } else {
      break;
    }
  }
  Value sum;
  if (terms.op() == Op::Broadcast && is_shared(terms.input(0))) {
    Extent count = 1;
    for (const int64_t axis : axes) count = count * terms.shape()[axis];
    sum = terms.input(0) * cast(count.value(), x.dtype());
  } else {
    sum = reduce(terms, Combine::Add, axes);
  }
  for (size_t i = factors.size(); i-- > 0;) {
    const auto& [op, factor] = factors[i];
    sum = factor ? elementwise(op, {sum, factor}) : -sum;
  }
  return shape.empty() ? reshape(sum, {}) : broadcast(sum, shape);
}

Value with_guards_of(const Value& guarded, Value x) {
  for (const Node* node = guarded.node(); node->op == Op::Check || is_view(node->op);
       node = node->inputs[0].node()) {
    if (node->op != Op::Check || check_kind(*node) != CheckKind::Guard) continue;
    Values inputs = node->inputs;
    inputs[0] = x;
    x = make(Op::Check, x.type(), std::move(inputs), node->attributes);
  }
  return x;
}

Value reversed_rows(const Value& x, const Extent& count) {
  return slice(x, 0, {count - 1, count, -1});
}

Value pad_end(const Value& x, int axis, const Extent& length) {
  Type type = x.type();
  type.shape[axis] = length;
  return update(zeros(type), whole(x.shape()), x, Combine::Set);
}

Value along(const Value& vector, size_t axis, size_t rank) {
  Shape shape(rank, 1);
  shape[axis] = vector.extent(0);
  return reshape(vector, shape);
}

Values indices_of_regions(const Values& starts, const Shape& counts, const Axes& steps,
                          const Shape& extents) {
  Shape shape = counts;
  for (auto extent = extents.rbegin();
       shape.size() > 2 && steps[shape.size() - 2] == 1 && shape.back() == *extent; ++extent) {
    shape.pop_back();
  }
  Values indices;
  for (size_t axis = 0; axis + 1 < shape.size(); ++axis) {
    const Value offsets = iota(shape[axis + 1]) * int64_constant(steps[axis]);
    const Value first = along(starts[axis], 0, shape.size());
    indices.push_back(broadcast(first + along(offsets, axis + 1, shape.size()), shape));
  }
  return indices;
}

Value take_in_order(const Value& x, const Value& order) {
  Values indices;
  for (int axis = 0; axis + 1 < order.rank(); ++axis) {
    indices.push_back(
        broadcast(along(iota(order.extent(axis)), axis, order.rank()), order.shape()));
  }
  indices.push_back(order);
  return gather(x, indices);
}

}  // namespace tenfold::autodiff

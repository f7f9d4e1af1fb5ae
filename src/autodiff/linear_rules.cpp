// Operations that are linear in their float operands, and their transposes.
#include <algorithm>
#include <limits>

#include "autodiff/algebra.h"
#include "autodiff/rules.h"
#include "graph/control.h"
#include "graph/elementwise.h"
#include "graph/library.h"
#include "ops/shapes.h"
#include "support/strided.h"

namespace tenfold::autodiff {
namespace {

using namespace ir;

bool is_product(Op op) { return op == Op::MatMul || op == Op::Correlate; }

Value with_operand(const Node& node, size_t operand, const Value& value) {
  Values inputs = node.inputs;
  inputs[operand] = value;
  return make(node.op, node.type, std::move(inputs), node.attributes);
}

/// Whether a slice only gives its operand a shape that guards have found equal, as `conform` does.
bool only_conforms(const Node& node) {
  const Value& x = node.inputs[0];
  const Region region = region_of(node);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (region[axis].start != 0 || region[axis].step != 1) return false;
    const Value equal = eq(x.extent(axis).value(), region[axis].count.value());
    bool is_known = is_constant(equal, 1);
    for (Value guard = x; guard.op() == Op::Check; guard = guard.input(0)) {
      is_known |= guard.input(1) == equal;
    }
    if (!is_known) return false;
  }
  return true;
}

Value transpose_slice(const Node& node, const Value& t, const Value& total) {
  const Value& x = node.inputs[0];
  if (only_conforms(node)) return add(total, assume_shape(t, x.shape()));
  return update(or_zeros(total, x.type()), region_of(node), t, total ? Combine::Add : Combine::Set);
}

Value transpose_concat(const Node& node, size_t operand, const Value& t) {
  const int axis = static_cast<int>(node.ints()[0]);
  Extent start = 0;
  for (size_t i = 0; i < operand; ++i) start = start + node.inputs[i].extent(axis);
  return slice(t, axis, {start, node.inputs[operand].extent(axis)});
}

Value transpose_scatter(const Node& node, size_t operand, const Value& t) {
  const Values indices(node.inputs.begin() + 2, node.inputs.end());
  const bool sets = node.attributes.combine == Combine::Set;
  if (operand == 0) {
    return sets ? scatter(t, indices, zeros(node.inputs[1].type()), Combine::Set) : t;
  }
  Value picked = gather(t, indices);
  if (!sets || indices[0].rank() == 0) return picked;
  // Of values with the same index, only the last arrives.
  const Shape targets(t.shape().begin(), t.shape().begin() + std::ssize(indices));
  const Value turns = iota(indices[0].extent(0));
  const Value last = scatter(zeros({DType::Int64, targets}), indices, turns, Combine::Set);
  Shape column(picked.rank(), 1);
  column[0] = picked.extent(0);
  return select(reshape(eq(gather(last, indices), turns), column), picked, 0);
}

Value transpose_fft(const Node& node, const Value& t) {
  const Value& x = node.inputs[0];
  const int axis = x.rank() - 1;
  const auto transform = static_cast<Transform>(node.ints()[0]);
  if (transform < Transform::FromReal) return fft(t, transform);
  if (transform == Transform::FromReal) {
    return elementwise(Op::Real, {fft(pad_end(t, axis, x.extent(axis)), Transform::Forward)});
  }
  // Each term stands for its mirror image too, unless it is its own.
  const Value k = iota(x.extent(axis));
  const Value weights = select(eq(k, 0) | eq(k * 2, t.extent(axis).value()), 1, 2);
  return conjugate(assume_shape(fft(t, Transform::FromReal), x.shape())) * cast(weights, x.dtype());
}

/// What `t` passes to one factor of a product, given the other.
Value transpose_product(const Node& node, size_t operand, const Value& t, const Value& other) {
  if (node.op == Op::MatMul) {
    return operand == 0 ? matmul(t, matrix_transpose(other)) : matmul(matrix_transpose(other), t);
  }
  const int axes = static_cast<int>(node.ints()[0]);
  const bool full = node.ints()[1];
  const auto mirrored = [&](Value x) {
    for (int axis = x.rank() - axes; axis < x.rank(); ++axis) x = ops::flip(x, axis);
    return x;
  };
  const Value part = operand == 0 ? correlate(t, mirrored(other), axes, !full)
                     : full       ? mirrored(correlate(t, other, axes))
                                  : correlate(other, t, axes);
  return assume_shape(part, node.inputs[operand].shape());
}

/// A factor, less the infinities and NaNs that meet only zeros of `t`.
Value without_unused_nans(const Node& node, size_t factor, const Value& t) {
  const Value &x = node.inputs[factor], live = ne(t, 0);
  Value is_used;
  if (node.op == Op::MatMul) {
    is_used = reduce(live, Combine::Or, {t.rank() - 1 - static_cast<int64_t>(factor)});
  } else {
    const Value ones = full(node.inputs[1 - factor].shape(), constant(t.dtype(), 1));
    is_used = abs(transpose_product(node, factor, cast(live, t.dtype()), ones)) > 0.5;
  }
  return select(is_used | (abs(x) < std::numeric_limits<double>::infinity()), x, 0);
}

Value transpose_solve(const Node& node, const Cotangent& cotangent) {
  const Value& t = cotangent.value;
  Values inputs = node.inputs;
  Attributes attributes = node.attributes;
  inputs[1] = t;
  if (node.op == Op::SolveTriangular) inputs[0] = matrix_transpose(inputs[0]);
  attributes.ints[0] = !attributes.ints[0];
  Value solved = make(node.op, node.type, inputs, attributes);
  if (!cotangent.is_masked) return solved;
  return select(is_nan(solved) & reduce(eq(t, 0), Combine::And, {t.rank() - 2}), 0, solved);
}

Value transpose_alone(const Node& node, size_t operand, const Cotangent& cotangent) {
  const Value &x = node.inputs[operand], &t = cotangent.value;
  switch (node.op) {
    case Op::Check: return t;
    case Op::Transpose: return transpose(t, inverse_of(node.ints()));
    case Op::Reshape: return reshape(t, x.shape());
    case Op::Broadcast: return sum_to(t, x.shape());
    case Op::Reduce: return broadcast(t, x.shape());
    case Op::Concat: return transpose_concat(node, operand, t);
    case Op::Update:
      if (operand == 1) return slice(t, region_of(node));
      if (node.attributes.combine == Combine::Add) return t;
      return update(t, region_of(node), zeros(node.inputs[1].type()), Combine::Set);
    case Op::Scatter: return transpose_scatter(node, operand, t);
    case Op::Cumulate: {
      const int axis = static_cast<int>(node.ints()[0]);
      return ops::flip(cumulate(ops::flip(t, axis), Combine::Add, axis), axis);
    }
    case Op::Fft: return transpose_fft(node, t);
    case Op::MatMul:
    case Op::Correlate:
      return transpose_product(node, operand, t,
                               cotangent.is_masked ? without_unused_nans(node, 1 - operand, t)
                                                   : node.inputs[1 - operand]);
    default: return transpose_solve(node, cotangent);
  }
}

}  // namespace

bool is_linear_in(const Node& node, size_t operand) {
  if (node.op == Op::Solve || node.op == Op::SolveTriangular) return operand == 1;
  if (node.op == Op::Reduce) return node.attributes.combine == Combine::Add;
  return is_view(node.op) || role_of(node.op) == Role::Tensor || is_product(node.op) ||
         node.op == Op::Check || node.op == Op::Cumulate || node.op == Op::Fft;
}

Value apply_linear(const Node& node, const Values& tangents) {
  if (role_of(node.op) == Role::Library) {
    Value sum;
    for (size_t i = 0; i < tangents.size(); ++i) {
      if (tangents[i]) sum = add(sum, with_operand(node, i, tangents[i]));
    }
    return sum;
  }
  Values inputs = node.inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!is_continuous(inputs[i].dtype())) continue;
    inputs[i] = tangents[i] ? tangents[i] : with_guards_of(inputs[i], zeros(inputs[i].type()));
  }
  return make(node.op, node.type, std::move(inputs), node.attributes);
}

Value add_transposed(const Node& node, size_t operand, const Cotangent& cotangent,
                     const Value& total) {
  Value t = cotangent.value;
  // These are the operations whose safety can rest on a guard of their operands.
  if (node.op == Op::Slice || node.op == Op::Reshape || node.op == Op::Gather ||
      node.op == Op::Update || node.op == Op::Scatter || node.op == Op::Broadcast) {
    for (const Value& input : node.inputs) {
      if (is_continuous(input.dtype())) t = with_guards_of(input, t);
    }
  }
  if (node.op == Op::Slice) return transpose_slice(node, t, total);
  if (node.op != Op::Gather) {
    return add(total, transpose_alone(node, operand, {t, cotangent.is_masked}));
  }
  return scatter(or_zeros(total, node.inputs[0].type()),
                 {node.inputs.begin() + 1, node.inputs.end()}, t, Combine::Add);
}

}  // namespace tenfold::autodiff

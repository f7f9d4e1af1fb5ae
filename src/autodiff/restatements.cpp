// Operations that are differentiated as other primitives with the same result. Products go element
// by element, so that a zero among the factors is exact at every order.
#include "autodiff/algebra.h"
#include "autodiff/rules.h"
#include "graph/control.h"
#include "graph/elementwise.h"

namespace tenfold::autodiff {
namespace {

using namespace ir;

/// Combines the rows one by one. Returns the total, then the running totals.
Values combine_rows(const Value& rows, Combine combine) {
  Loop loop(rows.extent(0));
  const Value row = loop.add_sequence(rows);
  const Value identity = combine == Combine::Mul ? constant(row.dtype(), 1)
                                                 : constant(Scalar::identity(combine, row.dtype()));
  const Value total = loop.add_carry(full(row.shape(), identity));
  loop.carries[0].next = elementwise(op_of(combine), {total, row});
  loop.stacked = {loop.carries[0].next};
  return loop.finish();
}

Value restate_product(const Node& node) {
  Value product = node.inputs[0];
  for (const int64_t axis : node.ints()) {
    const Value rows = move_axis(product, static_cast<int>(axis), 0);
    product = expand_dims(combine_rows(rows, Combine::Mul)[0], {axis});
  }
  return product;
}

Value restate_scatter(const Node& node) {
  const Extent count = size_of(node.inputs[2].shape());
  const auto flat = [&](const Value& x) {
    Shape shape(x.shape().begin() + node.inputs[2].rank(), x.shape().end());
    shape.insert(shape.begin(), count);
    return reshape(x, shape);
  };
  Loop loop(count);
  const Value base = loop.add_carry(node.inputs[0]);
  Region region = whole(base.shape());
  for (size_t i = 2; i < node.inputs.size(); ++i) {
    region[i - 2] = {Extent(loop.add_sequence(flat(node.inputs[i]))), 1};
  }
  const Value old = slice(base, region);
  const Value value = reshape(loop.add_sequence(flat(node.inputs[1])), old.shape());
  const Value combined = elementwise(op_of(node.attributes.combine), {old, value});
  loop.carries[0].next = update(base, region, combined, Combine::Set);
  return loop.finish()[0];
}

}  // namespace

bool needs_restating(const Node& node) {
  const Combine combine = node.attributes.combine;
  if (node.op == Op::Reduce) return combine == Combine::Mul;
  return node.op == Op::Sort || (combine != Combine::Set && combine != Combine::Add);
}

Value restate(const Node& node) {
  const Value& x = node.inputs[0];
  const Combine combine = node.attributes.combine;
  switch (node.op) {
    case Op::Sort: return take_in_order(x, argsort(x));
    case Op::Reduce: return restate_product(node);
    case Op::Cumulate: {
      const int axis = static_cast<int>(node.ints()[0]);
      return move_axis(combine_rows(move_axis(x, axis, 0), combine)[1], 0, axis);
    }
    case Op::Update: {
      const Region region = region_of(node);
      const Value old = slice(with_guards_of(node.inputs[1], x), region);
      return update(x, region, elementwise(op_of(combine), {old, node.inputs[1]}), Combine::Set);
    }
    default: return restate_scatter(node);
  }
}

}  // namespace tenfold::autodiff

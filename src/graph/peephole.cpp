#include "graph/peephole.h"

#include <algorithm>

#include "graph/control.h"
#include "graph/elementwise.h"
#include "graph/primitives.h"

namespace tenfold::ir {
namespace {

Value simplify_concat(Draft& draft) {
  const int axis = static_cast<int>(draft.attributes.ints[0]);
  std::erase_if(draft.inputs, [&](const Value& piece) { return piece.extent(axis) == 0; });
  if (draft.inputs.empty()) return zeros(draft.type);
  return draft.inputs.size() == 1 && draft.inputs[0].type() == draft.type ? draft.inputs[0]
                                                                          : Value();
}

Value simplify_update(const Draft& draft) {
  const Value &base = draft.inputs[0], &values = draft.inputs[1];
  const Combine combine = draft.attributes.combine;
  // A start that is computed may carry the check that makes it valid, which must not be lost.
  const auto is_computed = [](const Value& start) { return start.op() != Op::Constant; };
  if (draft.op == Op::Update &&
      std::any_of(draft.inputs.begin() + 2, draft.inputs.end(), is_computed)) {
    return {};
  }
  if (static_size(values.shape()) == 0 || (combine == Combine::Add && is_constant(values, 0))) {
    return base;
  }
  if (draft.op == Op::Scatter || values.type() != base.type()) return {};
  // As many elements as the base has, so the region covers it.
  if (!std::ranges::all_of(draft.attributes.ints, [](int64_t step) { return step == 1; }))
    return {};
  return combine == Combine::Set ? values : elementwise(op_of(combine), {base, values});
}

Value simplify_gather(const Draft& draft) {
  const Value& x = draft.inputs[0];
  if (draft.inputs[1].rank() > 0) return {};
  Region region = whole(x.shape());
  for (size_t i = 1; i < draft.inputs.size(); ++i) region[i - 1] = {Extent(draft.inputs[i]), 1};
  return reshape(slice(x, region), draft.type.shape);
}

Value simplify_reduce(Draft& draft) {
  const Value& x = draft.inputs[0];
  std::erase_if(draft.attributes.ints, [&](int64_t axis) { return x.shape()[axis] == 1; });
  if (draft.attributes.ints.empty()) return x;
  if (is_complex(x.dtype())) return {};
  const Scalar identity = Scalar::identity(draft.attributes.combine, x.dtype());
  if (static_size(x.shape()) == 0 || uniform_value(x) == identity) {
    return full(draft.type.shape, constant(identity));
  }
  return {};
}

Value simplify_loop_result(const Draft& draft) {
  const Loop loop = Loop::of(*draft.inputs[0].node());
  const auto position = static_cast<size_t>(draft.attributes.ints[0]);
  const bool never_runs = is_constant(loop.count, 0);
  if (position < loop.carries.size()) {
    const Loop::Carry& carry = loop.carries[position];
    return never_runs || carry.next == carry.variable ? carry.initial : Value();
  }
  const bool is_step_count = position == loop.carries.size() + loop.stacked.size();
  return is_step_count && (never_runs || is_constant(loop.stop, 0)) ? loop.count : Value();
}

Value simplify_result(const Draft& draft) {
  const Value& tuple = draft.inputs[0];
  if (tuple.op() == Op::Loop) return simplify_loop_result(draft);
  if (tuple.op() != Op::Branch) return {};
  const auto& ints = draft.attributes.ints;
  const auto side = [&](int which) {
    const Value& value = branch_side(*tuple.node(), which)[ints[0]];
    return draft.op == Op::Result ? value : value.shape()[ints[1]].value();
  };
  Value chosen;
  if (const auto condition = uniform_value(tuple.input(0))) {
    chosen = side(condition->bits ? 0 : 1);
  } else if (side(0) == side(1)) {
    chosen = side(0);
  }
  return chosen && chosen.type() == draft.type ? chosen : Value();
}

Value certain_failure_among(const Values& inputs) {
  for (const Value& input : inputs) {
    if (input->certain_failure) return Value(input->certain_failure);
  }
  return {};
}

Value simplify(Draft& draft) {
  if (is_elementwise(draft.op)) return simplify_elementwise(draft);
  if (is_view(draft.op)) return simplify_view(draft);
  switch (draft.op) {
    case Op::Iota: return draft.type.shape[0] == 1 ? zeros(draft.type) : Value();
    case Op::Concat: return simplify_concat(draft);
    case Op::Update:
    case Op::Scatter: return simplify_update(draft);
    case Op::Gather: return simplify_gather(draft);
    case Op::Reduce: return simplify_reduce(draft);
    case Op::Check: return is_constant(draft.inputs[1], 1) ? draft.inputs[0] : Value();
    case Op::Result:
    case Op::ResultExtent: return simplify_result(draft);
    default: return {};
  }
}

}  // namespace

Value make(Op op, Type type, Values inputs, Attributes attributes) {
  const Value failing = is_tuple(op) ? Value() : certain_failure_among(inputs);
  Draft draft{op, std::move(type), std::move(inputs), std::move(attributes)};
  Value made = simplify(draft);
  if (!made) {
    made = intern(draft.op, std::move(draft.type), std::move(draft.inputs),
                  std::move(draft.attributes));
  }
  if (!failing || made->certain_failure) return made;
  // A rule dropped the operand that fails, as the sum of no elements does. Code for general shapes
  // would raise that error, so code for these shapes must too.
  Values checked = failing->inputs;
  checked[0] = made;
  return intern(Op::Check, made.type(), std::move(checked), failing->attributes);
}

}  // namespace tenfold::ir

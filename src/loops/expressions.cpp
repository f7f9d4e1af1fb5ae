#include "loops/expressions.h"

#include <algorithm>

#include "math/definitions.h"

namespace tenfold::loops {
namespace {

using ir::Op;
using ir::Scalar;

/// The position of `item`, which is appended if it is new.
template <class T, class Same>
int64_t position_in(std::vector<T>& items, T item, const Same& same) {
  const auto found = std::ranges::find_if(items, [&](const T& other) { return same(other, item); });
  if (found != items.end()) return found - items.begin();
  items.push_back(std::move(item));
  return std::ssize(items) - 1;
}

}  // namespace

ExprId ExpressionBuilder::add(Expr expr) {
  const auto [entry, is_new] = numbers_.try_emplace(expr, static_cast<ExprId>(exprs_.size()));
  if (is_new) append(exprs_, std::move(expr));
  return entry->second;
}

std::optional<Scalar> ExpressionBuilder::known(ExprId id) const {
  const Expr& expr = exprs_[id];
  if (expr.kind != Expr::Kind::Constant) return std::nullopt;
  return Scalar{expr.dtype, expr.immediate};
}

ExprId ExpressionBuilder::constant(Scalar value) {
  return add({.kind = Expr::Kind::Constant, .dtype = value.dtype, .immediate = value.bits});
}

ExprId ExpressionBuilder::axis(int number) {
  return add({.kind = Expr::Kind::Axis,
              .dtype = DType::Int64,
              .immediate = number,
              .axes = uint64_t{1} << number});
}

ExprId ExpressionBuilder::load(Address address) {
  const DType dtype = shared_.program.buffers[address.buffer].dtype;
  return add({.kind = Expr::Kind::Load, .dtype = dtype, .address = std::move(address)});
}

/// The few identities that inlining and unrolling expose. Returns `kNone` if none applies.
ExprId ExpressionBuilder::simplify(Op op, DType dtype, std::vector<ExprId>& operands) {
  if (is_commutative(op) &&
      (known(operands[0]) || (!known(operands[1]) && operands[0] > operands[1]))) {
    std::swap(operands[0], operands[1]);
  }
  const Expr& first = exprs_[operands[0]];
  const auto last = known(operands.back());
  switch (op) {
    case Op::Select:
      if (known(operands[0])) return operands[first.immediate ? 1 : 2];
      return operands[1] == operands[2] ? operands[1] : kNone;
    case Op::Abs:
      if (first.op == Op::Neg && !is_unsigned(dtype)) operands[0] = first.operands[0];
      return kNone;
    case Op::Neg: return first.op == Op::Neg ? first.operands[0] : kNone;
    case Op::Cast: return first.dtype == dtype ? operands[0] : kNone;
    case Op::Mul: return last && last->to_double() == 1 ? operands[0] : kNone;
    case Op::Add: return last == Scalar::of(dtype, -0.0) ? operands[0] : kNone;
    case Op::And:
    case Op::Or:
      if (dtype != DType::Bool || !last) return kNone;
      return operands[(last->bits != 0) == (op == Op::And) ? 0 : 1];
    default: return kNone;
  }
}

ExprId ExpressionBuilder::apply(Op op, DType dtype, std::vector<ExprId> operands) {
  std::vector<Scalar> values;
  for (const ExprId operand : operands) {
    if (const auto value = known(operand)) values.push_back(*value);
  }
  const bool all_known = values.size() == operands.size();
  if (role_of(op) == ir::Role::Function) {
    const DType operand_dtype = exprs_[operands[0]].dtype;
    if (all_known || !shared_.target.is_native(op, operand_dtype)) {
      return inline_graph(math::definition(op, operand_dtype), operands)[0];
    }
  } else if (all_known) {
    return constant(ir::apply(op, dtype, values));
  } else if (const ExprId simpler = simplify(op, dtype, operands); simpler != kNone) {
    return simpler;
  }
  return add(
      {.kind = Expr::Kind::Apply, .dtype = dtype, .op = op, .operands = std::move(operands)});
}

ExprId ExpressionBuilder::apply(const ir::Node& node, std::vector<ExprId> operands) {
  const DType dtype = node.type.dtype;
  Program& program = shared_.program;
  switch (node.op) {
    case Op::Lookup: {
      std::vector<Scalar> table;
      for (const int64_t bits : node.ints()) table.push_back({dtype, bits});
      if (const auto index = known(operands[0])) {
        return constant(table[static_cast<size_t>(index->bits) % table.size()]);
      }
      const int64_t number = position_in(program.tables, std::move(table), std::equal_to());
      return add({Expr::Kind::Apply, dtype, node.op, number, std::move(operands)});
    }
    case Op::Foreign: {
      const int64_t number =
          position_in(program.foreign,
                      std::static_pointer_cast<const ir::ForeignFunction>(node.attributes.payload),
                      [](const auto& a, const auto& b) { return a->call == b->call; });
      return add({Expr::Kind::Apply, dtype, node.op, number, std::move(operands)});
    }
    case Op::Iterate: {
      const int64_t state = node.ints()[0];
      if (known(operands[0]) == Scalar{DType::Bool, 0}) return operands[1 + state];
      const int64_t number = number_of(node.payload<ir::IterationStep>());
      const ExprId all =
          add({Expr::Kind::Apply, DType::Bool, node.op, number, std::move(operands)});
      return add(
          {.kind = Expr::Kind::State, .dtype = dtype, .immediate = state, .operands = {all}});
    }
    default: return apply(node.op, dtype, std::move(operands));
  }
}

std::vector<ExprId> ExpressionBuilder::inline_graph(const ir::Graph& graph,
                                                    const std::vector<ExprId>& arguments) {
  ir::NodeMap<ExprId> ids;
  for (size_t i = 0; i < arguments.size(); ++i) ids[graph.parameters[i].node()] = arguments[i];
  for (const ir::Node* node : topological_order(graph.results)) {
    if (node->op == Op::Constant) {
      ids[node] = constant({node->type.dtype, node->ints()[0]});
    } else if (node->op != Op::Parameter) {
      std::vector<ExprId> operands;
      for (const ir::Value& input : node->inputs) operands.push_back(ids.at(input.node()));
      ids[node] = apply(*node, std::move(operands));
    }
  }
  std::vector<ExprId> results;
  for (const ir::Value& result : graph.results) results.push_back(ids.at(result.node()));
  return results;
}

int64_t ExpressionBuilder::number_of(const ir::IterationStep& step) {
  if (shared_.step_numbers.contains(&step)) return shared_.step_numbers[&step];
  ExpressionBuilder inner(shared_);
  Step lowered;
  std::vector<ExprId> arguments;
  for (const ir::Value& parameter : step.graph.parameters) {
    lowered.arguments.push_back(parameter.dtype());
    arguments.push_back(inner.add({.kind = Expr::Kind::Argument,
                                   .dtype = parameter.dtype(),
                                   .immediate = std::ssize(arguments)}));
  }
  lowered.results = inner.inline_graph(step.graph, arguments);
  lowered.exprs = std::move(inner.exprs_);
  std::vector<Sink> no_sinks;
  remove_unused(lowered.exprs, no_sinks, lowered.results);
  shared_.program.steps.push_back(std::move(lowered));
  return shared_.step_numbers[&step] = std::ssize(shared_.program.steps) - 1;
}

Affine ExpressionBuilder::as_affine(ExprId integer) const {
  const Expr& expr = exprs_[integer];
  if (expr.kind == Expr::Kind::Constant) return {expr.immediate};
  // Seeing through sums and multiples finds the strides in indices that are made of iotas.
  if (expr.op == Op::Add && expr.axes != 0) {
    return as_affine(expr.operands[0]) + as_affine(expr.operands[1]);
  }
  if (expr.op == Op::Mul && expr.axes != 0 && known(expr.operands[1])) {
    return as_affine(expr.operands[0]) * exprs_[expr.operands[1]].immediate;
  }
  return {0, {{integer, 1}}};
}

ExprId ExpressionBuilder::as_expr(const Affine& affine) {
  constexpr DType kIndex = DType::Int64;
  ExprId sum = constant({kIndex, affine.constant});
  for (const auto& [expr, factor] : affine.terms) {
    sum = apply(Op::Add, kIndex, {apply(Op::Mul, kIndex, {expr, constant({kIndex, factor})}), sum});
  }
  return sum;
}

Affine ExpressionBuilder::times(const Affine& affine, ExprId factor) {
  if (const auto value = known(factor)) return affine * value->bits;
  Affine product = Affine{0, {{factor, 1}}} * affine.constant;
  for (const Affine::Term& term : affine.terms) {
    product =
        product + Affine{0, {{apply(Op::Mul, DType::Int64, {term.expr, factor}), term.factor}}};
  }
  return product;
}

void remove_unused(Exprs& exprs, std::vector<Sink>& sinks, std::span<ExprId> roots) {
  const auto for_each_root = [&](const auto& visit) {
    for (ExprId& root : roots) visit(root);
    for (Sink& sink : sinks) {
      visit(sink.value);
      for (Affine::Term& term : sink.address.offset.terms) visit(term.expr);
    }
  };
  const auto for_each_operand = [](Expr& expr, const auto& visit) {
    for (ExprId& operand : expr.operands) visit(operand);
    for (Affine::Term& term : expr.address.offset.terms) visit(term.expr);
  };
  std::vector<ExprId> numbers(exprs.size(), kNone);
  const auto mark = [&](ExprId id) { numbers[id] = 0; };
  const auto renumber = [&](ExprId& id) { id = numbers[id]; };
  for_each_root(mark);
  for (size_t id = exprs.size(); id-- > 0;) {
    if (numbers[id] != kNone) for_each_operand(exprs[id], mark);
  }
  Exprs kept;
  for (size_t id = 0; id < exprs.size(); ++id) {
    if (numbers[id] == kNone) continue;
    for_each_operand(exprs[id], renumber);
    numbers[id] = static_cast<ExprId>(kept.size());
    kept.push_back(std::move(exprs[id]));
  }
  for_each_root(renumber);
  exprs = std::move(kept);
}

}  // namespace tenfold::loops

// Reverse mode, scope by scope: the derivative of a loop's body or of a branch's side runs only
// when that does.
#include <algorithm>
#include <cmath>

#include "autodiff/activity.h"
#include "autodiff/algebra.h"
#include "autodiff/branch_sum.h"
#include "autodiff/differentiate.h"
#include "autodiff/reversed_loop.h"
#include "autodiff/rules.h"
#include "graph/elementwise.h"

namespace tenfold::autodiff {
namespace {

using namespace ir;
using Cotangents = std::vector<Cotangent>;

/// The cotangents that have arrived so far.
class Totals {
 public:
  Cotangent& operator[](const Value& x) { return totals_[x.node()]; }

  void accumulate(const Value& x, const Cotangent& more) {
    if (!more.value) return;
    Cotangent& total = (*this)[x];
    total = {add(total.value, assume_shape(more.value, x.shape())),
             total.is_masked || more.is_masked};
  }

 private:
  NodeMap<Cotangent> totals_;
};

/// Whether a zero times the slope is certain to be zero.
bool has_finite_slope(const Node& node, size_t operand) {
  switch (node.op) {
    case Op::Add:
    case Op::Sub:
    case Op::Neg:
    case Op::Cast:
    case Op::Select:
    case Op::Min:
    case Op::Max: return true;
    case Op::Mul:
    case Op::Div: {
      const auto factor = uniform_value(node.inputs[1]);
      return operand == 0 && factor && std::isnormal(factor->to_double());
    }
    default: return false;
  }
}

/// Whether the node passes over some elements of an operand.
bool chooses(const Node& node, size_t operand) {
  const bool sets = node.attributes.combine == Combine::Set;
  return node.op == Op::Select || (sets && node.op == Op::Scatter) ||
         (sets && node.op == Op::Update && operand == 0);
}

/// Whether a cotangent is that of a matrix of which only the diagonal was read.
bool is_diagonal(const Value& t) {
  return t && t.rank() == 2 && t.op() == Op::Scatter && t->inputs.size() == 4 &&
         is_constant(t.input(0), 0) && t.input(2) == t.input(3);
}

class Reverse {
 public:
  /// The selects in a rule's own formula are of finite values, and need not mask.
  Reverse(const Values& outputs, const Values& inputs, bool selects_mask)
      : activity_(outputs, inputs), inputs_(inputs), selects_mask_(selects_mask) {}

  Cotangents run(const Cotangents& seeds) const {
    Totals totals;
    for (size_t i = 0; i < seeds.size(); ++i) seed(totals, activity_.outputs()[i], seeds[i]);
    sweep(*place_in_scopes(activity_.outputs()), totals);
    Values values;
    for (const Value& input : inputs_) values.push_back(totals[input].value);
    Cotangents results;
    for (const Value& value : activity_.restored(values)) {
      results.push_back({value, totals[inputs_[results.size()]].is_masked});
    }
    return results;
  }

 private:
  void seed(Totals& totals, const Value& x, const Cotangent& cotangent) const {
    if (activity_.contains(x)) totals.accumulate(x, cotangent);
  }

  void sweep(const Scope& scope, Totals& totals) const {
    for (size_t i = scope.nodes.size(); i-- > 0;) {
      const Node& node = *scope.nodes[i];
      if (!activity_.contains(&node) || role_of(node.op) == Role::Leaf || node.op == Op::Result) {
        continue;
      }
      Cotangents arrived;
      for (const Value& result : activity_.results_of(node)) {
        arrived.push_back(result ? totals[result] : Cotangent());
      }
      if (std::ranges::none_of(arrived, [](const Cotangent& c) { return bool(c.value); })) continue;
      if (node.op == Op::Loop) {
        through_loop(node, scope.inside(node), arrived, totals);
      } else if (node.op == Op::Branch) {
        through_branch(node, scope, arrived, totals);
      } else {
        through_primitive(node, arrived, totals);
      }
    }
  }

  void through_primitive(const Node& node, const Cotangents& arrived, Totals& totals) const {
    std::vector<size_t> operands;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (activity_.contains(node.inputs[i]) && has_slope(node, i)) operands.push_back(i);
    }
    const auto is_linear = [&](size_t i) { return is_linear_in(node, i); };
    if (!is_elementwise(node.op) && !std::ranges::all_of(operands, is_linear)) {
      return through_formula(node, operands, arrived, totals);
    }
    const auto& [t, was_masked] = arrived[0];
    for (const size_t i : operands) {
      const Value& x = node.inputs[i];
      Cotangent& total = totals[x];
      total.is_masked |= was_masked || (selects_mask_ && chooses(node, i));
      if (is_linear(i)) {
        total.value = add_transposed(node, i, arrived[0], total.value);
        continue;
      }
      Value part = times_transposed_slope(node, i, t);
      // Testing t alone would lose the second derivative where t happens to be zero.
      if (was_masked && !has_finite_slope(node, i)) part = select(eq(t, 0) & is_nan(part), 0, part);
      total.value = add(total.value, sum_to(broadcast(part, node.type.shape), x.shape()));
    }
  }

  /// Transposes the formula for the tangents. It is built on stand-ins, so that the work does not
  /// grow with the graph behind the node.
  void through_formula(const Node& node, const std::vector<size_t>& operands,
                       const Cotangents& arrived, Totals& totals) const {
    if (node.op == Op::Expm) {
      const auto& [t, is_masked] = arrived[0];
      Value part = expm_change(matrix_transpose(node.inputs[0]), t);
      if (is_masked) {
        const Value is_unused = reduce(eq(t, 0), Combine::And, {t.rank() - 2, t.rank() - 1});
        part = select(is_unused & is_nan(part), 0, part);
      }
      return totals.accumulate(node.inputs[0], {part, is_masked});
    }
    ValueMap originals;
    const auto stand_in = [&](const Value& x) {
      return x ? originals.emplace(parameter(x.type()), x).first->first : x;
    };
    Values inputs, results, tangents(node.inputs.size()), moved;
    for (const Value& input : node.inputs) inputs.push_back(stand_in(input));
    for (const Value& result : activity_.results_of(node)) results.push_back(stand_in(result));
    for (const size_t i : operands)
      moved.push_back(tangents[i] = stand_in(zeros(inputs[i].type())));

    const Values changes =
        formula_tangents(node, inputs, results, tangents, is_diagonal(arrived[0].value));
    Values outputs;
    Cotangents seeds;
    for (size_t i = 0; i < arrived.size(); ++i) {
      if (!arrived[i].value) continue;
      outputs.push_back(changes[i]);
      seeds.push_back(arrived[i]);
    }
    const Cotangents parts = Reverse(outputs, moved, false).run(seeds);
    for (size_t i = 0; i < parts.size(); ++i) {
      totals.accumulate(node.inputs[operands[i]],
                        {substitute({parts[i].value}, originals)[0], parts[i].is_masked});
    }
  }

  /// The active values that a scope takes from outside, added to `captured`.
  void add_captures(const Scope& scope, Values& captured) const {
    std::unordered_set<Value> seen(captured.begin(), captured.end());
    for (const Node* node : scope.captures) {
      for (const Value& value : activity_.results_of(*node)) {
        if (activity_.contains(value) && seen.insert(value).second) captured.push_back(value);
      }
    }
  }

  void through_branch(const Node& node, const Scope& scope, const Cotangents& arrived,
                      Totals& totals) const {
    Values captured;
    Totals inner[2];
    for (const int side : {0, 1}) {
      add_captures(scope.inside(node, side), captured);
      for (size_t i = 0; i < arrived.size(); ++i) {
        seed(inner[side], branch_side(node, side)[i], arrived[i]);
      }
      sweep(scope.inside(node, side), inner[side]);
    }
    std::vector<BranchTerm> terms;
    for (const Value& x : captured) {
      terms.push_back({x.type(), totals[x].value, {inner[0][x].value, inner[1][x].value}});
    }
    const Values sums = add_taken_side(node.inputs[0], terms);
    for (size_t i = 0; i < captured.size(); ++i) {
      if (sums[i] != terms[i].total) totals[captured[i]] = {sums[i], true};
    }
  }

  /// The reversed loop carries the cotangents of the carries, and the totals of outer values.
  void through_loop(const Node& node, const Scope& body, Cotangents arrived, Totals& totals) const {
    const Loop forward = Loop::of(node);
    const size_t carries = forward.carries.size();
    arrived.resize(carries + forward.stacked.size());
    ReversedLoop reversed(node, body);
    Values captured;
    add_captures(body, captured);

    Totals start;
    for (const Value& x : captured) {
      start[x] = {reversed.loop.add_carry(or_zeros(totals[x].value, x.type())),
                  totals[x].is_masked};
    }
    for (size_t i = 0; i < forward.stacked.size(); ++i) {
      const auto& [rows, is_masked] = arrived[carries + i];
      if (rows) seed(start, forward.stacked[i], {reversed.row_of(rows), is_masked});
    }
    std::vector<size_t> carried;
    Totals end = sweep_until_settled(forward, body, start, arrived, reversed.loop, carried);

    // Only now is it known which of the outer values the body adds to.
    std::vector<Loop::Carry> used;
    Values targets;
    for (size_t i = 0; i < reversed.loop.carries.size(); ++i) {
      Loop::Carry carry = reversed.loop.carries[i];
      const bool is_outer = i < captured.size();
      const Value& x =
          is_outer ? captured[i] : forward.carries[carried[i - captured.size()]].variable;
      carry.next = or_zeros(end[x].value, x.type());
      if (is_outer && carry.next == carry.variable) continue;
      used.push_back(carry);
      targets.push_back(x);
    }
    reversed.loop.carries = used;
    for (const Loop::Sequence& sequence : forward.sequences) {
      if (end[sequence.variable].value)
        reversed.loop.stacked.push_back(end[sequence.variable].value);
    }

    const size_t sums = targets.size() - carried.size();
    const Values results = reversed.finish(sums);
    auto result = results.begin();
    for (size_t i = 0; i < sums; ++i) {
      totals[targets[i]] = {*result++, end[targets[i]].is_masked};
    }
    for (const size_t i : carried) {
      seed(totals, forward.carries[i].initial, {*result++, arrived[i].is_masked});
    }
    for (const auto& [variable, source] : forward.sequences) {
      if (!end[variable].value) continue;
      seed(totals, source, {pad_end(*result++, 0, source.extent(0)), end[variable].is_masked});
    }
  }

  /// A carry that one step gives a cotangent, or a masked one, has it in the step before. Adds
  /// those carries to `reversed` and their positions to `carried`, and returns the totals after a
  /// step.
  Totals sweep_until_settled(const Loop& forward, const Scope& body, const Totals& start,
                             Cotangents& arrived, Loop& reversed,
                             std::vector<size_t>& carried) const {
    Values variables(forward.carries.size());
    Totals end;
    for (bool is_first = true;; is_first = false) {
      bool has_settled = !is_first;
      for (size_t i = 0; i < variables.size(); ++i) {
        const Value& x = forward.carries[i].variable;
        if (!variables[i] && (arrived[i].value || end[x].value)) {
          variables[i] = reversed.add_carry(or_zeros(arrived[i].value, x.type()));
          carried.push_back(i);
          has_settled = false;
        }
        has_settled &= arrived[i].is_masked || !end[x].is_masked;
        arrived[i].is_masked |= end[x].is_masked;
      }
      if (has_settled) return end;
      end = start;
      for (const size_t i : carried) {
        seed(end, forward.carries[i].next, {variables[i], arrived[i].is_masked});
      }
      sweep(body, end);
    }
  }

  Activity activity_;
  Values inputs_;
  bool selects_mask_;
};

}  // namespace

Values pull_back(const Values& outputs, const Values& inputs, const Values& cotangents) {
  Cotangents seeds;
  for (const Value& cotangent : cotangents) seeds.push_back({cotangent});
  Values results;
  for (const Cotangent& total : Reverse(outputs, inputs, true).run(seeds)) {
    results.push_back(total.value);
  }
  return results;
}

}  // namespace tenfold::autodiff

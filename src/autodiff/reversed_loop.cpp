#include "autodiff/reversed_loop.h"

#include <algorithm>
#include <unordered_set>

#include "autodiff/algebra.h"
#include "graph/elementwise.h"
#include "support/text.h"

namespace tenfold::autodiff {
namespace {

using namespace ir;

/// A value with no more elements than this is small enough to save, whatever the state's size.
constexpr int64_t kSmallValue = 64;

Extent steps_taken(const Node& node) {
  const Loop loop = Loop::of(node);
  return Extent(result(Value(&node), loop.carries.size() + loop.stacked.size(), {DType::Int64}));
}

bool is_costly(Op op) {
  const Role role = role_of(op);
  return (role == Role::Function && op != Op::StopGradient) || role == Role::Library ||
         op == Op::Iterate || op == Op::Reduce || op == Op::Result;
}

bool is_outer_product(const Value& x) {
  return x.op() == Op::MatMul && x.rank() == 2 && x.input(0).extent(1) == 1;
}

}  // namespace

ReversedLoop::ReversedLoop(const Node& forward, const Scope& body)
    : loop(steps_taken(forward)), forward_(Loop::of(forward)), body_(body) {}

Value ReversedLoop::row_of(const Value& rows) {
  if (rows.op() == Op::Broadcast && rows.input(0).extent(0) == 1) {
    return broadcast(squeeze(rows.input(0), {0}), {rows.shape().begin() + 1, rows.shape().end()});
  }
  return loop.add_sequence(reversed_rows(rows, Extent(loop.count)));
}

bool ReversedLoop::is_worth_saving(const Node& node) const {
  const Shape& shape = node.type.shape;
  const bool is_ragged = std::ranges::any_of(shape, [&](const Extent& extent) {
    return !extent.is_constant() && extent.symbol()->varies_in(forward_.id);
  });
  if (!is_costly(node.op) || node.type.dtype == DType::Object || is_ragged) return false;
  // A call may draw random numbers, from a generator that cannot be saved.
  if (node.op == Op::Result && node.inputs[0].op() == Op::Call) return true;
  const auto has_shape = [&](const auto& entry) {
    return unit_axis_map(entry.variable.shape(), shape).has_value();
  };
  return static_size(shape).value_or(kSmallValue + 1) <= kSmallValue ||
         std::ranges::any_of(forward_.carries, has_shape) ||
         std::ranges::any_of(forward_.sequences, has_shape);
}

void ReversedLoop::use_forward_values() {
  Values roots = loop.stacked;
  for (const Loop::Carry& carry : loop.carries) roots.push_back(carry.next);

  ValueMap replacements, sources;
  for (const auto& [variable, source] : forward_.sequences) sources[variable] = source;
  const std::unordered_set<const Node*> always_run(body_.nodes.begin(), body_.nodes.end());
  Loop saving = forward_;
  topological_order(roots, [&](const Node& node) {
    const Value value(&node);
    if (!node.varies_in(forward_.id)) {
      replacements[value] = value;
    } else if (value == forward_.index) {
      replacements[value] = loop.count - 1 - loop.index;
    } else if (sources.contains(value)) {
      replacements[value] = row_of(sources[value]);
    } else if (node.op == Op::LoopVariable ? node.ints()[0] == forward_.id
                                           : always_run.contains(&node) && is_worth_saving(node)) {
      if (node.type.dtype == DType::Object) {
        fail(ErrorKind::Unsupported,
             "a gradient cannot pass a random draw inside a branch inside a loop; draw outside "
             "the branch");
      }
      saving.stacked.push_back(value);
    } else {
      return false;
    }
    return true;
  });
  const Values saved = saving.finish();
  for (size_t i = forward_.stacked.size(); i < saving.stacked.size(); ++i) {
    replacements[saving.stacked[i]] = row_of(saved[saving.carries.size() + i]);
  }

  roots = substitute(roots, replacements);
  auto root = roots.begin();
  for (Value& row : loop.stacked) row = *root++;
  for (Loop::Carry& carry : loop.carries) carry.next = *root++;
}

Values ReversedLoop::finish(size_t sums) {
  use_forward_values();
  const size_t carries = loop.carries.size(), wanted = carries + loop.stacked.size();
  // Outer products that the steps would add up are one matrix product of their stacked factors.
  std::vector<size_t> owners;
  for (size_t i = 0; i < sums; ++i) {
    Value& next = loop.carries[i].next;
    while (next.op() == Op::Add && is_outer_product(next.input(1)) &&
           next.input(1).type() == next.type()) {
      for (const Value& factor : next.input(1)->inputs) {
        loop.stacked.push_back(reshape(factor, {size_of(factor.shape())}));
      }
      owners.push_back(i);
      next = next.input(0);
    }
  }
  Values results = loop.finish();
  for (size_t i = 0; i < owners.size(); ++i) {
    const Value product =
        matmul(matrix_transpose(results[wanted + 2 * i]), results[wanted + 2 * i + 1]);
    results[owners[i]] = results[owners[i]] + assume_shape(product, results[owners[i]].shape());
  }
  results.resize(wanted);
  for (Value& rows : std::span(results).subspan(carries)) {
    rows = reversed_rows(rows, Extent(loop.count));
  }
  return results;
}

}  // namespace tenfold::autodiff

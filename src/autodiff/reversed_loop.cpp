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

bool is_ragged(const Shape& shape, const Loop& loop) {
  return std::ranges::any_of(shape, [&](const Extent& extent) {
    return !extent.is_constant() && extent.symbol()->varies_in(loop.id);
  });
}

// Some of what the steps add to a sum is better added after the loop, all at once:
// - Outer products become one matrix product.
// - A loop inside another would copy a whole array, at each outer step, to touch a few elements.

/// The values to stack if the last term of `sum` is of those kinds, and none otherwise.
Values parts_to_add_later(const Value& sum, const Loop& loop, bool is_nested) {
  const bool is_indexed = sum.op() == Op::Update || sum.op() == Op::Scatter;
  if ((!is_indexed && sum.op() != Op::Add) || is_ragged(sum.input(1).shape(), loop)) return {};
  if (is_indexed) return is_nested ? Values(sum->inputs.begin() + 1, sum->inputs.end()) : Values();
  const Value& term = sum.input(1);
  if (term.op() != Op::MatMul || term.type() != sum.type() || term.rank() != 2 ||
      term.input(0).extent(1) != 1) {
    return {};
  }
  return {squeeze(term.input(0), {1}), squeeze(term.input(1), {0})};
}

Value add_stacked_parts(const Value& total, const Node& sum, const Values& stacks) {
  if (sum.op == Op::Add) return total + matmul(matrix_transpose(stacks[0]), stacks[1]);
  Values indices(stacks.begin() + 1, stacks.end());
  if (sum.op == Op::Update) {
    indices = indices_of_regions(indices, stacks[0].shape(), sum.ints(), total.shape());
  }
  return scatter(total, indices, stacks[0], Combine::Add);
}

}  // namespace

ReversedLoop::ReversedLoop(const Node& forward, const Scope& body)
    : loop(steps_taken(forward)),
      forward_(Loop::of(forward)),
      is_nested_(!forward.free_loops.empty()),
      body_(body) {}

Value ReversedLoop::row_of(const Value& rows) {
  if (rows.op() == Op::Broadcast && rows.input(0).extent(0) == 1) {
    return broadcast(squeeze(rows.input(0), {0}), {rows.shape().begin() + 1, rows.shape().end()});
  }
  return loop.add_sequence(reversed_rows(rows, Extent(loop.count)));
}

bool ReversedLoop::is_worth_saving(const Node& node) const {
  const Shape& shape = node.type.shape;
  if (!is_costly(node.op) || node.type.dtype == DType::Object || is_ragged(shape, forward_))
    return false;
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
  struct Later {
    size_t carry;
    Value sum;
    int64_t parts;
  };
  std::vector<Later> later;
  for (size_t i = 0; i < sums; ++i) {
    for (Value& next = loop.carries[i].next;; next = next.input(0)) {
      const Values parts = parts_to_add_later(next, loop, is_nested_);
      if (parts.empty()) break;
      loop.stacked.insert(loop.stacked.end(), parts.begin(), parts.end());
      later.push_back({i, next, std::ssize(parts)});
    }
  }
  Values results = loop.finish();
  auto stack = results.begin() + static_cast<int64_t>(wanted);
  for (const auto& [carry, sum, parts] : later) {
    results[carry] = add_stacked_parts(results[carry], *sum.node(), {stack, stack + parts});
    stack += parts;
  }
  results.resize(wanted);
  for (Value& rows : std::span(results).subspan(carries)) {
    rows = reversed_rows(rows, Extent(loop.count));
  }
  return results;
}

}  // namespace tenfold::autodiff

#include "autodiff/vectorize.h"

#include <algorithm>
#include <map>

#include "autodiff/batch_rules.h"
#include "graph/control.h"
#include "graph/elementwise.h"
#include "graph/primitives.h"
#include "graph/print.h"
#include "graph/scopes.h"
#include "support/text.h"

namespace tenfold::autodiff {
namespace {

using namespace ir;

Type row_type(const Value& x) { return {x.dtype(), {x.shape().begin() + 1, x.shape().end()}}; }

/// Whether a branch's side may run for members that take the other.
bool is_harmless(const Scope& side) {
  return std::ranges::all_of(side.nodes, [](const Node* node) {
    if (node->op == Op::Iterate || node->op == Op::Slice) return false;
    return is_elementwise(node->op) || is_view(node->op) || node->op == Op::Reduce;
  });
}

class Vectorizer {
 public:
  /// `given` says what stands for some parameters.
  Vectorizer(Extent size, NodeMap<Batch> given)
      : size_(std::move(size)), known_(std::move(given)) {}

  Values run(const Values& results) {
    for (const Node* node : topological_order(results)) {
      if (node->op == Op::Result) picks_[node->inputs[0].node()].emplace_back(node);
    }
    const auto batches = visit(*place_in_scopes(results));
    if (!batches) {
      Values rows = loop_over_batch(results).finish();
      rows.pop_back();
      return rows;
    }
    Values spread;
    for (const Batch& batch : *batches) spread.push_back(batch.spread(size_));
    return spread;
  }

 private:
  using Batches = std::vector<Batch>;

  const Batch& at(const Value& value) const { return known_.at(value.node()); }

  /// The scope's results, or nothing if a shape in it differs from member to member.
  std::optional<Batches> visit(const Scope& scope) {
    std::vector<const Node*> added;
    const bool fits = std::ranges::all_of(scope.nodes, [&](const Node* node) {
      if (known_.contains(node)) return true;
      const auto batch = visit(*node, scope);
      if (batch) {
        known_[node] = *batch;
        added.push_back(node);
      }
      return batch.has_value();
    });
    std::optional<Batches> results;
    if (fits) {
      results.emplace();
      for (const Node* node : scope.results) results->push_back(known_.at(node));
    }
    for (const Node* node : added) known_.erase(node);
    return results;
  }

  std::optional<Batch> visit(const Node& node, const Scope& scope) {
    Type type = node.type;
    for (Extent& extent : type.shape) {
      if (extent.is_constant()) continue;
      if (at(extent.symbol()).is_batched) return std::nullopt;
      extent = Extent(at(extent.symbol()).value);
    }
    if (node.op == Op::Parameter || node.op == Op::LoopVariable) return Batch{Value(&node)};
    if (node.op == Op::Loop || node.op == Op::Branch) {
      if (is_untouched(node, scope)) return Batch{Value(&node)};
      const bool done = node.op == Op::Loop ? visit_loop(node, scope) : visit_branch(node, scope);
      return done || visit_each_member(node) ? std::optional(Batch{}) : std::nullopt;
    }
    if ((node.op == Op::Result || node.op == Op::ResultExtent) && !at(node.inputs[0]).value) {
      return pick(node, type);
    }
    Batches inputs;
    Values values;
    for (const Value& input : node.inputs) {
      inputs.push_back(at(input));
      values.push_back(inputs.back().value);
    }
    if (std::ranges::none_of(inputs, &Batch::is_batched)) {
      return Batch{make(node.op, type, values, node.attributes)};
    }
    if (node.op != Op::Call) return apply_batched(node, type, inputs, size_);
    return visit_each_member(node) ? std::optional(Batch{}) : std::nullopt;
  }

  bool is_untouched(const Node& tuple, const Scope& scope) const {
    const auto is_kept = [&](const Node* node) { return known_.at(node).value.node() == node; };
    const auto eager = std::span(tuple.inputs).first(eager_input_count(tuple));
    return std::ranges::all_of(eager, is_kept, &Value::node) &&
           std::ranges::all_of(scope.inner.at(&tuple), [&](const auto& inner) {
             return std::ranges::all_of(inner->captures, is_kept);
           });
  }

  /// From a tuple that was taken apart.
  std::optional<Batch> pick(const Node& node, Type type) {
    const auto& parts = parts_.at(node.inputs[0].node());
    const auto found = parts.find(node.ints()[0]);
    if (found == parts.end()) return std::nullopt;
    const auto& [value, is_batched] = found->second;
    if (node.op == Op::ResultExtent)
      return Batch{value.shape()[node.ints()[1] + is_batched].value()};
    if (is_batched) type.shape.insert(type.shape.begin(), size_);
    return Batch{conform(value, type.shape, "vectorize"), is_batched};
  }

  void set_parts(const Node& tuple, const Batches& parts) {
    auto& stored = parts_[&tuple];
    for (int64_t i = 0; i < std::ssize(parts); ++i) stored[i] = parts[i];
  }

  bool visit_branch(const Node& node, const Scope& scope) {
    const Batch condition = at(node.inputs[0]);
    const Scope &first = scope.inside(node, 0), &second = scope.inside(node, 1);
    if (condition.is_batched && !(is_harmless(first) && is_harmless(second))) return false;
    const auto yes = visit(first), no = visit(second);
    if (!yes || !no) return false;
    Batches parts;
    Values sides[2];
    for (size_t i = 0; i < yes->size(); ++i) {
      const Batch &a = (*yes)[i], &b = (*no)[i];
      const bool is_batched = condition.is_batched || a.is_batched || b.is_batched;
      sides[0].push_back(is_batched ? a.spread(size_) : a.value);
      sides[1].push_back(is_batched ? b.spread(size_) : b.value);
      parts.push_back({Value(), is_batched});
      if (!condition.is_batched) continue;
      if (sides[0][i].type() != sides[1][i].type() || a.value.dtype() == DType::Object)
        return false;
      Shape column(sides[0][i].rank(), 1);
      column[0] = size_;
      parts[i].value = select(reshape(condition.value, column), sides[0][i], sides[1][i]);
    }
    if (!condition.is_batched) {
      const Values chosen = branch(condition.value, sides[0], sides[1]);
      for (size_t i = 0; i < parts.size(); ++i) parts[i].value = chosen[i];
    }
    set_parts(node, parts);
    return true;
  }

  bool visit_loop(const Node& node, const Scope& scope) {
    const Loop old = Loop::of(node);
    if (at(old.count).is_batched) return false;
    Batches parts;
    for (const Loop::Carry& carry : old.carries) parts.push_back(at(carry.initial));
    // A carry that becomes batched in the body must start so, which may affect others in turn.
    for (;;) {
      Loop loop(Extent(at(old.count).value));
      const auto results = visit_body(old, loop, parts, scope.inside(node));
      if (!results || results->back().is_batched) return false;
      auto row = results->end() - 1 - std::ssize(old.stacked);
      auto next = row - std::ssize(old.carries);
      bool settled = true;
      for (size_t i = 0; i < old.carries.size(); ++i, ++next) {
        loop.carries[i].next = parts[i].is_batched ? next->spread(size_) : next->value;
        if (parts[i].is_batched || !next->is_batched) continue;
        parts[i] = {parts[i].spread(size_), true};
        settled = false;
      }
      if (!settled) continue;
      for (; row != results->end() - 1; ++row) {
        loop.stacked.push_back(row->value);
        parts.push_back(*row);
      }
      loop.stop = row->value;
      parts.emplace_back();
      const Values finished = loop.finish();
      for (size_t i = 0; i < parts.size(); ++i) {
        const bool has_step_axis = i >= old.carries.size() && parts[i].is_batched;
        parts[i].value = has_step_axis ? move_axis(finished[i], 1, 0) : finished[i];
      }
      set_parts(node, parts);
      return true;
    }
  }

  std::optional<Batches> visit_body(const Loop& old, Loop& loop, const Batches& initial,
                                    const Scope& body) {
    NodeMap<Batch> variables{{old.index.node(), {loop.index}}};
    for (size_t i = 0; i < initial.size(); ++i) {
      variables[old.carries[i].variable.node()] = {loop.add_carry(initial[i].value),
                                                   initial[i].is_batched};
    }
    for (const auto& [variable, source] : old.sequences) {
      const auto& [rows, is_batched] = at(source);
      variables[variable.node()] = {loop.add_sequence(is_batched ? move_axis(rows, 0, 1) : rows),
                                    is_batched};
    }
    known_.insert(variables.begin(), variables.end());
    auto results = visit(body);
    for (const auto& [variable, batch] : variables) known_.erase(variable);
    return results;
  }

  /// Runs a tuple once for each member. False if its results do not stack: their shapes may differ,
  /// or one is an object.
  bool visit_each_member(const Node& tuple) {
    const Values& picks = picks_[&tuple];
    if (std::ranges::count(picks, DType::Object, &Value::dtype) > 0) return false;
    const Loop members = loop_over_batch(picks);
    for (const Value& row : members.stacked) {
      for (const Extent& extent : row.shape()) {
        if (!extent.is_constant() && extent.symbol()->varies_in(members.id)) return false;
      }
    }
    const Values rows = members.finish();
    auto& parts = parts_[&tuple];
    parts.clear();
    for (size_t i = 0; i < picks.size(); ++i) parts[picks[i]->ints()[0]] = {rows[i], true};
    return true;
  }

  Loop loop_over_batch(const Values& results) const {
    Loop loop(size_);
    ValueMap members;
    topological_order(results, [&](const Node& node) {
      const auto found = known_.find(&node);
      if (found == known_.end() || !found->second.value) return false;
      const auto& [value, is_batched] = found->second;
      if (is_tuple(node.op) && is_batched) return false;
      members[Value(&node)] = is_batched ? loop.add_sequence(value) : value;
      return true;
    });
    loop.stacked = substitute(results, members);
    for (const Value& row : loop.stacked) {
      if (row.dtype() != DType::Object) continue;
      fail(ErrorKind::Unsupported, "vectorize: a result that is no tensor cannot be batched");
    }
    return loop;
  }

  Extent size_;
  /// Null for a tuple that is in `parts_`.
  NodeMap<Batch> known_;
  NodeMap<std::map<int64_t, Batch>> parts_;
  /// The `Result` nodes of each tuple.
  NodeMap<Values> picks_;
};

/// All arguments have `batch_rank` batch axes.
Values map_axes(const Graph& core, const Values& arguments, int batch_rank) {
  if (batch_rank == 0) return inline_graph(core, arguments);
  Extent size = 1;
  Values rows;
  NodeMap<Batch> given;
  for (const Value& argument : arguments) {
    const bool is_batched = argument.extent(0) != 1;
    if (is_batched && size != 1 && size != argument.extent(0)) {
      reject(Op::Broadcast, arguments, "like batch shapes");
    }
    if (is_batched) size = argument.extent(0);
    rows.push_back(parameter(row_type(argument)));
    given[rows.back().node()] = {is_batched ? argument : squeeze(argument, {0}), is_batched};
  }
  return Vectorizer(size, std::move(given)).run(map_axes(core, rows, batch_rank - 1));
}

}  // namespace

Values vectorize(const Values& results, const ValueMap& batched, const Extent& size) {
  ValueMap stand_ins;
  NodeMap<Batch> given;
  for (const auto& [value, batch] : batched) {
    if (batch.rank() == 0 || batch.extent(0) != size || row_type(batch) != value.type()) {
      fail(ErrorKind::Type, "vectorize: {} is no batch of {}", to_string(batch.type()),
           to_string(value.type()));
    }
    stand_ins[value] = parameter(value.type());
    given[stand_ins[value].node()] = {batch, true};
  }
  return Vectorizer(size, std::move(given)).run(substitute(results, stand_ins));
}

Values vectorize(const Graph& core, const Values& arguments) {
  expect(arguments.size() == core.parameters.size(), "an argument for each parameter");
  int batch_rank = 0;
  for (size_t i = 0; i < arguments.size(); ++i) {
    batch_rank = std::max(batch_rank, arguments[i].rank() - core.parameters[i].rank());
  }
  Values padded;
  for (size_t i = 0; i < arguments.size(); ++i) {
    Shape shape = arguments[i].shape();
    shape.insert(shape.begin(), batch_rank + core.parameters[i].rank() - arguments[i].rank(), 1);
    padded.push_back(reshape(arguments[i], shape));
  }
  return map_axes(core, padded, batch_rank);
}

}  // namespace tenfold::autodiff

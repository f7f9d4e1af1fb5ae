// Checks and calls, and loops and branches, whose scopes each get a scheduler of their own.
#include "loops/schedule.h"
#include "rewrite/hoist.h"

namespace tenfold::loops {

using ir::Node;
using ir::Op;
using ir::Value;

namespace {

std::unordered_set<const Node*> nodes_of_a_step(const ir::Loop& loop) {
  ir::Values results = rewriting::body_of(loop);
  if (loop.stop) results.push_back(loop.stop);
  const auto order =
      topological_order(results, [&](const Node& x) { return !x.varies_in(loop.id); });
  return {order.begin(), order.end()};
}

}  // namespace

void Scheduler::emit_statement(const Node& node) {
  if (node.op == Op::Call) return emit_call(node);
  if (node.op == Op::Loop) return emit_loop(node);
  if (node.op == Op::Branch) return emit_branch(node);
  Check check{cell_of(node.inputs[1]),
              std::static_pointer_cast<const ir::Failure>(node.attributes.payload)};
  for (const Value& detail : std::span(node.inputs).subspan(2)) {
    check.details.push_back(count_of(ir::Extent(detail)));
  }
  block_.push_back({std::move(check)});
}

void Scheduler::emit_call(const Node& node) {
  Call call{std::static_pointer_cast<const ir::Routine>(node.attributes.payload)};
  for (const Value& input : node.inputs) {
    call.arguments.push_back({cell_of(input), input.dtype(), counts_of(input.shape())});
  }
  TupleStorage& tuple = context_.tuples[&node];
  tuple.results.resize(node.ints().size() / 2);
  for (size_t i = 0; i < tuple.results.size(); ++i) {
    const auto dtype = static_cast<DType>(node.ints()[2 * i]);
    const int64_t rank = node.ints()[2 * i + 1];
    Storage* storage = tuple.results[i];
    if (storage) storage->is_unallocated = false;
    const auto size = rank == 0 ? std::optional<int64_t>(1) : std::nullopt;
    call.results.push_back({storage ? storage->buffer : context_.program.add_temporary(dtype, size),
                            std::vector<BufferId>(rank, kNone)});
  }
  for (const auto& [where, storage] : tuple.extents) {
    call.results[where.first].extents[where.second] = storage->buffer;
  }
  block_.push_back({std::move(call)});
}

void Scheduler::emit_branch(const Node& node) {
  const TupleStorage& tuple = context_.tuples[&node];
  Branch branch{cell_of(node.inputs[0])};
  for (const int side : {0, 1}) {
    const auto values = branch_side(node, side);
    std::vector<Delivery> deliveries;
    for (size_t i = 0; i < tuple.results.size(); ++i) {
      if (!tuple.results[i]) continue;
      // Each side allocates for its own shape.
      Storage* destination = &context_.storages.emplace_back(*tuple.results[i]);
      destination->type = values[i].type();
      deliveries.push_back({values[i], destination});
    }
    for (const auto& [where, storage] : tuple.extents) {
      deliveries.push_back({values[where.first].shape()[where.second].value(), storage});
    }
    for (const Delivery& delivery : deliveries) context_.retained.push_back(delivery.value);
    Scheduler inner(context_, scope_.inside(node, side), repeats_,
                    side == 0 ? branch.if_true : branch.if_false);
    inner.emit(deliveries);
    inner.forget_places();
  }
  for (Storage* storage : tuple.results) {
    if (storage) storage->is_unallocated = false;
  }
  block_.push_back({std::move(branch)});
}

void Scheduler::emit_loop(const Node& node) {
  const ir::Loop graph = ir::Loop::of(node);
  const ir::Scope& body = scope_.inside(node);
  const std::vector<Storage*>& results = context_.tuples[&node].results;
  const bool may_stop = !is_constant(graph.stop, 0);
  Loop loop{count_of(ir::Extent(graph.count)), results.back()->buffer};

  // Loops made from one another share variables, and one may run inside the other.
  ir::NodeMap<Place> shadowed;
  for (const Node* inner : body.nodes) {
    if (auto entry = context_.places.extract(inner)) shadowed.insert(std::move(entry));
  }
  const auto outer_sequences = context_.sequences;
  context_.places[graph.index.node()] = {results.back()};
  for (const auto& [variable, source] : graph.sequences) {
    context_.sequences[variable.node()] = {source, graph.index};
  }
  const auto read = nodes_of_a_step(graph);
  std::vector<Delivery> deliveries;
  for (const ir::Loop::Carry& carry : graph.carries) {
    Storage* state = results[deliveries.size()];
    context_.places[carry.variable.node()] = {state};
    // A carry that only keeps the last value needs no copy of the one before.
    if (!read.contains(carry.variable.node()) && state->order.empty() &&
        static_size(state->type.shape) > 1) {
      deliveries.push_back({carry.next, state});
      continue;
    }
    deliveries.push_back({carry.next, context_.new_temporary(state->type), state});
    allocate(*deliveries.back().destination);
  }
  for (const Value& row : graph.stacked) {
    Storage* stack = results[deliveries.size()];
    allocate(*stack, may_stop);
    deliveries.push_back(
        {row, &context_.storages.emplace_back(Storage{row.type(), stack->buffer, loop.index})});
  }
  if (may_stop) deliveries.push_back({graph.stop, context_.new_temporary({DType::Bool})});

  Scheduler inner(context_, body, true, loop.body);
  inner.emit(deliveries);
  if (may_stop) loop.stop = {deliveries.back().destination->buffer};
  for (const Delivery& delivery : deliveries) {
    if (!delivery.carry || delivery.stayed_in_carry) continue;
    const Value next = context_.retained.emplace_back(ir::parameter(delivery.carry->type));
    context_.places[next.node()] = {delivery.destination};
    for (const ir::Extent& extent : next.shape()) {
      if (const Node* symbol = extent.symbol().node())
        inner.plan_.dense[symbol] = plan_.dense.at(symbol);
    }
    inner.emit_alone({next, delivery.carry});
  }
  inner.forget_places();
  context_.places.merge(shadowed);
  context_.sequences = outer_sequences;
  block_.push_back({std::move(loop)});
}

}  // namespace tenfold::loops

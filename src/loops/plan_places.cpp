// Finds memory for a value that must have some, with as few copies as possible.
#include "loops/alignment.h"
#include "loops/planner.h"

namespace tenfold::loops {

using ir::Node;
using ir::Op;
using ir::Value;

void Planner::force(const Node* node) {
  Facts& facts = facts_[node];
  if (facts.storage) return;
  facts.storage = context_.new_storage(node->type);
  facts.stored = add_task({.stores = node, .place = {facts.storage}});
  wait(facts.stored, add_write({Value(node), facts.storage}));
  plan_.inlined[node].is_written = true;
}

TaskId Planner::in_memory(Value x) {
  for (; facts_of(x) && !facts_of(x)->is_detached; x = x.input(0)) {
    if (facts_of(x)->stored != kNone) return facts_of(x)->stored;
    if (role_of(x.op()) == ir::Role::Leaf) return kNone;
    if (!is_view(x.op()) && x.op() != Op::Check) break;
  }
  if (!facts_of(x)) return kNone;
  force(x.node());
  return facts_of(x)->stored;
}

std::optional<Place> Planner::alias(Value x, TaskId ready) {
  for (int64_t offset = 0;; x = x.input(0)) {
    const Facts* facts = facts_of(x);
    if (const auto known = context_.places.find(x.node()); known != context_.places.end()) {
      const auto [storage, start] = known->second;
      if (!storage->order.empty() || storage->row != kNone) return std::nullopt;
      return Place{storage, start + offset};
    }
    if (x.op() == Op::Constant) return Place{context_.constant_storage(*x.node()), offset};
    if (facts && is_true_reshape(*x.node())) {
      wait(ready, facts->stored);
      const Place place = plan_.tasks[facts->stored].place;
      return Place{place.storage, place.offset + offset};
    }
    const auto start = offset_in_operand(*x.node());
    if (start && !(facts && facts->is_detached)) {
      offset += *start;
      continue;
    }
    if (!facts || x.op() == Op::LoopVariable) return std::nullopt;
    force(x.node());
    facts->storage->must_be_row_major = facts->storage->must_start_buffer = true;
    wait(ready, facts->stored);
    return Place{facts->storage, offset};
  }
}

TaskId Planner::dense(const Value& x) {
  if (dense_events_.contains(x.node())) return dense_events_[x.node()];
  const TaskId ready = dense_events_[x.node()] = add_task();
  context_.retained.push_back(x);
  if (facts_of(x)) wait(ready, facts_of(x)->available);
  wait_for_extents(ready, x.shape());
  std::optional<Place> place = alias(x, ready);
  if (!place) {
    place = {context_.new_temporary(x.type())};
    wait(ready, add_write({x, place->storage}));
  }
  plan_.dense[x.node()] = *place;
  return ready;
}

ir::Extent Planner::sum_of(const ir::Extent& a, const ir::Extent& b) {
  if (a == 0 || b == 0 || (a.is_constant() && b.is_constant())) return a + b;
  // The sum's own node may be in no scope, or in one that is planned later, so another stands in.
  const Value symbol = context_.retained.emplace_back(ir::parameter({DType::Int64}));
  const Place place{context_.new_temporary(symbol.type())};
  context_.places[symbol.node()] = plan_.dense[symbol.node()] = place;
  const Value sum = ir::intern(Op::Add, symbol.type(), {a.value(), b.value()});
  const TaskId write = add_write({context_.retained.emplace_back(sum), place.storage});
  wait_for_extents(write, {a, b});
  dense_events_[symbol.node()] = write;
  return ir::Extent(symbol);
}

void Planner::deliver(Delivery& delivery) {
  const Storage& destination = *delivery.destination;
  Value x = delivery.value;
  while (facts_of(x) && !destination.is_unallocated &&
         (x.op() == Op::Check || x.op() == Op::Reshape)) {
    x = x.input(0);
  }
  const Facts* facts = facts_of(x);
  if (facts && delivery.carry && facts->storage == delivery.carry) {
    delivery.stayed_in_carry = true;
    return;
  }
  // A view is worth a write of its own only if something has asked for one already.
  if (facts && role_of(x.op()) != ir::Role::Leaf && (!is_view(x.op()) || facts->storage) &&
      x.op() != Op::Check) {
    force(x.node());
    Storage& storage = *facts->storage;
    const bool is_sized_by_statement =
        storage.must_start_buffer && (destination.is_unallocated || !static_size(x.shape()));
    if (storage.buffer == kNone && !is_sized_by_statement &&
        !(storage.must_start_buffer && destination.row != kNone)) {
      storage.buffer = destination.buffer;
      storage.row = destination.row;
      storage.is_unallocated = destination.is_unallocated;
      return;
    }
  }
  add_write({delivery.value, delivery.destination});
}

void Planner::settle(Storage& storage) {
  if (storage.buffer != kNone) return;
  const auto size = static_size(storage.type.shape);
  storage.buffer = context_.program.add_temporary(storage.type.dtype, size);
  storage.is_unallocated = !size;
  if (!storage.must_be_row_major) storage.order = unrolling_.memory_order(storage.type.shape);
}

}  // namespace tenfold::loops

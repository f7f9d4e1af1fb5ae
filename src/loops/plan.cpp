// Decides for each node whether it is computed where it is used, stored, or stored in place.
#include "loops/plan.h"

#include "loops/alignment.h"
#include "loops/planner.h"

namespace tenfold::loops {

using ir::Combine;
using ir::Node;
using ir::Op;
using ir::Value;

namespace {

/// Up to this cost, a value is computed again rather than stored.
constexpr int kCheap = 5;
/// An expression is cut at this depth, which bounds recursion, and at this weight in instructions.
constexpr int kMaxDepth = 96;
constexpr double kMaxWeight = 1500;

}  // namespace

Plan Planner::plan(std::vector<Delivery>& deliveries) {
  // What follows a certain failure never runs, and its shapes need not even make sense.
  const auto failure = std::ranges::find_if(nodes_, [](auto n) { return n->certain_failure == n; });
  const bool fails = failure != nodes_.end();
  if (fails) nodes_ = {nodes_.begin(), failure + 1};
  const size_t first_storage = context_.storages.size();

  find_users(deliveries);
  for (const Node* node : nodes_) choose_in_place(*node);
  for (const Node* node : nodes_) add_node(*node);
  for (Delivery& delivery : deliveries) {
    if (!fails && !delivery.destination) dense(delivery.value);
  }
  for (Delivery& delivery : deliveries) {
    if (!fails && delivery.destination) deliver(delivery);
  }
  for (size_t i = first_storage; i < context_.storages.size(); ++i) settle(context_.storages[i]);
  return std::move(plan_);
}

TaskId Planner::add_task(Task task) {
  plan_.tasks.push_back(std::move(task));
  return static_cast<TaskId>(plan_.tasks.size() - 1);
}

void Planner::wait(TaskId task, TaskId prerequisite) {
  if (prerequisite == kNone) return;
  ++plan_.tasks[task].waits_for;
  plan_.tasks[prerequisite].followers.push_back(task);
}

Planner::Facts* Planner::facts_of(const Value& x) {
  const auto found = facts_.find(x.node());
  return found == facts_.end() ? nullptr : &found->second;
}

void Planner::wait_for_extents(TaskId task, const ir::Shape& shape) {
  for (const ir::Extent& extent : shape) {
    if (!extent.is_constant()) wait(task, dense(extent.symbol()));
  }
}

void Planner::wait_for_checks(TaskId task, const Node* node) {
  if (facts_.contains(node)) wait(task, facts_[node].verified);
}

TaskId Planner::use_inline(const Value& x) {
  if (plan_.inlined.contains(x.node())) ++plan_.inlined[x.node()].users;
  return facts_of(x) ? facts_of(x)->available : kNone;
}

TaskId Planner::add_write(Write write, TaskId after) {
  const TaskId task = add_task({.write = write});
  wait(task, after);
  wait(task,
       write.source.dtype() == DType::Object ? dense(write.source) : use_inline(write.source));
  wait_for_extents(task, write.source.shape());
  wait_for_extents(task, write.target->type.shape);
  for (const ir::Range& range : write.region) wait_for_extents(task, {range.start});
  for (const Value& index : write.indices) {
    wait(task, use_inline(index));
    if (unrolling_.loop_axes(index.shape()) != unrolling_.loop_axes(write.source.shape())) {
      wait(task, in_memory(index));
    }
  }
  return task;
}

void Planner::find_users(const std::vector<Delivery>& deliveries) {
  for (const Node* node : nodes_) {
    const size_t position = facts_.size();
    facts_[node].position = position;
    for_each_need(*node, [&](const Node* needed) {
      if (facts_.contains(needed)) facts_[needed].users.push_back(node);
    });
  }
  for (const Delivery& delivery : deliveries) {
    if (Facts* facts = facts_of(delivery.value)) facts->users.push_back(nullptr);
  }
}

bool Planner::is_inlined(const Node& node) const {
  switch (node.op) {
    case Op::Reduce: return is_aligned(node, node.inputs[0], unrolling_);
    case Op::Concat:
      return std::ranges::count(unrolling_.loop_axes(node.type.shape), node.ints()[0]) == 0;
    case Op::Reshape: return !is_true_reshape(node);
    case Op::Gather:
    case Op::Check: return true;
    default:
      return is_elementwise(node.op) || is_view(node.op) || role_of(node.op) == ir::Role::Leaf;
  }
}

void Planner::choose_in_place(const Node& node) {
  if (node.op != Op::Update && node.op != Op::Scatter) return;
  const Value& base = node.inputs[0];
  const Facts* owner = facts_of(base);
  const bool is_carry = base.op() == Op::LoopVariable && context_.places.contains(base.node());
  if (base.op() == Op::Result && !facts_of(base.input(0))) return;
  if (!owner || !(is_carry || (!is_inlined(*base.node()) && base.op() != Op::Reshape))) return;
  std::vector<const Node*> readers = owner->users;
  readers.erase(std::ranges::find(readers, &node));
  if (!std::ranges::all_of(readers, [&](const Node* reader) {
        return reader && (reader->op == Op::Slice || reader->op == Op::Gather) &&
               facts_[reader].position < facts_[&node].position;
      })) {
    return;
  }
  facts_[&node].overwrites_base = true;
  for (const Node* reader : readers) facts_[reader].is_detached = true;
}

void Planner::add_node(const Node& node) {
  Facts& facts = facts_[&node];
  facts.available = add_task();
  facts.verified = add_task();
  for_each_need(node, [&](const Node* needed) { wait_for_checks(facts.verified, needed); });
  wait_for_extents(facts.available, node.type.shape);
  if (const auto known = context_.places.find(&node); known != context_.places.end()) {
    facts.storage = known->second.storage;
    facts.stored = facts.available;
  } else if (is_tuple(node.op)) {
    context_.tuples[&node] = {};
    add_statement(node);
    for (const Node* pick : context_.picks[&node]) storage_of_result(*pick);
    facts.stored = facts.available;
  } else if (is_inlined(node)) {
    add_inlined(node);
  } else if (!is_absorbed(node)) {
    add_stored(node);
  }
}

bool Planner::is_read_from_memory(const Node& node, size_t input) {
  const Value& operand = node.inputs[input];
  const Facts& facts = *facts_of(operand);
  if (facts.depth >= kMaxDepth || facts.weight >= kMaxWeight) return true;
  if (node.op == Op::Check) return false;
  if (input > 0 && node.op == Op::Slice) return true;
  if (input == 0 && node.op == Op::Gather) return true;
  const auto is_symbolic = [](const Value& start) { return start.op() != Op::Constant; };
  if (node.op == Op::Slice &&
      std::any_of(node.inputs.begin() + 1, node.inputs.end(), is_symbolic)) {
    return true;
  }
  if (is_aligned(node, operand, unrolling_)) return false;
  // These visit each element at most once, so only a second user would compute it again.
  const bool visits_once = node.op == Op::Slice || node.op == Op::Transpose;
  return !visits_once || (facts.cost > kCheap && (facts.users.size() > 1 || is_view(operand.op())));
}

void Planner::add_inlined(const Node& node) {
  Facts& facts = facts_[&node];
  Inlined inlined{facts.position};
  const int64_t copies =
      node.op == Op::Reduce ? *static_size(ir::Shape{node.inputs[0].shape()[node.ints()[0]]}) : 1;
  facts.cost = cost_of(node);
  facts.weight = facts.cost;
  for (size_t i = 0; i < (node.op == Op::Check ? 1 : node.inputs.size()); ++i) {
    const Value& operand = node.inputs[i];
    const Facts* theirs = facts_of(operand);
    if (!theirs) continue;
    wait(facts.available, theirs->available);
    if (!plan_.inlined.contains(operand.node())) continue;
    if (is_read_from_memory(node, i)) {
      if (theirs->depth >= kMaxDepth && operand.dtype() != DType::Object) {
        force(operand.node());
      }
      wait(facts.available, in_memory(operand));
      // What lies in memory may be at the far end of a chain of views.
      if (!theirs->storage) facts.depth = std::max(facts.depth, theirs->depth + 1);
      continue;
    }
    use_inline(operand);
    inlined.operands.push_back(operand.node());
    facts.cost = std::min(facts.cost + theirs->cost * static_cast<int>(copies), 1 << 20);
    facts.depth = std::max(facts.depth, theirs->depth + 1);
    facts.weight += theirs->weight / static_cast<double>(theirs->users.size());
  }
  if (node.op == Op::Reduce && node.inputs[0].op() == Op::Mul && facts_of(node.inputs[0]) &&
      facts_of(node.inputs[0])->users.size() == 1 && !inlined.operands.empty()) {
    context_.fused_products.insert(node.inputs[0].node());
  }
  inlined.is_costly = facts.cost > kCheap && !is_view(node.op) && node.op != Op::Check;
  plan_.inlined[&node] = std::move(inlined);
  if (node.op == Op::Check) add_statement(node);
  if (facts.is_detached) force(&node);
}

bool Planner::is_absorbed(const Node& node) {
  const auto is_joined = [&](const Node* x) {
    return x && x->op == Op::Concat && static_size(x->type.shape) && !is_inlined(*x) &&
           facts_.contains(x) && !context_.places.contains(x);
  };
  return is_joined(&node) && facts_[&node].users.size() == 1 && is_joined(facts_[&node].users[0]);
}

std::vector<TaskId> Planner::add_pieces(const Node& concatenation) {
  std::vector<TaskId> writes;
  std::vector<std::pair<const Node*, ir::Region>> pending{
      {&concatenation, whole(concatenation.type.shape)}};
  while (!pending.empty()) {
    auto [node, region] = std::move(pending.back());
    pending.pop_back();
    const int64_t axis = node->ints()[0];
    for (const Value& piece : node->inputs) {
      region[axis].count = piece.shape()[axis];
      if (is_absorbed(*piece.node())) {
        pending.emplace_back(piece.node(), region);
      } else {
        writes.push_back(add_write(
            {.source = piece, .target = facts_[&concatenation].storage, .region = region}));
      }
      if (&piece != &node->inputs.back())
        region[axis].start = sum_of(region[axis].start, region[axis].count);
    }
  }
  return writes;
}

void Planner::add_stored(const Node& node) {
  Facts& facts = facts_[&node];
  const Value& first = node.inputs[0];
  facts.stored = add_task({.stores = &node});
  wait(facts.available, facts.stored);
  wait_for_extents(facts.stored, node.type.shape);
  if (node.op == Op::Reshape) {
    wait(facts.stored, dense(first));
    plan_.tasks[facts.stored].place = plan_.dense[first.node()];
    return;
  }
  if (node.op == Op::Result || node.op == Op::ResultExtent) {
    facts.storage = storage_of_result(node);
    if (facts_of(first)) wait(facts.stored, facts_of(first)->available);
  } else {
    facts.storage =
        facts.overwrites_base ? facts_of(first)->storage : context_.new_storage(node.type);
    for (const TaskId write : add_writes(node)) wait(facts.stored, write);
  }
  plan_.tasks[facts.stored].place = {facts.storage};
}

std::vector<TaskId> Planner::add_writes(const Node& node) {
  Facts& facts = facts_[&node];
  const Value& first = node.inputs[0];
  const Combine combine = node.attributes.combine;
  if (node.op == Op::Reduce) {
    facts.storage->must_start_buffer = true;
    return {add_write(
        {.source = first, .target = facts.storage, .combine = combine, .reduced = node.ints()})};
  }
  if (node.op == Op::Concat) return add_pieces(node);
  TaskId base = kNone;
  if (facts.overwrites_base) {
    base = add_task();
    wait(base, facts_of(first)->stored);
    for (const Node* reader : facts_of(first)->users) {
      if (reader != &node) wait(base, facts_[reader].stored);
    }
  } else {
    base = add_write({first, facts.storage});
  }
  Write write{node.inputs[1], facts.storage, combine};
  if (node.op == Op::Update) {
    write.region = region_of(node);
    return {add_write(write, base)};
  }
  write.indices.assign(node.inputs.begin() + 2, node.inputs.end());
  if (combine != Combine::Add) return {add_write(write, base)};
  // Scatters that add into one target commute, so they may share a kernel.
  const bool joins = facts.overwrites_base && facts_of(first)->opened != kNone &&
                     facts_of(first)->users.size() == 1;
  facts.opened = joins ? facts_of(first)->opened : base;
  return {base, add_write(write, facts.opened)};
}

Plan plan_scope(Context& context, const ir::Scope& scope, const Unrolling& unrolling,
                std::vector<Delivery>& deliveries) {
  return Planner(context, scope, unrolling).plan(deliveries);
}

}  // namespace tenfold::loops

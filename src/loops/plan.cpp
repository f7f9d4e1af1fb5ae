#include "loops/plan.h"

#include <algorithm>

#include "loops/alignment.h"

namespace tenfold::loops {
namespace {

using ir::Combine;
using ir::Node;
using ir::Op;
using ir::Value;

/// Up to this cost, a value is computed again rather than stored.
constexpr int kCheap = 5;
/// An expression is cut at this depth, which bounds recursion, and at this weight in instructions.
constexpr int kMaxDepth = 96;
constexpr double kMaxWeight = 1500;

struct Facts {
  /// Each node has three events: its elements can be read, whether from memory or inline; it is in
  /// memory; and every check behind it has run.
  TaskId available = kNone, stored = kNone, verified = kNone;
  /// For a scatter that adds: the target is ready to be added to.
  TaskId opened = kNone;
  Storage* storage = nullptr;
  /// Null stands for a delivery.
  std::vector<const Node*> users;
  size_t position = 0;
  bool overwrites_base = false;
  /// Its operand will be overwritten, so it must have a copy of its own.
  bool is_detached = false;
  int cost = 0, depth = 0;
  double weight = 0;
};

class Planner {
 public:
  Planner(Context& context, const ir::Scope& scope, const Unrolling& unrolling)
      : context_(context), scope_(scope), unrolling_(unrolling), nodes_(scope.nodes) {}

  Plan plan(std::vector<Delivery>& deliveries) {
    // What follows a certain failure never runs, and its shapes need not even make sense.
    const auto failure =
        std::ranges::find_if(nodes_, [](auto n) { return n->certain_failure == n; });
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

 private:
  // ---- Tasks

  TaskId add_task(Task task = {}) {
    plan_.tasks.push_back(std::move(task));
    return static_cast<TaskId>(plan_.tasks.size() - 1);
  }

  void wait(TaskId task, TaskId prerequisite) {
    if (prerequisite == kNone) return;
    ++plan_.tasks[task].waits_for;
    plan_.tasks[prerequisite].followers.push_back(task);
  }

  /// A node of an enclosing scope has no facts here, and nothing to wait for.
  Facts* facts_of(const Value& x) {
    const auto found = facts_.find(x.node());
    return found == facts_.end() ? nullptr : &found->second;
  }

  void wait_for_extents(TaskId task, const ir::Shape& shape) {
    for (const ir::Extent& extent : shape) {
      if (!extent.is_constant()) wait(task, dense(extent.symbol()));
    }
  }

  void wait_for_checks(TaskId task, const Node* node) {
    if (facts_.contains(node)) wait(task, facts_[node].verified);
  }

  /// Counts a use of `x` inline, and returns the event after which that is possible.
  TaskId use_inline(const Value& x) {
    if (plan_.inlined.contains(x.node())) ++plan_.inlined[x.node()].users;
    return facts_of(x) ? facts_of(x)->available : kNone;
  }

  TaskId add_write(Write write, TaskId after = kNone) {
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

  // ---- Getting values into memory

  /// Gives an inlined node a write of its own.
  void force(const Node* node) {
    Facts& facts = facts_[node];
    if (facts.storage) return;
    facts.storage = context_.new_storage(node->type);
    facts.stored = add_task({.stores = node, .place = {facts.storage}});
    wait(facts.stored, add_write({Value(node), facts.storage}));
    plan_.inlined[node].is_written = true;
  }

  /// The event after which any element of `x` is at most a load.
  TaskId in_memory(Value x) {
    for (; facts_of(x) && !facts_of(x)->is_detached; x = x.input(0)) {
      if (facts_of(x)->stored != kNone) return facts_of(x)->stored;
      if (role_of(x.op()) == ir::Role::Leaf) return kNone;
      if (!is_view(x.op()) && x.op() != Op::Check) break;
    }
    if (!facts_of(x)) return kNone;
    force(x.node());
    return facts_of(x)->stored;
  }

  /// The memory that holds `x` as a row-major run without a copy, if any can.
  std::optional<Place> alias(Value x, TaskId ready) {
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

  /// The event after which `plan_.dense` holds `x`.
  TaskId dense(const Value& x) {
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

  /// Computes the value straight into its destination where it can, and otherwise copies it.
  void deliver(Delivery& delivery) {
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
    if (facts && role_of(x.op()) != ir::Role::Leaf && !is_view(x.op()) && x.op() != Op::Check) {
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

  void settle(Storage& storage) {
    if (storage.buffer != kNone) return;
    const auto size = static_size(storage.type.shape);
    storage.buffer = context_.program.add_temporary(storage.type.dtype, size);
    storage.is_unallocated = !size;
    if (!storage.must_be_row_major) storage.order = unrolling_.memory_order(storage.type.shape);
  }

  // ---- Nodes

  template <class Visit>
  void for_each_need(const Node& node, const Visit& visit) {
    for (size_t i = 0; i < eager_input_count(node); ++i) visit(node.inputs[i].node());
    for (const ir::Extent& extent : node.type.shape) {
      if (!extent.is_constant()) visit(extent.symbol().node());
    }
    if (!scope_.inner.contains(&node)) return;
    for (const auto& inner : scope_.inner.at(&node)) std::ranges::for_each(inner->captures, visit);
  }

  void find_users(const std::vector<Delivery>& deliveries) {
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

  bool is_inlined(const Node& node) const {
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

  /// An update may overwrite a base that is ours, once the parts that others read are copied.
  void choose_in_place(const Node& node) {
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

  void add_node(const Node& node) {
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
    } else {
      add_stored(node);
    }
  }

  bool is_read_from_memory(const Node& node, size_t input) {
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
    return !visits_once ||
           (facts.cost > kCheap && (facts.users.size() > 1 || is_view(operand.op())));
  }

  void add_inlined(const Node& node) {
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

  void add_stored(const Node& node) {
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

  std::vector<TaskId> add_writes(const Node& node) {
    Facts& facts = facts_[&node];
    const Value& first = node.inputs[0];
    const Combine combine = node.attributes.combine;
    if (node.op == Op::Reduce) {
      facts.storage->must_start_buffer = true;
      return {add_write(
          {.source = first, .target = facts.storage, .combine = combine, .reduced = node.ints()})};
    }
    if (node.op == Op::Concat) {
      std::vector<TaskId> writes;
      ir::Extent start = 0;
      for (const Value& piece : node.inputs) {
        ir::Region region = whole(piece.shape());
        ir::Range& range = region[node.ints()[0]];
        range.start = std::exchange(start, start + range.count);
        writes.push_back(add_write({.source = piece, .target = facts.storage, .region = region}));
      }
      return writes;
    }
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

  // ---- Statements

  Storage* new_result_storage(const ir::Type& type) {
    Storage* storage = context_.new_storage(type);
    storage->must_be_row_major = storage->must_start_buffer = true;
    return storage;
  }

  Storage* storage_of_result(const Node& node) {
    TupleStorage& tuple = context_.tuples.at(node.inputs[0].node());
    const auto position = static_cast<size_t>(node.ints()[0]);
    if (tuple.results.size() <= position) tuple.results.resize(position + 1);
    Storage*& storage = node.op == Op::Result ? tuple.results[position]
                                              : tuple.extents[{node.ints()[0], node.ints()[1]}];
    if (!storage) storage = new_result_storage(node.type);
    return storage;
  }

  void add_statement(const Node& node) {
    const Facts& facts = facts_[&node];
    const TaskId task = add_task({.statement = &node});
    for_each_need(node, [&](const Node* needed) { wait_for_checks(task, needed); });
    wait(facts.verified, task);
    if (node.op != Op::Check || check_kind(node) == ir::CheckKind::Guard)
      wait(facts.available, task);

    if (node.op == Op::Check || node.op == Op::Call) {
      for (size_t i = node.op == Op::Check ? 1 : 0; i < node.inputs.size(); ++i) {
        wait(task, dense(node.inputs[i]));
      }
      return;
    }
    const auto wait_for_memory = [&](const Value& x) {
      if (facts_of(x)) wait(task, facts_of(x)->available);
      wait(task, in_memory(x));
    };
    for (const auto& inner : scope_.inner.at(&node)) {
      for (const Node* captured : inner->captures) wait_for_memory(Value(captured));
    }
    wait(task, dense(node.inputs[0]));
    std::vector<Storage*>& results = context_.tuples[&node].results;
    if (node.op == Op::Branch) return;

    const ir::Loop loop = ir::Loop::of(node);
    for (const ir::Loop::Sequence& sequence : loop.sequences) wait_for_memory(sequence.source);
    for (const ir::Loop::Carry& carry : loop.carries) {
      results.push_back(new_result_storage(carry.initial.type()));
      wait(task, add_write({carry.initial, results.back()}));
    }
    for (const Value& row : loop.stacked) {
      ir::Type type = row.type();
      type.shape.insert(type.shape.begin(), ir::Extent(loop.count));
      wait_for_extents(task, type.shape);
      results.push_back(new_result_storage(type));
      // Its size only bounds the steps, so it is allocated untouched when the loop starts.
      if (!is_constant(loop.stop, 0)) {
        results.back()->buffer = context_.program.add_temporary(type.dtype, std::nullopt);
        results.back()->is_unallocated = true;
      }
    }
    results.push_back(context_.new_temporary({DType::Int64}));
  }

  Context& context_;
  const ir::Scope& scope_;
  const Unrolling& unrolling_;
  std::span<const Node* const> nodes_;
  Plan plan_;
  ir::NodeMap<Facts> facts_;
  ir::NodeMap<TaskId> dense_events_;
};

}  // namespace

Plan plan_scope(Context& context, const ir::Scope& scope, const Unrolling& unrolling,
                std::vector<Delivery>& deliveries) {
  return Planner(context, scope, unrolling).plan(deliveries);
}

}  // namespace tenfold::loops

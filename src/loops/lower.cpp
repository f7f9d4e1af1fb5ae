#include "loops/lower.h"

#include <algorithm>
#include <limits>
#include <set>

#include "loops/expand.h"
#include "loops/kernel_builder.h"
#include "loops/plan.h"
#include "support/text.h"

namespace tenfold::loops {
namespace {

using ir::Node;
using ir::Op;
using ir::Value;

/// A kernel takes no more writes once it has this many expressions, or this many writes. A code
/// generator's time grows as the square of the stores in one block.
constexpr size_t kMaxKernelSize = 2500, kMaxWrites = 96;

/// Emits one scope. Whatever can run at once does, and of the writes, those of the smallest domain
/// go first. So a long loop waits until as much as possible can join it.
class Scheduler {
 public:
  Scheduler(Context& context, const ir::Scope& scope, bool repeats, Block& block)
      : context_(context),
        scope_(scope),
        repeats_(repeats),
        unrolling_(scope, repeats),
        block_(block) {}

  void emit(std::vector<Delivery>& deliveries) {
    plan_ = plan_scope(context_, scope_, unrolling_, deliveries);
    for (TaskId task = 0; task < std::ssize(plan_.tasks); ++task) {
      if (plan_.tasks[task].waits_for == 0) immediate_.push_back(task);
    }
    size_t done = 0;
    while (!immediate_.empty() || !groups_.empty()) {
      if (immediate_.empty()) {
        done += emit_smallest_group();
        continue;
      }
      const TaskId task = immediate_.front();
      immediate_.pop_front();
      if (plan_.tasks[task].write) {
        join_group(task);
        continue;
      }
      if (const Node* statement = plan_.tasks[task].statement) emit_statement(*statement);
      finish(task);
      ++done;
    }
    expect(done == plan_.tasks.size(), "no cycle in a plan");
  }

  /// Where the scope left a delivery that had no destination.
  Cell cell_of(const Value& x) const {
    const auto found = plan_.dense.find(x.node());
    return found == plan_.dense.end() ? Cell{} : found->second.cell();
  }

  /// A kernel of its own for one write, whose source is in memory or constant.
  void emit_alone(const Write& write) {
    if (write.source.dtype() == DType::Object) {
      const auto place = context_.places.find(write.source.node());
      const Cell from =
          place == context_.places.end() ? cell_of(write.source) : place->second.cell();
      block_.push_back({CopyObject{from.buffer, write.target->buffer}});
      return;
    }
    context_.retained.push_back(write.source);
    KernelBuilder builder(context_, unrolling_, counts_of(unrolling_.domain(write.source.shape())));
    builder.add(write);
    push(builder.finish());
  }

  void forget_places() {
    for (const Node* node : scope_.nodes) context_.places.erase(node);
  }

 private:
  struct Group {
    ir::Shape domain;
    std::deque<TaskId> tasks;
  };

  void finish(TaskId id) {
    const Task& task = plan_.tasks[id];
    if (task.stores) context_.places[task.stores] = task.place;
    for (const TaskId follower : task.followers) {
      if (--plan_.tasks[follower].waits_for == 0) immediate_.push_back(follower);
    }
  }

  Count count_of(const ir::Extent& extent) const {
    if (extent.is_constant()) return {extent.constant()};
    return {1, plan_.dense.at(extent.symbol().node()).cell()};
  }

  Counts counts_of(const ir::Shape& shape) const {
    Counts counts;
    for (const ir::Extent& extent : shape) counts.push_back(count_of(extent));
    return counts;
  }

  void allocate(Storage& storage, bool zeroed = false) {
    if (!std::exchange(storage.is_unallocated, false)) return;
    block_.push_back({Allocate{storage.buffer, counts_of(storage.type.shape), zeroed}});
  }

  void push(Kernel kernel) {
    if (std::ranges::count(kernel.extents, 0, &Count::factor) == 0)
      block_.push_back({std::move(kernel)});
  }

  // ---- Kernels

  void join_group(TaskId task) {
    const Value& source = plan_.tasks[task].write->source;
    ir::Shape domain = unrolling_.domain(source.shape());
    auto group = std::ranges::find(groups_, domain, &Group::domain);
    if (group == groups_.end()) group = groups_.insert(group, {std::move(domain)});
    group->tasks.push_back(task);
  }

  size_t emit_smallest_group() {
    const auto group = std::ranges::min_element(groups_, {}, [](const Group& candidate) {
      return static_size(candidate.domain).value_or(std::numeric_limits<int64_t>::max());
    });
    KernelBuilder builder(context_, unrolling_, counts_of(group->domain));
    std::vector<TaskId> taken;
    std::vector<Write> writes;
    while (!group->tasks.empty() && builder.size() < kMaxKernelSize && writes.size() < kMaxWrites) {
      taken.push_back(group->tasks.front());
      group->tasks.pop_front();
      const Write& write = *plan_.tasks[taken.back()].write;
      if (write.source.dtype() == DType::Object) {
        emit_alone(write);
        continue;
      }
      writes.push_back(write);
      builder.add(write);
    }
    std::vector<std::pair<const Node*, Storage*>> kept;
    for (const Node* node : worth_keeping(writes, group->domain)) {
      Storage* storage = context_.new_temporary(node->type);
      storage->order = unrolling_.memory_order(node->type.shape);
      kept.emplace_back(node, storage);
      builder.add(writes.emplace_back(Write{Value(node), storage}));
    }
    if (group->tasks.empty()) groups_.erase(group);

    Kernel kernel = builder.finish();
    for (const Write& write : writes) {
      allocate(*write.target);
      const auto adds_to_memory = [&](const Sink& sink) {
        return sink.address.buffer == write.target->buffer && sink.combine != ir::Combine::Set &&
               !sink.fresh;
      };
      if (!write.reduced.empty() && std::ranges::any_of(kernel.sinks, adds_to_memory)) {
        const ir::Type& type = write.target->type;
        const Value identity = constant(ir::Scalar::identity(write.combine, type.dtype));
        emit_alone({full(type.shape, identity), write.target});
      }
    }
    if (!kernel.sinks.empty()) push(std::move(kernel));
    for (const auto& [node, storage] : kept) context_.places[node] = {storage};
    for (const TaskId task : taken) finish(task);
    return taken.size();
  }

  /// The costly values that these writes compute on the way, and that later kernels need too.
  std::vector<const Node*> worth_keeping(const std::vector<Write>& writes,
                                         const ir::Shape& domain) {
    // From the latest node to the earliest, so that each is judged after its users.
    std::set<std::pair<size_t, const Node*>, std::greater<>> cone;
    std::unordered_set<const Node*> written;
    const auto reach = [&](const Node* node, bool is_last_use) {
      const auto found = plan_.inlined.find(node);
      if (found == plan_.inlined.end() || context_.places.contains(node)) return;
      found->second.users -= is_last_use;
      cone.emplace(found->second.position, node);
    };
    for (const Write& write : writes) {
      reach(write.source.node(), true);
      for (const Value& index : write.indices) reach(index.node(), true);
    }
    std::vector<const Node*> kept;
    while (!cone.empty()) {
      const Node* node = cone.extract(cone.begin()).value().second;
      Inlined& inlined = plan_.inlined[node];
      const bool is_here = unrolling_.domain(node->type.shape) == domain;
      const bool keep = inlined.users > 0 && inlined.is_costly && is_here && !inlined.is_written;
      if (keep) kept.push_back(node);
      const bool retires = keep || inlined.users <= 0 || (inlined.is_written && is_here);
      for (const Node* operand : inlined.operands) reach(operand, retires);
      if (retires) inlined.operands.clear();
    }
    return kept;
  }

  // ---- Statements

  void emit_statement(const Node& node) {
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

  void emit_call(const Node& node) {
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
      call.results.push_back(
          {storage ? storage->buffer : context_.program.add_temporary(dtype, size),
           std::vector<BufferId>(rank, kNone)});
    }
    for (const auto& [where, storage] : tuple.extents) {
      call.results[where.first].extents[where.second] = storage->buffer;
    }
    block_.push_back({std::move(call)});
  }

  void emit_branch(const Node& node) {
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

  void emit_loop(const Node& node) {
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
    std::vector<Delivery> deliveries;
    for (const ir::Loop::Carry& carry : graph.carries) {
      Storage* state = results[deliveries.size()];
      context_.places[carry.variable.node()] = {state};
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

  Context& context_;
  const ir::Scope& scope_;
  bool repeats_;
  Unrolling unrolling_;
  Block& block_;
  Plan plan_;
  std::deque<TaskId> immediate_;
  std::vector<Group> groups_;
};

Storage* external_storage(Context& context, const ir::Type& type, Buffer::Kind kind,
                          size_t position) {
  Storage* storage = context.new_temporary(type);
  context.program.buffers[storage->buffer].kind = kind;
  context.program.buffers[storage->buffer].position = position;
  return storage;
}

}  // namespace

Program lower(const ir::Graph& graph, const Target& target) {
  Context context{{.target = target}};
  Program& program = context.program;
  for (size_t i = 0; i < graph.parameters.size(); ++i) {
    const Value& parameter = graph.parameters[i];
    Storage* storage = external_storage(context, parameter.type(), Buffer::Kind::Input, i);
    storage->is_unallocated = false;
    context.places[parameter.node()] = {storage};
  }
  for (size_t i = 0; i < graph.parameters.size(); ++i) {
    const Value& parameter = graph.parameters[i];
    for (size_t axis = 0; axis < parameter.shape().size(); ++axis) {
      const Node* symbol = parameter.shape()[axis].symbol().node();
      if (!symbol || context.places.contains(symbol)) continue;
      context.places[symbol] = {context.new_temporary(symbol->type)};
      program.symbols.push_back({context.places[symbol].storage->buffer, i, axis});
    }
  }
  const ir::Values results = expand_for_loops(graph.results, target);
  for (const Node* node : topological_order(results)) {
    if (node->op == Op::Result || node->op == Op::ResultExtent) {
      context.picks[node->inputs[0].node()].push_back(node);
    }
  }
  std::vector<Delivery> deliveries;
  for (const Value& result : results) {
    Storage* storage =
        external_storage(context, result.type(), Buffer::Kind::Output, deliveries.size());
    deliveries.push_back({result, storage});
    if (storage->is_unallocated) continue;
    Allocate& output = program.fixed_outputs.emplace_back(Allocate{storage->buffer});
    for (const ir::Extent& extent : result.shape()) output.shape.push_back({extent.constant()});
  }
  Scheduler(context, *place_in_scopes(results), false, program.body).emit(deliveries);
  return std::move(program);
}

}  // namespace tenfold::loops

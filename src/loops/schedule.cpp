#include "loops/schedule.h"

#include <algorithm>
#include <limits>
#include <set>

#include "loops/kernel_builder.h"
#include "support/text.h"

namespace tenfold::loops {

using ir::Node;
using ir::Value;

namespace {

/// A kernel takes no more writes once it has this many expressions, or this many writes. A code
/// generator's time grows as the square of the stores in one block.
constexpr size_t kMaxKernelSize = 2500, kMaxWrites = 96;

}  // namespace

void Scheduler::emit(std::vector<Delivery>& deliveries) {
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

Cell Scheduler::cell_of(const Value& x) const {
  const auto found = plan_.dense.find(x.node());
  return found == plan_.dense.end() ? Cell{} : found->second.cell();
}

void Scheduler::emit_alone(const Write& write) {
  if (write.source.dtype() == DType::Object) {
    const auto place = context_.places.find(write.source.node());
    const Cell from = place == context_.places.end() ? cell_of(write.source) : place->second.cell();
    block_.push_back({CopyObject{from.buffer, write.target->buffer}});
    return;
  }
  context_.retained.push_back(write.source);
  KernelBuilder builder(context_, unrolling_, counts_of(unrolling_.domain(write.source.shape())));
  builder.add(write);
  push(builder.finish());
}

void Scheduler::forget_places() {
  for (const Node* node : scope_.nodes) context_.places.erase(node);
}

void Scheduler::finish(TaskId id) {
  const Task& task = plan_.tasks[id];
  if (task.stores) context_.places[task.stores] = task.place;
  for (const TaskId follower : task.followers) {
    if (--plan_.tasks[follower].waits_for == 0) immediate_.push_back(follower);
  }
}

Count Scheduler::count_of(const ir::Extent& extent) const {
  if (extent.is_constant()) return {extent.constant()};
  return {1, plan_.dense.at(extent.symbol().node()).cell()};
}

Counts Scheduler::counts_of(const ir::Shape& shape) const {
  Counts counts;
  for (const ir::Extent& extent : shape) counts.push_back(count_of(extent));
  return counts;
}

void Scheduler::allocate(Storage& storage, bool zeroed) {
  if (!std::exchange(storage.is_unallocated, false)) return;
  block_.push_back({Allocate{storage.buffer, counts_of(storage.type.shape), zeroed}});
}

void Scheduler::push(Kernel kernel) {
  if (std::ranges::count(kernel.extents, 0, &Count::factor) == 0)
    block_.push_back({std::move(kernel)});
}

void Scheduler::join_group(TaskId task) {
  const Value& source = plan_.tasks[task].write->source;
  ir::Shape domain = unrolling_.domain(source.shape());
  auto group = std::ranges::find(groups_, domain, &Group::domain);
  if (group == groups_.end()) group = groups_.insert(group, {std::move(domain)});
  group->tasks.push_back(task);
}

size_t Scheduler::emit_smallest_group() {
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

std::vector<const Node*> Scheduler::worth_keeping(const std::vector<Write>& writes,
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

}  // namespace tenfold::loops

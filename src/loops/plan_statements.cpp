// What a check, a call, a loop or a branch waits for, and where its results go.
#include "loops/planner.h"

namespace tenfold::loops {

using ir::Node;
using ir::Op;
using ir::Value;

Storage* Planner::new_result_storage(const ir::Type& type) {
  Storage* storage = context_.new_storage(type);
  storage->must_be_row_major = storage->must_start_buffer = true;
  return storage;
}

Storage* Planner::storage_of_result(const Node& node) {
  TupleStorage& tuple = context_.tuples.at(node.inputs[0].node());
  const auto position = static_cast<size_t>(node.ints()[0]);
  if (tuple.results.size() <= position) tuple.results.resize(position + 1);
  Storage*& storage = node.op == Op::Result ? tuple.results[position]
                                            : tuple.extents[{node.ints()[0], node.ints()[1]}];
  if (!storage) storage = new_result_storage(node.type);
  return storage;
}

void Planner::add_statement(const Node& node) {
  const Facts& facts = facts_[&node];
  const TaskId task = add_task({.statement = &node});
  for_each_need(node, [&](const Node* needed) { wait_for_checks(task, needed); });
  wait(facts.verified, task);
  if (node.op != Op::Check || check_kind(node) == ir::CheckKind::Guard) wait(facts.available, task);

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

}  // namespace tenfold::loops

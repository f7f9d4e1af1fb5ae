#include "loops/lower.h"

#include "loops/expand.h"
#include "loops/schedule.h"

namespace tenfold::loops {

using ir::Node;
using ir::Op;
using ir::Value;

namespace {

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

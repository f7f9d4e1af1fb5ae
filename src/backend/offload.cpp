#include "backend/offload.h"

#include "graph/primitives.h"
#include "graph/print.h"
#include "graph/traverse.h"
#include "host/routines.h"

namespace tenfold::backend {

using namespace ir;

std::string Offloaded::describe() const { return name_; }

void Offloaded::run(std::span<const ArrayView> inputs, Results& results) const {
  code_->run(inputs, results);
}

Offloader::Offloader(Options options) : options_(std::move(options)) {
  options_.backend = Backend::Cpu;
}

Value Offloader::operator()(const Value& x) {
  if (role_of(x.op()) != Role::Library) return compiled(x);
  Value called = host::as_call(*x.node());
  const Value& tuple = is_tuple(x.op()) ? called : called.input(0);
  Attributes attributes = tuple->attributes;
  attributes.payload = std::make_shared<Offloaded>(
      std::string(name_of(x.op())), std::static_pointer_cast<const Routine>(attributes.payload));
  const Value native = make(Op::Call, tuple.type(), tuple->inputs, std::move(attributes));
  return is_tuple(x.op()) ? native : result(native, 0, x.type());
}

Value Offloader::compiled(const Value& x) {
  Graph graph;
  Values arguments;
  ValueMap extents, operands;
  const auto pass = [&](const Value& argument, Type type) {
    arguments.push_back(argument);
    return graph.parameters.emplace_back(parameter(std::move(type)));
  };
  Values inputs;
  for (const Value& input : x->inputs) {
    if (input.rank() == 0 && input.op() == Op::Constant) operands.emplace(input, input);
    if (!operands.contains(input)) {
      Type type = input.type();
      for (Extent& extent : type.shape) {
        if (extent.is_constant()) continue;
        extent = Extent(extents.emplace(extent.symbol(), symbolic_extent().symbol()).first->second);
      }
      operands[input] = pass(input, std::move(type));
    }
    inputs.push_back(operands[input]);
  }
  Type type = x.type();
  for (Extent& extent : type.shape) {
    if (extent.is_constant()) continue;
    Value& inner = extents[extent.symbol()];
    if (!inner) inner = pass(extent.symbol(), {DType::Int64});
    extent = Extent(inner);
  }
  graph.results = {make(x.op(), std::move(type), std::move(inputs), x->attributes)};

  // The text does not tell payloads apart.
  const bool is_told_by_text = role_of(x.op()) == Role::Function;
  Executable unshared;
  Executable& kernel = is_told_by_text ? kernels_[to_string(graph)] : unshared;
  if (!kernel) {
    kernel = std::make_shared<Offloaded>(std::string(name_of(x.op())),
                                         backend::compile(graph, options_));
  }
  return call(kernel, std::move(arguments), {CallResult::of(x.type())})[0];
}

}  // namespace tenfold::backend

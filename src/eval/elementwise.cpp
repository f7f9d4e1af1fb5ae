#include <algorithm>
#include <array>

#include "eval/evaluate.h"
#include "graph/elementwise.h"
#include "graph/primitives.h"
#include "graph/traverse.h"
#include "math/definitions.h"
#include "support/interrupt.h"

namespace tenfold::eval {
namespace {

using namespace ir;

/// A function's intermediate values are kept for this many elements at a time.
constexpr int64_t kChunk = 4096;

Array apply_basic(Op op, DType dtype, std::span<const Array> operands, int64_t count) {
  std::vector<Column> columns;
  for (const Array& operand : operands) {
    columns.push_back({operand.raw(), operand.dtype(), operand.size() == 1});
  }
  Array result(dtype, {count});
  apply_each(op, dtype, columns, result.raw(), count);
  return result;
}

char* address_of(const Array& array, int64_t i) {
  return static_cast<char*>(array.raw()) + (array.size() == 1 ? 0 : i * size_of(array.dtype()));
}

Scalar element(const Array& array, int64_t i) {
  return Scalar::load(array.dtype(), address_of(array, i));
}

std::vector<Array> run_scalar_graph(const Graph& graph, std::span<const Array> arguments,
                                    int64_t count) {
  NodeMap<Array> values;
  for (size_t i = 0; i < arguments.size(); ++i) values[graph.parameters[i].node()] = arguments[i];
  for (const Node* node : topological_order(graph.results)) {
    if (node->op == Op::Parameter) continue;
    std::vector<Array> operands;
    for (const Value& input : node->inputs) operands.push_back(values.at(input.node()));
    values[node] = node->op == Op::Constant ? constant_data(*node)
                                            : evaluate_elementwise(*node, operands, count);
  }
  std::vector<Array> results;
  for (const Value& result : graph.results) results.push_back(values.at(result.node()));
  return results;
}

Array apply_function(const Node& node, std::span<const Array> operands, int64_t count) {
  const Graph& definition = math::definition(node.op, operands[0].dtype());
  Array result(node.type.dtype, {count});
  for (int64_t start = 0; start < count; start += kChunk) {
    const int64_t length = std::min(kChunk, count - start);
    std::vector<Array> chunks;
    for (const Array& operand : operands) {
      chunks.emplace_back(operand.dtype(), std::vector{std::min(length, operand.size())},
                          address_of(operand, start), nullptr);
    }
    const Array part = run_scalar_graph(definition, chunks, length)[0];
    const Column column{part.raw(), part.dtype(), part.size() == 1};
    apply_each(Op::Bitcast, part.dtype(), {&column, 1}, address_of(result, start), length);
  }
  return result;
}

Array apply_iterate(const Node& node, std::span<const Array> operands, int64_t count) {
  const auto& step = node.payload<IterationStep>();
  Array active = operands[0];
  std::vector<Array> arguments(operands.begin() + 1, operands.end());
  while (std::ranges::any_of(std::span(active.data<bool>(), active.size()), std::identity())) {
    poll_interrupt();
    const std::vector<Array> next = run_scalar_graph(step.graph, arguments, count);
    for (size_t i = 0; i < step.state_count(); ++i) {
      arguments[i] = apply_basic(Op::Select, next[i].dtype(),
                                 std::array{active, next[i], arguments[i]}, count);
    }
    active = apply_basic(Op::And, DType::Bool, std::array{active, next.back()}, count);
  }
  return apply_basic(Op::Bitcast, node.type.dtype, {&arguments[node.ints()[0]], 1}, count);
}

Scalar apply_to_element(const Node& node, std::span<const Array> operands, int64_t i) {
  if (node.op == Op::Lookup) {
    const auto& table = node.ints();
    return {node.type.dtype,
            table[static_cast<size_t>(element(operands[0], i).bits) % table.size()]};
  }
  std::array<double, 8> arguments{};
  for (size_t k = 0; k < operands.size(); ++k) arguments[k] = element(operands[k], i).to_double();
  return Scalar::of(DType::Float64, node.payload<ForeignFunction>().call(arguments.data()));
}

}  // namespace

Array evaluate_elementwise(const Node& node, std::span<const Array> operands, int64_t count) {
  if (is_plain_basic(node.op)) return apply_basic(node.op, node.type.dtype, operands, count);
  if (role_of(node.op) == Role::Function) return apply_function(node, operands, count);
  if (node.op == Op::Iterate) return apply_iterate(node, operands, count);
  Array result(node.type.dtype, {count});
  for (int64_t i = 0; i < count; ++i) {
    apply_to_element(node, operands, i).store(address_of(result, i));
  }
  return result;
}

}  // namespace tenfold::eval

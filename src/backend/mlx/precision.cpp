#include "backend/mlx/precision.h"

#include <algorithm>

#include "backend/backend.h"
#include "eval/evaluate.h"
#include "graph/elementwise.h"
#include "graph/primitives.h"
#include "graph/traverse.h"
#include "support/text.h"

namespace tenfold::backend::mlx {
namespace {

using namespace ir;

/// The float32 value that `x` widens, perhaps through views, or null.
Value unwidened(const Value& x) {
  if (x.op() == Op::Cast && x.input(0).dtype() == DType::Float32) return x.input(0);
  const bool is_view_of_cast = is_view(x.op()) && x.input(0).op() == Op::Cast;
  if (!is_view_of_cast || x.input(0).input(0).dtype() != DType::Float32) return {};
  Values inputs = x->inputs;
  inputs[0] = x.input(0).input(0);
  return make(x.op(), {DType::Float32, x.shape()}, std::move(inputs), x->attributes);
}

/// PyTensor totals float32 in float64 and rounds the total back. A device that sums pairwise needs
/// no such help, and the user asked for no float64.
Value drop_wide_accumulator(const Value& x, const Node&) {
  if (x.op() != Op::Cast || x.dtype() != DType::Float32) return {};
  const Value& shaped = x.input(0);
  const Value& total = shaped.op() == Op::Reshape ? shaped.input(0) : shaped;
  if (total.op() != Op::Reduce || total.dtype() != DType::Float64) return {};
  const Value terms = unwidened(total.input(0));
  return terms ? reshape(reduce(terms, total->attributes.combine, total->ints()), x.shape())
               : Value();
}

/// Whether a node's meaning is tied to the types of its operands and its result.
bool keeps_types(const Node& node) {
  const auto is_foreign_tuple = [](Op op) {
    return is_tuple(op) && op != Op::Loop && op != Op::Branch;
  };
  switch (node.op) {
    case Op::Parameter:
    case Op::Bitcast:
    case Op::Lookup:
    case Op::Iterate:
    case Op::Foreign:
    case Op::Inverse:
    case Op::Solve: return true;
    case Op::Result: return is_foreign_tuple(node.inputs[0].op());
    default: return is_foreign_tuple(node.op);
  }
}

Value narrowed_constant(const Node& node) {
  return constant(eval::evaluate({{}, {cast(Value(&node), DType::Float32)}})[0]);
}

Values narrowed(const Values& results) {
  NodeMap<Value> mapped;
  for (const Node* node : topological_order(results)) {
    const bool keeps = keeps_types(*node);
    Type type = node->type;
    for (Extent& extent : type.shape) {
      if (!extent.is_constant()) extent = Extent(mapped.at(extent.symbol().node()));
    }
    Values inputs;
    for (const Value& input : node->inputs) {
      const Value& narrow = mapped.at(input.node());
      inputs.push_back(keeps && narrow.dtype() != input.dtype() ? cast(narrow, input.dtype())
                                                                : narrow);
    }
    const bool narrows = type.dtype == DType::Float64;
    if (narrows && !keeps) type.dtype = DType::Float32;
    Value& value = mapped[node];
    if (node->op == Op::Constant) {
      value = narrows ? narrowed_constant(*node) : Value(node);
    } else {
      value = make(node->op, std::move(type), std::move(inputs), node->attributes);
      if (narrows) value = cast(value, DType::Float32);
    }
  }
  Values widened;
  for (const Value& result : results) {
    const Value& narrow = mapped.at(result.node());
    widened.push_back(narrow.dtype() == result.dtype() ? narrow : cast(narrow, result.dtype()));
  }
  return widened;
}

}  // namespace

Graph fit_precision(const Graph& graph, const Abilities& abilities, const Options& options) {
  if (abilities.has_float64) return graph;
  Graph fitted{graph.parameters, rewrite(graph.results, drop_wide_accumulator)};
  const auto is_refused = [](const Node* node) { return node->type.dtype == DType::Float64; };
  if (std::ranges::none_of(topological_order(fitted.results), is_refused)) return fitted;

  constexpr const char* kRemedy =
      "To use the GPU, build the graph in float32 (floatX=\"float32\"), or pass "
      "auto_cast_unsupported=True to narrow it";
  const std::optional<bool> narrows = options.mlx.auto_cast_unsupported;
  if (!narrows) {
    warn(options, text("MLX's GPU has no float64, so that work runs on the CPU. {}.", kRemedy));
  } else if (*narrows) {
    warn(options, "MLX's GPU has no float64, so that work is narrowed to float32.");
    fitted.results = narrowed(fitted.results);
  } else {
    fail(ErrorKind::Type, "MLX's GPU has no float64, and auto_cast_unsupported is false. {}",
         kRemedy);
  }
  return fitted;
}

}  // namespace tenfold::backend::mlx

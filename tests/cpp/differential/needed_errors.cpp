// The graph runs on past a failed check, which spoils the elements of its value. A mask beside
// each array follows them to the results.
#include "differential/needed_errors.h"

#include <algorithm>
#include <cstring>

#include "eval/evaluate.h"
#include "graph/control.h"
#include "graph/primitives.h"
#include "graph/traverse.h"

namespace tenfold::testing {
namespace {

using namespace ir;
using Extents = std::vector<int64_t>;

Array filled(DType dtype, const Extents& shape, int byte) {
  Array array(dtype, shape);
  std::memset(array.raw(), byte, array.bytes());
  return array;
}

struct Traced {
  static Traced sound(const Array& x) { return {x, filled(DType::Bool, x.shape(), 0)}; }
  static Traced spoiled(DType dtype, const Extents& shape) {
    return {filled(dtype, shape, 0), filled(DType::Bool, shape, 1)};
  }

  bool is_spoiled() const {
    return !has_shape || std::ranges::count(std::span(mask.data<bool>(), mask.size()), true) > 0;
  }

  Array data, mask;
  /// False if an extent is spoiled, and then there are no arrays.
  bool has_shape = true;
  /// A guard has failed, so an operation that used this value could read out of bounds.
  bool is_unsafe = false;
};
using Tuple = std::vector<Traced>;

const Traced kShapeless{.has_shape = false};

Traced integer(int64_t value) {
  return Traced::sound(constant_data(*int64_constant(value).node()));
}

/// The value of a scalar that is made from constants alone.
std::optional<Scalar> constant_scalar(const Value& x) {
  const auto is_plain = [](const Node* node) {
    return node->op != Op::Parameter && node->op != Op::LoopVariable && node->op != Op::Check;
  };
  if (x.rank() > 0 || is_complex(x.dtype()) ||
      !std::ranges::all_of(topological_order({&x, 1}), is_plain))
    return {};
  return Scalar::load(x.dtype(), eval::evaluate({{}, {x}})[0].raw());
}

/// Where the operands that are positions begin.
size_t first_position(const Node& node) {
  if (node.op == Op::Slice || node.op == Op::Gather) return 1;
  return node.op == Op::Update || node.op == Op::Scatter ? 2 : node.inputs.size();
}

/// The mask of an operation's result, which has sound positions.
Array spread(const Node& node, const Tuple& inputs, const Extents& shape) {
  const auto on_masks = [&](Op op, Combine combine, const std::vector<Array>& masks) {
    const Node twin{op, {DType::Bool}, {}, {node.ints(), combine}};
    return eval::evaluate_primitive(twin, masks, shape);
  };
  const auto either = [&](const Array& a, const Array& b) { return on_masks(Op::Or, {}, {a, b}); };
  std::vector<Array> masks;
  for (const Traced& input : inputs) {
    masks.push_back(masks.size() < first_position(node) ? input.mask : input.data);
  }
  if (node.op == Op::Select) {
    return either(masks[0], on_masks(Op::Select, {}, {inputs[0].data, masks[1], masks[2]}));
  }
  Array mask = filled(DType::Bool, shape, 0);
  if (is_elementwise(node.op)) {
    for (const Array& operand : masks) mask = either(mask, operand);
    return mask;
  }
  // A product of whole numbers with constant zeros is zero, whatever the other factor is.
  const auto is_zero = [](const Value& x) { return is_constant(x, 0); };
  if (node.op == Op::MatMul && !is_float(node.type.dtype) &&
      std::ranges::any_of(node.inputs, is_zero)) {
    return mask;
  }
  if (role_of(node.op) == Role::Library) {
    return filled(DType::Bool, shape, std::ranges::any_of(inputs, &Traced::is_spoiled));
  }
  if (node.op == Op::ArgMax) {
    // The position among one element is 0, whatever that element is.
    return masks[0].shape() == shape ? mask : on_masks(Op::Reduce, Combine::Or, masks);
  }
  if (node.op == Op::Iota) return mask;
  return on_masks(node.op, node.attributes.combine == Combine::Set ? Combine::Set : Combine::Or,
                  masks);
}

/// It recurses, so it is for small graphs.
class Tracer {
 public:
  Tracer(const Graph& graph, std::span<const Array> arguments) {
    for (size_t i = 0; i < arguments.size(); ++i) {
      const Value& parameter = graph.parameters[i];
      known_[parameter.node()] = {Traced::sound(arguments[i])};
      for (int axis = 0; axis < parameter.rank(); ++axis) {
        if (const Value& symbol = parameter.extent(axis).symbol()) {
          known_[symbol.node()] = {integer(arguments[i].shape()[axis])};
        }
      }
    }
  }

  Traced operator()(const Value& x) { return tuple(x)[0]; }

 private:
  /// Empty if the loop's count or an input of the call is spoiled.
  Tuple tuple(const Value& x) {
    if (const auto found = known_.find(x.node()); found != known_.end()) return found->second;
    Tuple results = x.op() == Op::Loop     ? run_loop(Loop::of(*x.node()))
                    : x.op() == Op::Branch ? run_branch(*x.node())
                    : x.op() == Op::Call   ? run_call(*x.node())
                                           : Tuple{compute(*x.node())};
    return known_[x.node()] = std::move(results);
  }

  Tuple all(std::span<const Value> values) {
    Tuple traced;
    for (const Value& x : values) traced.push_back((*this)(x));
    return traced;
  }

  std::optional<Extents> extents_of(const Shape& shape) {
    Extents extents;
    for (const Extent& extent : shape) {
      const Traced length = extent.is_constant() ? integer(extent.constant())  //
                                                 : (*this)(extent.symbol());
      if (length.is_spoiled()) return std::nullopt;
      extents.push_back(length.data.item<int64_t>());
    }
    return extents;
  }

  Traced compute(const Node& node) {
    if (node.op == Op::Constant) return Traced::sound(constant_data(node));
    const std::optional<Extents> shape = extents_of(node.type.shape);
    if (!shape) return kShapeless;
    const auto spoiled = [&] { return Traced::spoiled(node.type.dtype, *shape); };
    if (node.op == Op::Result || node.op == Op::ResultExtent) {
      const Tuple results = tuple(node.inputs[0]);
      const Traced& picked = results.empty() ? kShapeless : results[node.ints()[0]];
      if (!picked.has_shape) return spoiled();
      return node.op == Op::Result ? picked : integer(picked.data.shape()[node.ints()[1]]);
    }
    if (node.op == Op::Check) {
      const Traced x = (*this)(node.inputs[0]), holds = (*this)(node.inputs[1]);
      if (!holds.is_spoiled() && holds.data.item<bool>()) return x;
      Traced failed = spoiled();
      failed.is_unsafe = x.is_unsafe || check_kind(node) == CheckKind::Guard;
      return failed;
    }
    const Tuple inputs = all(node.inputs);
    std::vector<Array> arrays;
    for (const Traced& input : inputs) {
      const bool is_position = arrays.size() >= first_position(node);
      if (!input.has_shape || input.is_unsafe || (is_position && input.is_spoiled())) {
        return spoiled();
      }
      arrays.push_back(input.data);
    }
    return {eval::evaluate_primitive(node, arrays, *shape), spread(node, inputs, *shape)};
  }

  Tuple run_branch(const Node& node) {
    const Traced condition = (*this)(node.inputs[0]);
    if (!condition.is_spoiled()) return all(branch_side(node, condition.data.item<bool>() ? 0 : 1));
    // A result that is the same constant on both sides does not need the condition.
    Tuple results;
    for (size_t i = 0; i < branch_side(node, 0).size(); ++i) {
      const Value &first = branch_side(node, 0)[i], &second = branch_side(node, 1)[i];
      const auto value = constant_scalar(first);
      results.push_back(value && value == constant_scalar(second) ? (*this)(first) : kShapeless);
    }
    return results;
  }

  Tuple run_call(const Node& node) {
    const Tuple inputs = all(node.inputs);
    if (std::ranges::any_of(inputs, &Traced::is_spoiled)) return {};
    std::vector<ArrayView> views;
    for (const Traced& input : inputs) views.push_back(input.data.view());
    ArrayResults arrays;
    node.payload<Routine>().run(views, arrays);
    Tuple results;
    for (const Array& array : arrays.arrays) results.push_back(Traced::sound(array));
    return results;
  }

  Tuple run_loop(const Loop& loop) {
    const Traced count = (*this)(loop.count);
    if (count.is_spoiled()) return {};
    const auto steps = count.data.item<int64_t>();
    Tuple results;
    for (const Loop::Carry& carry : loop.carries) results.push_back((*this)(carry.initial));
    for (const Value& row : loop.stacked) {
      std::optional<Extents> shape = extents_of(row.shape());
      if (shape) shape->insert(shape->begin(), steps);
      results.push_back(shape ? Traced::sound(filled(row.dtype(), *shape, 0)) : kShapeless);
    }
    // Loops made from one another share variables, and one may run inside the other.
    const NodeMap<Tuple> outer = known_;
    int64_t step = 0;
    Traced stop = Traced::sound(filled(DType::Bool, {}, 0));
    while (step < steps && !stop.is_spoiled() && !stop.data.item<bool>()) {
      stop = run_step(loop, step++, results);
    }
    known_ = outer;
    results.push_back(integer(step));
    // Whether to stop after the last step makes no difference.
    return stop.is_spoiled() && step < steps ? Tuple() : results;
  }

  /// Advances the carries and the stacks in `results`, and returns whether to stop.
  Traced run_step(const Loop& loop, int64_t step, Tuple& results) {
    std::erase_if(known_, [&](const auto& entry) { return entry.first->varies_in(loop.id); });
    known_[loop.index.node()] = {integer(step)};
    const size_t carries = loop.carries.size();
    for (size_t i = 0; i < carries; ++i) known_[loop.carries[i].variable.node()] = {results[i]};
    for (const auto& [variable, source] : loop.sequences) {
      Traced row = (*this)(source);
      if (row.has_shape) row = {row_of(row.data, step), row_of(row.mask, step)};
      known_[variable.node()] = {row};
    }
    for (size_t i = 0; i < carries; ++i) results[i] = (*this)(loop.carries[i].next);
    for (size_t i = 0; i < loop.stacked.size(); ++i) {
      const Traced& stack = results[carries + i];
      if (!stack.has_shape) continue;
      const Traced row = (*this)(loop.stacked[i]);
      row.data.view().copy_to(row_of(stack.data, step).raw());
      row.mask.view().copy_to(row_of(stack.mask, step).raw());
    }
    return (*this)(loop.stop);
  }

  static Array row_of(const Array& x, int64_t row) {
    return {x.dtype(), Extents(x.shape().begin() + 1, x.shape().end()),
            static_cast<char*>(x.raw()) + row * (x.bytes() / x.shape()[0]),
            std::make_shared<Array>(x)};
  }

  NodeMap<Tuple> known_;
};

}  // namespace

std::optional<std::vector<Array>> results_past_failed_checks(const Graph& graph,
                                                             std::span<const Array> arguments) {
  Tracer trace(graph, arguments);
  std::vector<Array> results;
  for (const Value& x : graph.results) {
    const Traced result = trace(x);
    if (result.is_spoiled()) return std::nullopt;
    results.push_back(result.data);
  }
  return results;
}

}  // namespace tenfold::testing

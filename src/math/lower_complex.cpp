#include "math/lower_complex.h"

#include <algorithm>

#include "graph/library.h"
#include "graph/traverse.h"
#include "math/complex.h"
#include "support/text.h"

namespace tenfold::math {
namespace {

using namespace ir;

bool holds_complex(const Value& x) { return is_complex(x.dtype()); }

std::vector<bool> which_are_complex(const Values& values) {
  std::vector<bool> flags;
  for (const Value& value : values) flags.push_back(holds_complex(value));
  return flags;
}

/// From the dtype and the rank of each result, as the ints of a `Call` hold them.
std::vector<bool> which_are_complex(const std::vector<int64_t>& layout) {
  std::vector<bool> flags;
  for (size_t i = 0; i < layout.size(); i += 2) {
    flags.push_back(is_complex(static_cast<DType>(layout[i])));
  }
  return flags;
}

bool has_complex(const Graph& graph);

bool involves_complex(const Node& node) {
  if (is_complex(node.type.dtype) || std::ranges::any_of(node.inputs, holds_complex)) return true;
  if (node.op == Op::Iterate) return has_complex(node.payload<IterationStep>().graph);
  if (!is_tuple(node.op) || node.op == Op::Loop || node.op == Op::Branch) return false;
  const auto results = which_are_complex(node.op == Op::Call ? node.ints() : result_layout(node));
  return std::ranges::count(results, true) > 0;
}

bool has_complex(const Graph& graph) {
  const auto involves = [](const Node* node) { return involves_complex(*node); };
  return std::ranges::any_of(graph.parameters, holds_complex) ||
         std::ranges::any_of(topological_order(graph.results), involves);
}

// ---- First, what cannot be done to each part alone is restated in terms of what can.

Value product_over(Value x, const Axes& axes) {
  for (const int64_t each : axes) {
    const int axis = static_cast<int>(each);
    Shape row = x.shape();
    row[axis] = 1;
    const Value products = cumulate(concat({full(row, like(x, 1)), x}, axis), Combine::Mul, axis);
    x = slice(products, axis, {x.extent(axis), 1});
  }
  return x;
}

/// The imaginary parts of the elements whose real part is `best`, and `otherwise` for the rest.
Value tie_breakers(const Value& x, const Value& best, double otherwise) {
  const Value re = apply(Op::Real, x), im = apply(Op::Imag, x);
  return select(is_nan(re) | is_nan(im), kNan, select(eq(re, best), im, otherwise));
}

Value extreme_over(const Value& x, Combine combine, const Axes& axes) {
  const Value best = reduce(apply(Op::Real, x), combine, axes);
  const Value others = tie_breakers(x, best, combine == Combine::Max ? -kInfinity : kInfinity);
  return apply(Op::Complex, best, reduce(others, combine, axes));
}

Value restated(const Value& x) {
  const Combine combine = x->attributes.combine;
  if (x.op() == Op::ArgMax) {
    const Value best = reduce(apply(Op::Real, x.input(0)), Combine::Max, x->ints());
    return argmax(tie_breakers(x.input(0), best, -kInfinity), static_cast<int>(x->ints()[0]));
  }
  if (combine == Combine::Set || combine == Combine::Add) return {};
  if (x.op() == Op::Reduce) {
    return combine == Combine::Mul ? product_over(x.input(0), x->ints())
                                   : extreme_over(x.input(0), combine, x->ints());
  }
  if (x.op() != Op::Update) {
    fail(ErrorKind::Unsupported, "{} cannot combine complex numbers by {}", name_of(x.op()),
         name_of(combine));
  }
  const Region region = region_of(*x.node());
  const Value combined = apply(op_of(combine), slice(x.input(0), region), x.input(1));
  return update(x.input(0), region, combined, Combine::Set);
}

// ---- Then each value gets both forms. The one that nothing uses is never computed.

struct Forms {
  static Forms of_parts(const Complex& z) {
    if (!z.im) return {z, z.re};
    const int last = z.re.rank();
    return {z, concat({expand_dims(z.re, {last}), expand_dims(z.im, {last})}, last)};
  }

  static Forms of_packed(const Value& packed) {
    const int last = packed.rank() - 1;
    const auto part = [&](int i) { return squeeze(slice(packed, last, {i, 1}), {last}); };
    return {{part(0), part(1)}, packed, true};
  }

  Complex parts;
  /// For a value that is not complex, that value.
  Value packed;
  /// Whether the parts are views of the packed form, and not the reverse.
  bool is_stored = false;
};

class Lowering {
 public:
  void bind(const Value& original, Forms forms) { forms_[original.node()] = std::move(forms); }
  const Forms& operator[](const Value& original) const { return forms_.at(original.node()); }

  void lower(const Values& roots) {
    const auto is_bound = [&](const Node& node) { return forms_.contains(&node); };
    for (const Node* node : topological_order(roots, is_bound)) forms_[node] = forms_of(*node);
  }

 private:
  Forms forms_of(const Node& node) {
    Type type = node.type;
    for (Extent& extent : type.shape) {
      if (!extent.is_constant()) extent = Extent((*this)[extent.symbol()].packed);
    }
    if (!involves_complex(node)) return Forms::of_parts({on_packed(node, type)});
    if (is_elementwise(node.op)) {
      Complex z = node.op == Op::Iterate ? iterated(node) : on_elements(node);
      for (Value* part : {&z.re, &z.im}) {
        if (*part) *part = broadcast(*part, type.shape);
      }
      return Forms::of_parts(z);
    }
    if (node.op == Op::Constant) return of_constant(node);
    if (!is_complex(type.dtype)) return Forms::of_parts({on_packed(node, type)});
    const bool stays_packed = node.op == Op::Result || node.inputs.empty() ||
                              (node.op != Op::Broadcast && (*this)[node.inputs[0]].is_stored);
    if (stays_packed) return Forms::of_packed(on_packed(node, type));
    return Forms::of_parts({on_part(node, type, &Complex::re), on_part(node, type, &Complex::im)});
  }

  static Forms of_constant(const Node& node) {
    const Array data = packed_array(constant_data(node));
    if (data.size() != 2) return Forms::of_packed(constant(data));
    const auto part = [&](size_t i) {
      const char* address = static_cast<const char*>(data.raw()) + i * size_of(data.dtype());
      return full(node.type.shape, constant(Scalar::load(data.dtype(), address)));
    };
    return Forms::of_parts({part(0), part(1)});
  }

  Complex on_elements(const Node& node) const {
    std::vector<Complex> operands;
    for (const Value& input : node.inputs) operands.push_back((*this)[input].parts);
    return apply_complex(node.op, node.type.dtype, operands);
  }

  Value on_part(const Node& node, Type type, Value Complex::* part) const {
    Values inputs;
    for (const Value& input : node.inputs) {
      const Forms& forms = (*this)[input];
      inputs.push_back(holds_complex(input) ? forms.parts.*part : forms.packed);
    }
    type.dtype = real_type(type.dtype);
    return make(node.op, std::move(type), std::move(inputs), node.attributes);
  }

  Value on_packed(const Node& node, const Type& type) const {
    Values inputs;
    for (const Value& input : node.inputs) inputs.push_back((*this)[input].packed);
    Attributes attributes = node.attributes;
    if (node.op == Op::Call && involves_complex(node)) {
      const std::vector<bool> results = which_are_complex(node.ints());
      for (size_t i = 0; i < results.size(); ++i) {
        int64_t& dtype = attributes.ints[2 * i];
        dtype = static_cast<int64_t>(real_type(static_cast<DType>(dtype)));
        attributes.ints[2 * i + 1] += results[i];
      }
      attributes.payload = relabelled(std::static_pointer_cast<const Routine>(attributes.payload),
                                      {which_are_complex(node.inputs), results});
    } else if (is_complex(type.dtype) && node.op == Op::Transpose) {
      attributes.ints.push_back(std::ssize(type.shape));
    } else if (is_complex(type.dtype) && (node.op == Op::Slice || node.op == Op::Update)) {
      inputs.push_back(int64_constant(0));
      attributes.ints.push_back(1);
    }
    return make(node.op, packed_type(type), std::move(inputs), std::move(attributes));
  }

  /// The parts of each of these, in a row.
  Values flattened(std::span<const Value> originals) const {
    Values parts;
    for (const Value& original : originals) {
      const Complex& z = (*this)[original].parts;
      parts.push_back(z.re);
      if (z.im) parts.push_back(z.im);
    }
    return parts;
  }

  Complex iterated(const Node& node) {
    const auto& step = node.payload<IterationStep>();
    const auto lowered_step = [&](Values arguments, const Values& invariants) {
      arguments.insert(arguments.end(), invariants.begin(), invariants.end());
      Lowering inner;
      auto next = arguments.begin();
      for (const Value& parameter : step.graph.parameters) {
        const Value re = *next++;
        inner.bind(parameter, Forms::of_parts({re, holds_complex(parameter) ? *next++ : Value()}));
      }
      inner.lower(step.graph.results);
      return inner.flattened(step.graph.results);
    };
    const auto arguments = std::span(node.inputs).subspan(1);
    // The nodes of one iteration differ only in which state they pick.
    Values& state =
        iterations_[intern(node.op, {}, node.inputs, {.payload = node.attributes.payload})];
    if (state.empty()) {
      state =
          iterate((*this)[node.inputs[0]].packed, flattened(arguments.first(step.state_count())),
                  flattened(arguments.subspan(step.state_count())), lowered_step);
    }
    const size_t first = flattened(arguments.first(node.ints()[0])).size();
    return {state[first], is_complex(node.type.dtype) ? state[first + 1] : Value()};
  }

  NodeMap<Forms> forms_;
  std::unordered_map<Value, Values> iterations_;
};

}  // namespace

std::optional<RealGraph> lower_complex(const Graph& graph,
                                       const std::function<Value(const Node&)>& as_call) {
  if (!has_complex(graph)) return std::nullopt;
  const auto restate = [](const Value& x, const Node&) {
    return role_of(x.op()) == Role::Tensor && involves_complex(*x.node()) ? restated(x) : Value();
  };
  const auto to_call = [&](const Value& x, const Node&) {
    const bool changes = role_of(x.op()) == Role::Library && involves_complex(*x.node());
    return changes ? as_call(*x.node()) : Value();
  };
  const Values results = rewrite(rewrite(graph.results, restate), to_call);

  Lowering lowering;
  lowering.lower(graph.parameters);
  lowering.lower(results);
  RealGraph real{.positions = {which_are_complex(graph.parameters), which_are_complex(results)}};
  for (const Value& x : graph.parameters) real.graph.parameters.push_back(lowering[x].packed);
  for (const Value& x : results) real.graph.results.push_back(lowering[x].packed);
  return real;
}

}  // namespace tenfold::math

#include "tenfold/gradient.h"

#include <algorithm>
#include <unordered_set>

#include "api/expression.h"
#include "autodiff/algebra.h"
#include "autodiff/differentiate.h"
#include "autodiff/vectorize.h"
#include "graph/elementwise.h"
#include "graph/print.h"
#include "ops/broadcasting.h"
#include "ops/creation.h"
#include "rewrite/stabilize.h"
#include "support/text.h"

namespace tenfold {
namespace {

using api::value_of;
using api::values_of;
using ir::Op;
using ir::Value;
using ir::Values;

/// The condition of the check that `identity` makes. It holds, but does not fold as it is built.
Value identity_condition() { return ir::elementwise(Op::StopGradient, {ir::bool_constant(true)}); }

bool is_variable(const Value& x) { return x.op() == Op::Parameter || x.op() == Op::LoopVariable; }

/// Whether a user of the node may be built on the node's operands instead.
bool dissolves(const ir::Node& node) {
  return is_view(node.op) || node.op == Op::Concat || node.op == Op::Neg || node.op == Op::Not ||
         node.op == Op::Cast || node.op == Op::Complex;
}

/// Such a user hides that it used the value. So a value that dissolves can be singled out only if
/// nothing else uses its operands, and none is a constant, which could have been folded.
void require_distinct(const Values& outputs, const Value& x) {
  std::unordered_set<const ir::Node*> sources;
  bool is_hidden = false;
  for (Values pending{x}; !pending.empty();) {
    const Value value = std::move(pending.back());
    pending.pop_back();
    is_hidden |= value.op() == Op::Constant;
    if (!sources.insert(value.node()).second || !dissolves(*value.node())) continue;
    const auto operands = value.op() == Op::Slice ? 1 : std::ssize(value->inputs);
    pending.insert(pending.end(), value->inputs.begin(), value->inputs.begin() + operands);
  }
  if (sources.size() > 1) {
    const auto others =
        topological_order(outputs, [&](const ir::Node& node) { return &node == x.node(); });
    is_hidden |= std::ranges::any_of(others, [&](auto* node) { return sources.contains(node); });
  }
  if (is_hidden) {
    fail(ErrorKind::Value,
         "a {} cannot be told apart from its other uses; wrap it in identity() before using it",
         name_of(x.op()));
  }
}

/// Outputs as stable functions of variables. A value on the way has a variable added to it, which
/// also keeps the stabilising rewrites from looking through it.
class Perturbed {
 public:
  Perturbed(const Values& results, const Values& wrt) {
    ir::ValueMap shifts;
    for (const Value& x : wrt) {
      if (api::is_discrete(x.dtype())) {
        fail(ErrorKind::Type, "there is no derivative with respect to {}", to_string(x.type()));
      }
      if (is_variable(x)) {
        variables.push_back(x);
        continue;
      }
      require_distinct(results, x);
      variables.push_back(shifts.emplace(x, ir::parameter(x.type())).first->second);
      // Adding minus zero changes nothing, and so folds away.
      unshifted_[variables.back()] = ir::full(x.shape(), ir::constant(x.dtype(), -0.0));
    }
    outputs = ir::rewrite(results, [&](const Value& rebuilt, const ir::Node& original) {
      const auto shift = shifts.find(Value(&original));
      if (shift == shifts.end()) return Value();
      return rebuilt + autodiff::assume_shape(shift->second, rebuilt.shape());
    });
    outputs = rewriting::stabilize(api::without_identities(outputs));
  }

  /// Derivatives of the original graph, with the shapes of `like`.
  Values finish(Values derivatives, const Values& like) const {
    for (size_t i = 0; i < like.size(); ++i) {
      derivatives[i] = autodiff::or_zeros(derivatives[i], like[i].type());
    }
    if (!unshifted_.empty()) derivatives = substitute(derivatives, unshifted_);
    for (size_t i = 0; i < like.size(); ++i) {
      derivatives[i] = autodiff::assume_shape(derivatives[i], like[i].shape());
    }
    return derivatives;
  }

  Values outputs, variables;

 private:
  ir::ValueMap unshifted_;
};

/// Tangents or cotangents, with the types of the values that they belong to.
Values seeds_for(const Values& values, const Tensors& seeds, const char* name) {
  if (values.size() != seeds.size()) {
    fail(ErrorKind::Value, "{}: needs {} directions, but got {}", name, values.size(),
         seeds.size());
  }
  Values fitted;
  for (size_t i = 0; i < values.size(); ++i) {
    const Value seed = ir::cast(value_of(seeds[i]), values[i].dtype());
    fitted.push_back(ops::broadcast_to(seed, values[i].shape(), name));
    ir::throw_if_certain_to_fail(fitted.back());
  }
  return fitted;
}

Values pull_back(const Values& outputs, const Values& wrt, const Values& cotangents) {
  const Perturbed graph(outputs, wrt);
  return graph.finish(autodiff::pull_back(graph.outputs, graph.variables, cotangents), wrt);
}

Tensors joined(Tensors first, const Tensors& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

Values api::without_identities(const Values& values) {
  return substitute(values, {{identity_condition(), ir::bool_constant(true)}});
}

Tensor identity(const Tensor& x) {
  return api::wrap(ir::check(value_of(x), identity_condition(), ir::CheckKind::Assertion,
                             {ErrorKind::Internal, {"identity"}, std::make_shared<char>()}));
}

Tensor stop_gradient(const Tensor& x) {
  return api::wrap(ir::elementwise(Op::StopGradient, {value_of(x)}));
}

Tensor grad(const Tensor& cost, const Tensor& wrt) { return grad(cost, Tensors{wrt})[0]; }

Tensors grad(const Tensor& cost, const Tensors& wrt) {
  return api::build_all("grad", joined({cost}, wrt), [&] {
    if (cost.ndim() != 0 || is_complex(cost.dtype())) {
      fail(ErrorKind::Type, "grad: the cost must be a real scalar");
    }
    return pull_back({value_of(cost)}, values_of(wrt), {ir::constant(cost.dtype(), 1)});
  });
}

Tensors vjp(const Tensors& outputs, const Tensors& wrt, const Tensors& cotangents) {
  return api::build_all("vjp", joined(joined(outputs, wrt), cotangents), [&] {
    const Values results = values_of(outputs);
    return pull_back(results, values_of(wrt), seeds_for(results, cotangents, "vjp"));
  });
}

Tensors jvp(const Tensors& outputs, const Tensors& wrt, const Tensors& tangents) {
  return api::build_all("jvp", joined(joined(outputs, wrt), tangents), [&] {
    const Values results = values_of(outputs), inputs = values_of(wrt);
    const Perturbed graph(results, inputs);
    const Values seeds = seeds_for(inputs, tangents, "jvp");
    return graph.finish(autodiff::push_forward(graph.outputs, graph.variables, seeds), results);
  });
}

Tensor jacobian(const Tensor& output, const Tensor& wrt) {
  return api::build("jacobian", {output, wrt}, [&] {
    const Value &y = value_of(output), &x = value_of(wrt);
    const Value seed = ir::parameter(y.type());
    const ir::Extent count = ir::size_of(y.shape());
    ir::Shape rows = y.shape(), shape = y.shape();
    rows.insert(rows.begin(), count);
    shape.insert(shape.end(), x.shape().begin(), x.shape().end());
    const Value basis = ir::cast(ir::eq(ops::diagonal_numbers(count, count), 0), y.dtype());
    const Values batch =
        autodiff::vectorize(pull_back({y}, {x}, {seed}), {{seed, ir::reshape(basis, rows)}}, count);
    return ir::reshape(batch[0], shape);
  });
}

Tensor hessian(const Tensor& cost, const Tensor& wrt) { return jacobian(grad(cost, wrt), wrt); }

// Reverse mode twice, since only it keeps an untaken side's infinities out at the second order.
Tensor hessian_vector_product(const Tensor& cost, const Tensor& wrt, const Tensor& direction) {
  return vjp({grad(cost, wrt)}, {wrt}, {direction})[0];
}

Tensors vectorize(const Tensors& outputs, const std::vector<Replacement>& replacements) {
  Tensors operands;
  for (const auto& [original, batched] : replacements) {
    operands.insert(operands.end(), {original, batched});
  }
  return api::build_all("vectorize", operands, [&] {
    Values roots = values_of(outputs);
    ir::ValueMap lengths;
    std::vector<ir::Shape> batch_shapes;
    for (const auto& [original, batched] : replacements) {
      const Value &x = value_of(original), &batch = value_of(batched);
      const int added = batch.rank() - x.rank();
      if (added < 0 || batch.dtype() != x.dtype()) {
        fail(ErrorKind::Type, "vectorize: a batch needs its original's dtype and no fewer axes");
      }
      require_distinct(values_of(outputs), x);
      roots.push_back(x);
      batch_shapes.emplace_back(batch.shape().begin(), batch.shape().begin() + added);
      // An input's lengths go with it.
      for (int axis = 0; x.op() == Op::Parameter && axis < x.rank(); ++axis) {
        const Value& symbol = x.extent(axis).symbol();
        if (symbol) lengths[symbol] = batch.extent(added + axis).value();
      }
    }
    roots = substitute(roots, lengths);
    const auto first_original = roots.begin() + std::ssize(outputs);
    const ir::Graph core{{first_original, roots.end()}, {roots.begin(), first_original}};
    const ir::Shape common = ops::common_shape(batch_shapes);
    Values arguments;
    for (size_t i = 0; i < replacements.size(); ++i) {
      ir::Shape shape = batch_shapes[i];
      for (size_t back = 1; back <= shape.size(); ++back) {
        ir::Extent& extent = shape[shape.size() - back];
        if (extent != 1) extent = common[common.size() - back];
      }
      shape.insert(shape.end(), core.parameters[i].shape().begin(),
                   core.parameters[i].shape().end());
      arguments.push_back(ir::conform(value_of(replacements[i].batched), shape, "vectorize"));
    }
    return autodiff::vectorize(core, arguments);
  });
}

}  // namespace tenfold

#include "backend/mlx/legalise.h"

#include "backend/mlx/products.h"
#include "backend/offload.h"
#include "graph/elementwise.h"
#include "graph/primitives.h"
#include "graph/traverse.h"

namespace tenfold::backend::mlx {
namespace {

using namespace ir;

/// A float32 sum of more terms than this, added in turn, errs by more than a few last places.
constexpr int64_t kLongestPlainSum = 32;

bool is_arithmetic(Combine combine) { return combine == Combine::Add || combine == Combine::Mul; }

class Legaliser {
 public:
  Legaliser(const Abilities& abilities, const Options& options)
      : abilities_(abilities),
        fuses_(options.mlx.use_compile),
        elementwise_(abilities),
        offload_(options) {}

  Values run(const Values& results) {
    // `rewrite` may hand over a node that simplified to one already made legal. Doing so again is
    // harmless, as every rule keeps the meaning.
    return rewrite(results, [this](const Value& x, const Node&) { return legal(x); });
  }

 private:
  Value legal(const Value& x) {
    const Role role = role_of(x.op());
    if (role == Role::Leaf || role == Role::Control) return x;
    if (const auto found = done_.find(x); found != done_.end()) return found->second;
    // An elementwise node may have been rebuilt on a smaller shape, under views that restore it.
    if (x.op() == Op::Broadcast || x.op() == Op::Reshape) {
      const Value source = legal(x.input(0));
      if (source != x.input(0)) return make(x.op(), x.type(), {source});
    }
    Value result = in_mlx(x);
    result = result ? (is_tuple(x.op()) ? result : broadcast(result, x.shape())) : offload_(x);
    done_.emplace(result, result);
    return done_[x] = result;
  }

  /// Null if MLX cannot do it.
  Value in_mlx(const Value& x) {
    if (is_elementwise(x.op())) return elementwise_(x);
    const Combine combine = x->attributes.combine;
    const bool is_bool = x.dtype() == DType::Bool;
    switch (x.op()) {
      case Op::Update: return legal_update(x);
      case Op::Reduce: return legal_reduce(x);
      case Op::ArgMax: return legal_argmax(x);
      case Op::Scatter:
        // MLX's minimum and maximum drop a NaN that is already there.
        if (combine == Combine::Min || combine == Combine::Max) {
          return is_integer(x.dtype()) ? x : Value();
        }
        return combine == Combine::Set || (is_arithmetic(combine) && !is_bool) ? x : Value();
      case Op::Cumulate: return is_arithmetic(combine) && !is_bool ? x : Value();
      case Op::MatMul: return is_float(x.dtype()) ? arrange_product(x, fuses_) : Value();
      case Op::Correlate: return x.dtype() == DType::Float32 ? x : Value();
      case Op::Sort:
      case Op::ArgSort: return x;
      default: return role_of(x.op()) == Role::Library ? Value() : x;
    }
  }

  static Value legal_update(const Value& x) {
    const Combine combine = x->attributes.combine;
    if (combine == Combine::Set || (combine == Combine::Add && x.dtype() != DType::Bool)) return x;
    const Region region = region_of(*x.node());
    const Value combined = elementwise(op_of(combine), {slice(x.input(0), region), x.input(1)});
    return update(x.input(0), region, combined, Combine::Set);
  }

  Value legal_reduce(const Value& x) const {
    const Combine combine = x->attributes.combine;
    const Value& terms = x.input(0);
    if (combine == Combine::Xor) return {};
    if (combine == Combine::And || combine == Combine::Or) {
      return x.dtype() == DType::Bool ? x : Value();
    }
    if (combine != Combine::Add || x.dtype() != DType::Float32 || abilities_.sums_pairwise)
      return x;
    Shape summed;
    for (const int64_t axis : x->ints()) summed.push_back(terms.shape()[axis]);
    if (static_size(summed).value_or(kLongestPlainSum + 1) <= kLongestPlainSum) return x;
    return cast(reduce(cast(terms, DType::Float64), combine, x->ints()), x.dtype());
  }

  /// MLX's maximum is NaN where there is one, even where its argmax passes over it.
  Value legal_argmax(const Value& x) const {
    const Value& values = x.input(0);
    if (abilities_.argmax_finds_nan || !is_float(values.dtype())) return x;
    const Value is_greatest = eq(values, reduce(values, Combine::Max, x->ints())) | is_nan(values);
    return argmax(is_greatest, static_cast<int>(x->ints()[0]));
  }

  const Abilities& abilities_;
  bool fuses_;
  ElementwiseLegaliser elementwise_;
  Offloader offload_;
  ValueMap done_;
};

}  // namespace

Graph legalise(const Graph& graph, const Abilities& abilities, const Options& options) {
  return {graph.parameters, Legaliser(abilities, options).run(graph.results)};
}

}  // namespace tenfold::backend::mlx

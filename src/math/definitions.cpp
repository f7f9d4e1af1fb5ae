#include "math/definitions.h"

#include <map>
#include <mutex>

#include "math/arithmetic.h"
#include "math/rare/rare.h"
#include "support/text.h"

namespace tenfold::math {
namespace rare {
using Pointer = double (*)(const double*);
Pointer provisional(std::string_view name);
}  // namespace rare
namespace {

using namespace ir;

Values cast_all(Values values, DType dtype) {
  for (Value& value : values) value = cast(value, dtype);
  return values;
}

Value on_host(Op op, ForeignFunction::Pointer function, const Values& operands) {
  const Value wide =
      foreign(std::string(name_of(op)), function, cast_all(operands, DType::Float64));
  return cast(wide, operands[0].dtype());
}

Value define(Op op, const Values& v) {
  const Value& x = v[0];
  if (op == Op::StopGradient) return x;
  if (x.dtype() == DType::Float16) {
    return cast(elementwise(op, cast_all(v, DType::Float32)), x.dtype());
  }
  if (op == Op::Pow && is_integer(x.dtype())) return define_integer_pow(x, v[1]);
  switch (op) {
    case Op::FloorDiv: return define_floor_div(x, v[1]);
    case Op::Mod: return define_mod(x, v[1]);
    case Op::Sign: return define_sign(x);
    case Op::RoundAway: return define_round_away(x);
    case Op::Scale: return define_scale(x, v[1]);
    case Op::Exponent: return define_exponent(x);
    case Op::Mantissa: return define_mantissa(x);
    case Op::OwensT: return on_host(op, rare::owens_t, v);
    case Op::Polygamma: return on_host(op, rare::polygamma, v);
    case Op::GammaIncInv: return on_host(op, rare::gammaincinv, v);
    case Op::GammaIncCInv: return on_host(op, rare::gammainccinv, v);
    case Op::BetaIncInv: return on_host(op, rare::betaincinv, v);
    case Op::BesselJ: return on_host(op, rare::bessel_j, v);
    case Op::BesselIScaled: return on_host(op, rare::bessel_i_scaled, v);
    case Op::BesselKScaled: return on_host(op, rare::bessel_k_scaled, v);
    case Op::Hyp2F1: return on_host(op, rare::hyp2f1, v);
    default: return on_host(op, rare::provisional(name_of(op)), v);
  }
}

}  // namespace

const Graph& definition(Op op, DType dtype) {
  if (role_of(op) != Role::Function || is_complex(dtype) || op == Op::Complex) {
    fail(ErrorKind::Unsupported, "{} is not defined for {}", name_of(op), name_of(dtype));
  }
  // Never destroyed, so that threads still running at exit keep their graphs.
  static auto& cache = *new std::map<std::pair<Op, DType>, Graph>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (const auto found = cache.find({op, dtype}); found != cache.end()) return found->second;
  Graph graph;
  for (int i = 0; i < arity_of(op); ++i) graph.parameters.push_back(parameter({dtype}));
  graph.results = {define(op, graph.parameters)};
  return cache[{op, dtype}] = std::move(graph);
}

}  // namespace tenfold::math

#include "math/definitions.h"

#include <array>
#include <atomic>
#include <memory>

#include "math/arithmetic.h"
#include "math/elementary.h"
#include "math/rare/rare.h"
#include "math/special.h"
#include "support/text.h"

namespace tenfold::math {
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

DType working_dtype(Op op, DType dtype) {
  switch (op) {
    case Op::GammaInc:
    case Op::GammaIncC:
    case Op::BetaInc:
    case Op::BesselJ0:
    case Op::BesselJ1:
    case Op::OwensT:
    case Op::Polygamma: return DType::Float64;
    default: return dtype == DType::Float16 ? DType::Float32 : dtype;
  }
}

Value define(Op op, const Values& v, Fma fma) {
  const Value& x = v[0];
  if (op == Op::StopGradient) return x;
  if (const DType working = working_dtype(op, x.dtype()); working != x.dtype()) {
    return cast(elementwise(op, cast_all(v, working)), x.dtype());
  }
  switch (op) {
    case Op::FloorDiv: return define_floor_div(x, v[1], fma);
    case Op::Mod: return define_mod(x, v[1], fma);
    case Op::Sign: return define_sign(x);
    case Op::RoundAway: return define_round_away(x);
    case Op::Scale: return define_scale(x, v[1]);
    case Op::Exponent: return define_exponent(x);
    case Op::Mantissa: return define_mantissa(x);
    case Op::Pow: return is_integer(x.dtype()) ? define_integer_pow(x, v[1]) : define_pow(x, v[1]);
    case Op::Atan2: return define_atan2(x, v[1]);
    case Op::Exp: return define_exp(x);
    case Op::Exp2: return define_exp2(x);
    case Op::Expm1: return define_expm1(x);
    case Op::Log: return define_log(x);
    case Op::Log2: return define_log2(x);
    case Op::Log10: return define_log10(x);
    case Op::Log1p: return define_log1p(x);
    case Op::Sin: return define_sin(x);
    case Op::Cos: return define_cos(x);
    case Op::Tan: return define_tan(x);
    case Op::Asin: return define_asin(x);
    case Op::Acos: return define_acos(x);
    case Op::Atan: return define_atan(x);
    case Op::Sinh: return define_sinh(x);
    case Op::Cosh: return define_cosh(x);
    case Op::Tanh: return define_tanh(x);
    case Op::Asinh: return define_asinh(x);
    case Op::Acosh: return define_acosh(x);
    case Op::Atanh: return define_atanh(x);
    case Op::Sigmoid: return define_sigmoid(x);
    case Op::Softplus: return define_softplus(x);
    case Op::Log1mexp: return define_log1mexp(x);
    case Op::Erf: return define_erf(x);
    case Op::Erfc: return define_erfc(x);
    case Op::Erfcx: return define_erfcx(x);
    case Op::Erfinv: return define_erfinv(x);
    case Op::Erfcinv: return define_erfcinv(x);
    case Op::NdtriExp: return define_ndtri_exp(x);
    case Op::Gamma: return define_gamma(x);
    case Op::Lgamma: return define_lgamma(x, fma);
    case Op::Digamma: return define_digamma(x, fma);
    case Op::Trigamma: return define_trigamma(x);
    case Op::BesselI0: return define_i0(x);
    case Op::BesselI1: return define_i1(x);
    case Op::GammaInc: return define_gammainc(x, v[1]);
    case Op::GammaIncC: return define_gammaincc(x, v[1]);
    case Op::BetaInc: return define_betainc(x, v[1], v[2]);
    case Op::BesselJ0: return define_j0(x);
    case Op::BesselJ1: return define_j1(x);
    case Op::OwensT: return define_owens_t(x, v[1]);
    case Op::Polygamma: return define_polygamma(x, v[1]);
    case Op::GammaIncInv: return on_host(op, rare::gammaincinv, v);
    case Op::GammaIncCInv: return on_host(op, rare::gammainccinv, v);
    case Op::BetaIncInv: return on_host(op, rare::betaincinv, v);
    case Op::BesselJ: return on_host(op, rare::bessel_j, v);
    case Op::BesselIScaled: return on_host(op, rare::bessel_i_scaled, v);
    case Op::BesselKScaled: return on_host(op, rare::bessel_k_scaled, v);
    case Op::Hyp2F1: return on_host(op, rare::hyp2f1, v);
    default: fail(ErrorKind::Internal, "{} has no definition", name_of(op));
  }
}

}  // namespace

const Graph& definition(Op op, DType dtype, Fma fma) {
  if (role_of(op) != Role::Function || is_complex(dtype) || op == Op::Complex) {
    fail(ErrorKind::Unsupported, "{} is not defined for {}", name_of(op), name_of(dtype));
  }
  // Never destroyed, so that threads still running at exit keep their graphs. It has no lock,
  // which a forked child could find held.
  constexpr size_t kOps = 256, kDTypes = static_cast<size_t>(DType::Object) + 1;
  static std::array<std::array<std::array<std::atomic<const Graph*>, 2>, kDTypes>, kOps> cache{};
  auto& slot = cache[static_cast<size_t>(op)][static_cast<size_t>(dtype)][fma == Fma::RoundsTwice];
  const Graph* known = slot.load();
  if (known) return *known;
  auto graph = std::make_unique<Graph>();
  for (int i = 0; i < arity_of(op); ++i) graph->parameters.push_back(parameter({dtype}));
  graph->results = {define(op, graph->parameters, fma)};
  return slot.compare_exchange_strong(known, graph.get()) ? *graph.release() : *known;
}

}  // namespace tenfold::math

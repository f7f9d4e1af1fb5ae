// Operators and elementwise functions, with PyTensor's rules for the dtypes of their results.
#include "tenfold/scalar_math.h"

#include <cmath>

#include "api/expression.h"
#include "graph/elementwise.h"
#include "ops/broadcasting.h"
#include "ops/linalg.h"
#include "rewrite/stabilize.h"

namespace tenfold {
namespace {

using api::build;
using ir::Op;
using ir::Value;
using ir::Values;

Values promoted(const char* name, const Tensors& operands) {
  return ops::align(api::promote(operands), name);
}

Values as_floats(const char* name, const Tensors& operands) {
  Values values = promoted(name, operands);
  for (Value& value : values) value = api::as_float(value);
  return values;
}

Tensor on_any(const char* name, Op op, const Tensors& operands) {
  return build(name, operands, [&] { return ir::elementwise(op, promoted(name, operands)); });
}

Tensor on_floats(const char* name, Op op, const Tensors& operands) {
  return build(name, operands, [&] { return ir::elementwise(op, as_floats(name, operands)); });
}

Tensor compare(const char* name, Op op, const Tensor& a, const Tensor& b) {
  return build(name, {a, b}, [&] {
    const Values values = ops::align(api::narrow_numbers({a, b}), name);
    return ops::compare(op, values[0], values[1]);
  });
}

Tensor rounded(const char* name, Op op, const Tensor& x) {
  return api::is_discrete(x.dtype()) ? x : on_any(name, op, {x});
}

}  // namespace

Tensor operator-(const Tensor& x) { return on_any("neg", Op::Neg, {x}); }
Tensor operator+(const Tensor& a, const Tensor& b) { return on_any("add", Op::Add, {a, b}); }
Tensor operator-(const Tensor& a, const Tensor& b) { return on_any("sub", Op::Sub, {a, b}); }
Tensor operator*(const Tensor& a, const Tensor& b) { return on_any("mul", Op::Mul, {a, b}); }
Tensor operator/(const Tensor& a, const Tensor& b) {
  const bool are_discrete = api::is_discrete(a.dtype()) && api::is_discrete(b.dtype());
  return on_any("true_div", Op::Div, {are_discrete ? cast(a, float64) : a, b});
}
Tensor operator%(const Tensor& a, const Tensor& b) { return on_any("mod", Op::Mod, {a, b}); }
Tensor operator==(const Tensor& a, const Tensor& b) { return compare("eq", Op::Eq, a, b); }
Tensor operator!=(const Tensor& a, const Tensor& b) { return compare("neq", Op::Ne, a, b); }
Tensor operator<(const Tensor& a, const Tensor& b) { return compare("lt", Op::Lt, a, b); }
Tensor operator<=(const Tensor& a, const Tensor& b) { return compare("le", Op::Le, a, b); }
Tensor operator>(const Tensor& a, const Tensor& b) { return b < a; }
Tensor operator>=(const Tensor& a, const Tensor& b) { return b <= a; }
Tensor operator~(const Tensor& x) { return on_any("invert", Op::Not, {x}); }
Tensor operator&(const Tensor& a, const Tensor& b) { return on_any("and", Op::And, {a, b}); }
Tensor operator|(const Tensor& a, const Tensor& b) { return on_any("or", Op::Or, {a, b}); }
Tensor operator^(const Tensor& a, const Tensor& b) { return on_any("xor", Op::Xor, {a, b}); }
Tensor operator<<(const Tensor& a, const Tensor& b) { return on_any("shl", Op::Shl, {a, b}); }
Tensor operator>>(const Tensor& a, const Tensor& b) { return on_any("shr", Op::Shr, {a, b}); }

Tensor cast(const Tensor& x, DType dtype) {
  return build("cast", {x}, [&] {
    if (is_complex(x.dtype()) && !is_complex(dtype)) {
      throw Error(ErrorKind::Type, "cast: take real, imag or abs of a complex number");
    }
    return ir::cast(api::value_of(x), dtype);
  });
}

Tensor where(const Tensor& condition, const Tensor& if_true, const Tensor& if_false) {
  return build("where", {condition, if_true, if_false}, [&] {
    const Values sides = api::promote({if_true, if_false});
    const Value chooses = ir::cast(api::value_of(condition), boolean);
    return ir::elementwise(Op::Select, ops::align({chooses, sides[0], sides[1]}, "where"));
  });
}

Tensor maximum(const Tensor& a, const Tensor& b) { return on_any("maximum", Op::Max, {a, b}); }
Tensor minimum(const Tensor& a, const Tensor& b) { return on_any("minimum", Op::Min, {a, b}); }
Tensor clip(const Tensor& x, const Tensor& low, const Tensor& high) {
  return where(x < low, low, where(x > high, high, x));
}
Tensor isnan(const Tensor& x) { return x != x; }
Tensor isinf(const Tensor& x) { return abs(x) == INFINITY; }

Tensor abs(const Tensor& x) { return on_any("abs", Op::Abs, {x}); }
Tensor sign(const Tensor& x) { return on_any("sign", Op::Sign, {x}); }
Tensor square(const Tensor& x) { return x * x; }
Tensor pow(const Tensor& base, const Tensor& exponent) {
  return on_any("pow", Op::Pow, {base, exponent});
}
Tensor floor_div(const Tensor& a, const Tensor& b) {
  return on_any("floor_div", Op::FloorDiv, {a, b});
}
Tensor floor(const Tensor& x) { return rounded("floor", Op::Floor, x); }
Tensor ceil(const Tensor& x) { return rounded("ceil", Op::Ceil, x); }
Tensor trunc(const Tensor& x) { return rounded("trunc", Op::Trunc, x); }
Tensor round(const Tensor& x) { return rounded("round", Op::RoundEven, x); }

Tensor complex(const Tensor& real_part, const Tensor& imaginary_part) {
  return on_floats("complex", Op::Complex, {real_part, imaginary_part});
}
Tensor real(const Tensor& z) { return is_complex(z.dtype()) ? on_any("real", Op::Real, {z}) : z; }
Tensor imag(const Tensor& z) {
  if (is_complex(z.dtype())) return on_any("imag", Op::Imag, {z});
  return api::wrap(ir::zeros(api::value_of(z).type()));
}
Tensor conj(const Tensor& z) { return api::wrap(ops::conjugate(api::value_of(z))); }

Tensor sqrt(const Tensor& x) { return on_floats("sqrt", Op::Sqrt, {x}); }
Tensor exp(const Tensor& x) { return on_floats("exp", Op::Exp, {x}); }
Tensor exp2(const Tensor& x) { return on_floats("exp2", Op::Exp2, {x}); }
Tensor expm1(const Tensor& x) { return on_floats("expm1", Op::Expm1, {x}); }
Tensor log(const Tensor& x) { return on_floats("log", Op::Log, {x}); }
Tensor log2(const Tensor& x) { return on_floats("log2", Op::Log2, {x}); }
Tensor log10(const Tensor& x) { return on_floats("log10", Op::Log10, {x}); }
Tensor log1p(const Tensor& x) { return on_floats("log1p", Op::Log1p, {x}); }
Tensor sin(const Tensor& x) { return on_floats("sin", Op::Sin, {x}); }
Tensor cos(const Tensor& x) { return on_floats("cos", Op::Cos, {x}); }
Tensor tan(const Tensor& x) { return on_floats("tan", Op::Tan, {x}); }
Tensor arcsin(const Tensor& x) { return on_floats("arcsin", Op::Asin, {x}); }
Tensor arccos(const Tensor& x) { return on_floats("arccos", Op::Acos, {x}); }
Tensor arctan(const Tensor& x) { return on_floats("arctan", Op::Atan, {x}); }
Tensor sinh(const Tensor& x) { return on_floats("sinh", Op::Sinh, {x}); }
Tensor cosh(const Tensor& x) { return on_floats("cosh", Op::Cosh, {x}); }
Tensor tanh(const Tensor& x) { return on_floats("tanh", Op::Tanh, {x}); }
Tensor arcsinh(const Tensor& x) { return on_floats("arcsinh", Op::Asinh, {x}); }
Tensor arccosh(const Tensor& x) { return on_floats("arccosh", Op::Acosh, {x}); }
Tensor arctanh(const Tensor& x) { return on_floats("arctanh", Op::Atanh, {x}); }
Tensor sigmoid(const Tensor& x) { return on_floats("sigmoid", Op::Sigmoid, {x}); }
Tensor softplus(const Tensor& x) { return on_floats("softplus", Op::Softplus, {x}); }
Tensor log1mexp(const Tensor& x) { return on_floats("log1mexp", Op::Log1mexp, {x}); }
Tensor arctan2(const Tensor& y, const Tensor& x) { return on_floats("arctan2", Op::Atan2, {y, x}); }

Tensor erf(const Tensor& x) { return on_floats("erf", Op::Erf, {x}); }
Tensor erfc(const Tensor& x) { return on_floats("erfc", Op::Erfc, {x}); }
Tensor erfcx(const Tensor& x) { return on_floats("erfcx", Op::Erfcx, {x}); }
Tensor erfinv(const Tensor& x) { return on_floats("erfinv", Op::Erfinv, {x}); }
Tensor erfcinv(const Tensor& x) { return on_floats("erfcinv", Op::Erfcinv, {x}); }
Tensor ndtri_exp(const Tensor& x) { return on_floats("ndtri_exp", Op::NdtriExp, {x}); }
Tensor owens_t(const Tensor& h, const Tensor& a) {
  return on_floats("owens_t", Op::OwensT, {h, a});
}
Tensor gamma(const Tensor& x) { return on_floats("gamma", Op::Gamma, {x}); }
Tensor gammaln(const Tensor& x) { return on_floats("gammaln", Op::Lgamma, {x}); }
Tensor digamma(const Tensor& x) { return on_floats("digamma", Op::Digamma, {x}); }
Tensor tri_gamma(const Tensor& x) { return on_floats("tri_gamma", Op::Trigamma, {x}); }
Tensor polygamma(const Tensor& n, const Tensor& x) {
  return on_floats("polygamma", Op::Polygamma, {n, x});
}
Tensor gammainc(const Tensor& a, const Tensor& x) {
  return on_floats("gammainc", Op::GammaInc, {a, x});
}
Tensor gammaincc(const Tensor& a, const Tensor& x) {
  return on_floats("gammaincc", Op::GammaIncC, {a, x});
}
Tensor gammaincinv(const Tensor& a, const Tensor& p) {
  return on_floats("gammaincinv", Op::GammaIncInv, {a, p});
}
Tensor gammainccinv(const Tensor& a, const Tensor& p) {
  return on_floats("gammainccinv", Op::GammaIncCInv, {a, p});
}
Tensor betainc(const Tensor& a, const Tensor& b, const Tensor& x) {
  return on_floats("betainc", Op::BetaInc, {a, b, x});
}
Tensor betaincinv(const Tensor& a, const Tensor& b, const Tensor& p) {
  return on_floats("betaincinv", Op::BetaIncInv, {a, b, p});
}
Tensor j0(const Tensor& x) { return on_floats("j0", Op::BesselJ0, {x}); }
Tensor j1(const Tensor& x) { return on_floats("j1", Op::BesselJ1, {x}); }
Tensor jv(const Tensor& v, const Tensor& x) { return on_floats("jv", Op::BesselJ, {v, x}); }
Tensor i0(const Tensor& x) { return on_floats("i0", Op::BesselI0, {x}); }
Tensor i1(const Tensor& x) { return on_floats("i1", Op::BesselI1, {x}); }
Tensor ive(const Tensor& v, const Tensor& x) { return on_floats("ive", Op::BesselIScaled, {v, x}); }
Tensor kve(const Tensor& v, const Tensor& x) { return on_floats("kve", Op::BesselKScaled, {v, x}); }
Tensor hyp2f1(const Tensor& a, const Tensor& b, const Tensor& c, const Tensor& z) {
  return on_floats("hyp2f1", Op::Hyp2F1, {a, b, c, z});
}

Tensor logit(const Tensor& p) { return log(p / (1 - p)); }
Tensor logaddexp(const Tensor& a, const Tensor& b) {
  return build("logaddexp", {a, b}, [&] {
    const Values values = as_floats("logaddexp", {a, b});
    return rewriting::log_add_exp(values[0], values[1]);
  });
}
Tensor iv(const Tensor& v, const Tensor& x) {
  const Tensor scaled = ive(v, x);
  return scaled * exp(abs(cast(x, scaled.dtype())));
}
Tensor kv(const Tensor& v, const Tensor& x) {
  const Tensor scaled = kve(v, x);
  return scaled * exp(-cast(x, scaled.dtype()));
}
Tensor betaln(const Tensor& a, const Tensor& b) {
  return build("betaln", {a, b}, [&] {
    const Values values = as_floats("betaln", {a, b});
    const auto log_gamma = [](const Value& x) { return ir::elementwise(Op::Lgamma, {x}); };
    return log_gamma(values[0]) + log_gamma(values[1]) - log_gamma(values[0] + values[1]);
  });
}

}  // namespace tenfold

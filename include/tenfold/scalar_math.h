// Elementwise functions, under PyTensor's names. Operands are promoted and broadcast.
#pragma once

#include "tenfold/tensor.h"

namespace tenfold {

Tensor cast(const Tensor& x, DType dtype);
/// Computes both sides; see `ifelse`. A side that is not chosen adds nothing to a gradient.
Tensor where(const Tensor& condition, const Tensor& if_true, const Tensor& if_false);
Tensor maximum(const Tensor& a, const Tensor& b);
Tensor minimum(const Tensor& a, const Tensor& b);
Tensor clip(const Tensor& x, const Tensor& low, const Tensor& high);
inline Tensor eq(const Tensor& a, const Tensor& b) { return a == b; }
inline Tensor neq(const Tensor& a, const Tensor& b) { return a != b; }
Tensor isnan(const Tensor& x);
Tensor isinf(const Tensor& x);

Tensor abs(const Tensor& x);
Tensor sign(const Tensor& x);
Tensor square(const Tensor& x);
Tensor pow(const Tensor& base, const Tensor& exponent);
Tensor floor_div(const Tensor& a, const Tensor& b);
Tensor floor(const Tensor& x);
Tensor ceil(const Tensor& x);
Tensor trunc(const Tensor& x);
/// Halves go to the even neighbour.
Tensor round(const Tensor& x);

Tensor complex(const Tensor& real_part, const Tensor& imaginary_part);
Tensor real(const Tensor& z);
Tensor imag(const Tensor& z);
Tensor conj(const Tensor& z);

// ---- Elementary functions. Integers become floats.

Tensor sqrt(const Tensor& x);
Tensor exp(const Tensor& x);
Tensor exp2(const Tensor& x);
Tensor expm1(const Tensor& x);
Tensor log(const Tensor& x);
Tensor log2(const Tensor& x);
Tensor log10(const Tensor& x);
Tensor log1p(const Tensor& x);
Tensor sin(const Tensor& x);
Tensor cos(const Tensor& x);
Tensor tan(const Tensor& x);
Tensor arcsin(const Tensor& x);
Tensor arccos(const Tensor& x);
Tensor arctan(const Tensor& x);
Tensor sinh(const Tensor& x);
Tensor cosh(const Tensor& x);
Tensor tanh(const Tensor& x);
Tensor arcsinh(const Tensor& x);
Tensor arccosh(const Tensor& x);
Tensor arctanh(const Tensor& x);
Tensor sigmoid(const Tensor& x);
Tensor softplus(const Tensor& x);
Tensor log1mexp(const Tensor& x);
Tensor arctan2(const Tensor& y, const Tensor& x);
Tensor logit(const Tensor& p);
Tensor logaddexp(const Tensor& a, const Tensor& b);

// ---- Special functions, with the arguments of scipy.special

Tensor erf(const Tensor& x);
Tensor erfc(const Tensor& x);
Tensor erfcx(const Tensor& x);
Tensor erfinv(const Tensor& x);
Tensor erfcinv(const Tensor& x);
Tensor ndtri_exp(const Tensor& x);
Tensor owens_t(const Tensor& h, const Tensor& a);
Tensor gamma(const Tensor& x);
Tensor gammaln(const Tensor& x);
Tensor digamma(const Tensor& x);
Tensor tri_gamma(const Tensor& x);
Tensor polygamma(const Tensor& n, const Tensor& x);
Tensor gammainc(const Tensor& a, const Tensor& x);
Tensor gammaincc(const Tensor& a, const Tensor& x);
Tensor gammaincinv(const Tensor& a, const Tensor& p);
Tensor gammainccinv(const Tensor& a, const Tensor& p);
Tensor betainc(const Tensor& a, const Tensor& b, const Tensor& x);
Tensor betaincinv(const Tensor& a, const Tensor& b, const Tensor& p);
Tensor j0(const Tensor& x);
Tensor j1(const Tensor& x);
Tensor jv(const Tensor& v, const Tensor& x);
Tensor i0(const Tensor& x);
Tensor i1(const Tensor& x);
Tensor ive(const Tensor& v, const Tensor& x);
Tensor kve(const Tensor& v, const Tensor& x);
Tensor hyp2f1(const Tensor& a, const Tensor& b, const Tensor& c, const Tensor& z);
Tensor iv(const Tensor& v, const Tensor& x);
Tensor kv(const Tensor& v, const Tensor& x);
Tensor betaln(const Tensor& a, const Tensor& b);

}  // namespace tenfold

// Derivatives, which are tensors like any other and so can be differentiated again, and batching.
//
// `wrt` holds floats or complex numbers: inputs, shared values, or values on the way (see
// `identity`). Where the result does not depend on one, the derivative is zero.
#pragma once

#include "tenfold/tensor.h"

namespace tenfold {

/// Of a real scalar.
Tensor grad(const Tensor& cost, const Tensor& wrt);
Tensors grad(const Tensor& cost, const Tensors& wrt);
inline Tensors grad(const Tensor& cost, std::initializer_list<Tensor> wrt) {
  return grad(cost, Tensors(wrt));
}

/// Reverse mode: for each of `wrt`, the sum of each cotangent times its output's Jacobian.
Tensors vjp(const Tensors& outputs, const Tensors& wrt, const Tensors& cotangents);
/// Forward mode: for each output, the sum of its Jacobians times the tangents.
Tensors jvp(const Tensors& outputs, const Tensors& wrt, const Tensors& tangents);

/// Has the axes of `output`, then those of `wrt`.
Tensor jacobian(const Tensor& output, const Tensor& wrt);
Tensor hessian(const Tensor& cost, const Tensor& wrt);
/// Costs a few gradients, and never forms the Hessian.
Tensor hessian_vector_product(const Tensor& cost, const Tensor& wrt, const Tensor& direction);

/// `x`, with a derivative of zero.
Tensor stop_gradient(const Tensor& x);
/// `x` as a value of its own, which costs nothing when it runs. Equal expressions are otherwise one
/// value, and views and constants dissolve into their users; this keeps one apart for `wrt`.
Tensor identity(const Tensor& x);

struct Replacement {
  Tensor original, batched;
};

/// `outputs` for a batch. Each `batched` has leading axes beyond those of its `original`; these
/// broadcast together, and lead every result.
Tensors vectorize(const Tensors& outputs, const std::vector<Replacement>& replacements);

}  // namespace tenfold

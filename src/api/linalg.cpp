#include "tenfold/linalg.h"

#include "api/expression.h"
#include "ops/broadcasting.h"
#include "ops/linalg.h"
#include "ops/products.h"
#include "ops/signal.h"
#include "support/text.h"
#include "tenfold/reductions.h"
#include "tenfold/scalar_math.h"
#include "tenfold/shaping.h"

namespace tenfold {
namespace {

using api::build;
using api::build_all;
using api::value_of;
using ir::Basis;
using ir::Value;
using ir::Values;

int core_rank(const Tensor& b) { return b.ndim() == 1 ? 1 : 2; }
Basis basis(bool full_matrices) { return full_matrices ? Basis::Full : Basis::Reduced; }
Value matrices(const Tensor& a, const char* name) { return ops::as_matrices(value_of(a), name); }
Value squares(const Tensor& a, const char* name) {
  return ops::as_square_matrices(value_of(a), name);
}

Eigenpairs eigenpairs(const char* name, const Tensor& a, ir::Eigen (*find)(const Value&)) {
  const Tensors parts = build_all(name, {a}, [&] {
    const auto [values, vectors] = find(squares(a, name));
    return Values{values, vectors};
  });
  return {parts[0], parts[1]};
}

}  // namespace

Tensor dot(const Tensor& a, const Tensor& b) {
  return build("dot", {a, b}, [&] {
    const Values operands = api::promote({a, b});
    return ops::dot(operands[0], operands[1]);
  });
}

Tensor matmul(const Tensor& a, const Tensor& b) {
  return build("matmul", {a, b}, [&] { return ops::matrix_product(value_of(a), value_of(b)); });
}

Tensor tensordot(const Tensor& a, const Tensor& b, const Axes& a_axes, const Axes& b_axes) {
  return build("tensordot", {a, b}, [&] {
    return ops::tensordot(value_of(a), value_of(b), a_axes.list.value_or(ops::all_axes(a.ndim())),
                          b_axes.list.value_or(ops::all_axes(b.ndim())));
  });
}

Tensor outer(const Tensor& a, const Tensor& b) { return expand_dims(flatten(a), 1) * flatten(b); }

Tensor kron(const Tensor& a, const Tensor& b) {
  return build("kron", {a, b}, [&] {
    if (a.ndim() != 2 || b.ndim() != 2) fail(ErrorKind::Type, "kron: needs two matrices");
    const Value blocks = value_of(expand_dims(a, {1, 3}) * expand_dims(b, {0, 2}));
    return ir::reshape(blocks, {ir::Extent(value_of(a.shape(0) * b.shape(0))),
                                ir::Extent(value_of(a.shape(1) * b.shape(1)))});
  });
}

Tensor block_diag(const Tensors& blocks) {
  return build("block_diag", blocks, [&] { return ops::block_diagonal(api::values_of(blocks)); });
}

Tensor matrix_transpose(const Tensor& a) { return swapaxes(a, -2, -1); }
Tensor trace(const Tensor& a) { return sum(diagonal(a, 0, -2, -1), -1); }

Tensor solve(const Tensor& a, const Tensor& b, Assume assume) {
  const auto structure = assume == Assume::General     ? ops::Structure::General
                         : assume == Assume::Symmetric ? ops::Structure::Symmetric
                                                       : ops::Structure::PositiveDefinite;
  return build("solve", {a, b}, [&] {
    return ops::solve_system(value_of(a), value_of(b), core_rank(b), structure, true);
  });
}

Tensor solve_triangular(const Tensor& a, const Tensor& b, bool lower, bool unit_diagonal) {
  return build("solve_triangular", {a, b}, [&] {
    return ops::solve_with_triangle(value_of(a), value_of(b), core_rank(b), lower, unit_diagonal);
  });
}

Tensor cho_solve(const Tensor& factor, const Tensor& b, bool lower) {
  return build("cho_solve", {factor, b}, [&] {
    return ops::solve_with_cholesky(value_of(factor), value_of(b), core_rank(b), lower);
  });
}

Tensor lstsq(const Tensor& a, const Tensor& b) {
  if (b.ndim() == 1) return squeeze(lstsq(a, expand_dims(b, 1)), 1);
  return build("lstsq", {a, b}, [&] {
    return ops::least_squares(value_of(a), value_of(b), ir::constant(float64, -1))[0];
  });
}

Tensor inv(const Tensor& a) {
  return build("inv", {a}, [&] { return ir::inverse(squares(a, "inv")); });
}

Tensor pinv(const Tensor& a) {
  return build("pinv", {a}, [&] { return ops::pseudo_inverse(value_of(a)); });
}

Tensor det(const Tensor& a) {
  return build("det", {a}, [&] { return ops::determinant(value_of(a)); });
}

SignedLog slogdet(const Tensor& a) {
  const Tensors parts =
      build_all("slogdet", {a}, [&] { return ops::signed_log_determinant(value_of(a)); });
  return {parts[0], parts[1]};
}

Tensor expm(const Tensor& a) {
  return build("expm", {a}, [&] { return ir::expm(squares(a, "expm")); });
}

Tensor cholesky(const Tensor& a, bool lower) {
  return build("cholesky", {a}, [&] { return ops::cholesky_factor(value_of(a), lower); });
}

LuFactors lu(const Tensor& a) {
  const Tensors parts = build_all("lu", {a}, [&] { return ops::lu_factors(value_of(a)); });
  return {parts[0], parts[1], parts[2]};
}

QrFactors qr(const Tensor& a, bool full_matrices) {
  const Tensors parts = build_all("qr", {a}, [&] {
    const auto [r, q] = ir::qr(matrices(a, "qr"), basis(full_matrices));
    return Values{q, r};
  });
  return {parts[0], parts[1]};
}

SvdFactors svd(const Tensor& a, bool full_matrices) {
  const Tensors parts = build_all("svd", {a}, [&] {
    const auto [s, u, vh] = ir::svd(matrices(a, "svd"), basis(full_matrices));
    return Values{u, s, vh};
  });
  return {parts[0], parts[1], parts[2]};
}

Tensor svdvals(const Tensor& a) {
  return build("svdvals", {a}, [&] { return ir::svd(matrices(a, "svdvals"), Basis::None).s; });
}

Eigenpairs eigh(const Tensor& a) {
  return eigenpairs("eigh", a, [](const Value& x) { return ir::eigh(x, true); });
}

Tensor eigvalsh(const Tensor& a) {
  return build("eigvalsh", {a}, [&] { return ir::eigh(squares(a, "eigvalsh"), false).values; });
}

Eigenpairs eig(const Tensor& a) {
  return eigenpairs("eig", a, [](const Value& x) { return ir::eig(x, true); });
}

Tensor convolve1d(const Tensor& a, const Tensor& b, bool full) {
  return build("convolve1d", {a, b}, [&] {
    Values operands = api::values_of({a, b});
    std::vector<ir::Shape> batches;
    for (const Value& x : operands) {
      batches.emplace_back(x.shape().begin(),
                           x.shape().begin() + ops::normalize_axis(-1, x.rank(), "convolve1d"));
    }
    for (Value& x : operands) {
      ir::Shape shape = ops::common_shape(batches);
      shape.push_back(x.shape().back());
      x = ops::broadcast_to(x, shape, "convolve1d");
    }
    return ops::convolve(operands[0], operands[1], 1, ir::bool_constant(full));
  });
}

Tensor fft(const Tensor& x) {
  return build("fft", {x}, [&] { return ops::complex_fft(value_of(x), {value_of(x.shape(-1))}); });
}

Tensor ifft(const Tensor& x) {
  const Tensor sums = build(
      "ifft", {x}, [&] { return ops::complex_fft(value_of(x), {value_of(x.shape(-1))}, true); });
  return sums / cast(x.shape(-1), sums.dtype());
}

Tensor rfft(const Tensor& x) {
  return build("rfft", {x}, [&] {
    if (is_complex(x.dtype())) fail(ErrorKind::Type, "rfft: needs real numbers");
    return ops::real_fft(value_of(x), {value_of(x.shape(-1))});
  });
}

Tensor irfft(const Tensor& x, const Tensor& length) {
  const Tensor sums = build("irfft", {x, length}, [&] {
    return ops::backward_real_fft(value_of(x), {value_of(length)});
  });
  return sums / cast(length, sums.dtype());
}

}  // namespace tenfold

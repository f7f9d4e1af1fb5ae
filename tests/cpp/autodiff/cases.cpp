#include "api/expression.h"
#include "graph/elementwise.h"
#include "harness.h"
#include "ops/broadcasting.h"

#define OF(...)                                                          \
  []([[maybe_unused]] const Tensor& x, [[maybe_unused]] const Tensor& y, \
     [[maybe_unused]] const Tensor& z) -> Tensor { return __VA_ARGS__; }

namespace tenfold::testing {
namespace {

using ir::Combine;
using ir::Op;
using T = const Tensor&;

const Domain kScalar{}, kVector{{4}}, kMatrix{{3, 4}}, kTall{{4, 3}}, kSquare{{3, 3}};
const Domain kSquares{{2, 3, 3}}, kUnit{{4}, 0.1, 0.9}, kPositive{{4}, 0.5, 4};

Tensor integers(const std::vector<int64_t>& values) { return constant(values); }
Tensor regular(T a) { return a + 3 * eye(a.shape(-1)); }
Tensor definite(T a) { return matmul(a, matrix_transpose(a)) + eye(a.shape(-2)); }
Tensor join(const Tensors& parts) {
  Tensors flat;
  for (T part : parts) flat.push_back(flatten(part));
  return concatenate(flat);
}
Tensor both_parts(T z) { return join({real(z), imag(z)}); }

// ---- Primitives that have no public name

Tensor primitive(Op op, const Tensors& operands) {
  return api::wrap(ir::elementwise(op, ops::align(api::values_of(operands), "test")));
}

Tensor assign(T part, T values, Combine combine) {
  const api::Expression& target = part.expression();
  return api::wrap(ops::assign(target.base, target.indices, api::value_of(values), combine));
}

Tensor running(T x, Combine combine) { return api::wrap(cumulate(api::value_of(x), combine, 1)); }

/// Newton's square root of x, from y.
Tensor newton(T x, T y) {
  const ir::Values operands = ops::align(api::values_of({x, y}), "test");
  return api::wrap(ir::iterate(ir::bool_constant(true), {operands[1], ir::int64_constant(0)},
                               {operands[0]}, [](const ir::Values& state, const ir::Values& fixed) {
                                 return ir::Values{0.5 * (state[0] + fixed[0] / state[0]),
                                                   state[1] + 1, state[1] < 2};
                               })[0]);
}

// ---- Cases too long for a row

Tensor recurrence(T x, T y, T z) {
  const auto step = [&](T row, T state) { return tanh(state * z + row); };
  return scan(step, {.sequences = {x}, .outputs_info = {y}}).outputs[0];
}

Tensor taps(T x, T y, T z) {
  const auto step = [&](T before, T after, T older, T newer) {
    return sin(older * before) + newer * after * z;
  };
  return scan(step, {.sequences = {{x, {-1, 1}}}, .outputs_info = {{y, {-3, -1}}}}).outputs[0];
}

Tensor early_stop(T x, T y, T) {
  const auto step = [&](T row, T state, T count) {
    return until(count >= 2, Tensors{state * row + sin(state), count + 1});
  };
  const ScanResult result = scan(step, {.sequences = {x}, .outputs_info = {y, 0}});
  return join({result.outputs[0], result.last[0]});
}

Tensor stop_on_value(T x, T, T) {
  return scan([&](T state) { return until(state > 20, state * (x + 2)); },
              {.outputs_info = {1.0}, .n_steps = 50})
      .last[0];
}

Tensor nested(T x, T y, T z) {
  const auto outer = [&](T row, T total) {
    const auto inner = [&](T element, T state) { return sin(state * element + z) + total; };
    return sum(scan(inner, {.sequences = {row * y}, .outputs_info = {total}}).outputs[0]) * 0.3;
  };
  return scan(outer, {.sequences = {x}, .outputs_info = {z}}).outputs[0];
}

Tensor nested_indexing(T x, T, T) {
  const auto outer = [&](T i, T total) {
    const auto inner = [&](T j, T state) {
      return sin(state + x(i, j)) +
             sum(x(slice({}, {}, -2), j)) * sum(square(x[i])) * sum(x(stack({i, i}), j));
    };
    return 0.1 * scan(inner, {.sequences = {arange(x.shape(1))}, .outputs_info = {total}}).last[0];
  };
  return scan(outer, {.sequences = {arange(x.shape(0))}, .outputs_info = {0.0}}).outputs[0];
}

/// States that swap, an output given twice, and outputs that are a row and an outer value as such.
Tensor aliased(T x, T y, T z) {
  const auto step = [&](T row, T a, T b) {
    const Tensor product = a * b + row;
    return Tensors{b, product, product, row, z, a};
  };
  return square(
      join(scan(step, {.sequences = {x}, .outputs_info = {y, y, {}, {}, {}, {}}}).outputs));
}

/// The input reaches the output only after three steps.
Tensor relay(T x, T, T) {
  const auto step = [&](T a, T b, T c) { return Tensors{x * x, sin(a), b * c + b}; };
  return scan(step, {.outputs_info = {0.5, 0.25, 1.0}, .n_steps = 4}).last[2];
}

Tensor branch_in_loop(T x, T y, T) {
  const auto step = [&](T i, T state) {
    return ifelse(x[i] > 0, state * sqrt(x[i]) + 1, state + exp(y));
  };
  return scan(step, {.sequences = {arange(x.shape(0))}, .outputs_info = {y}}).outputs[0];
}

Tensor growing_slices(T x, T, T) {
  return scan([&](T i) { return sum(exp(x[slice({}, i)])) * x[i]; },
              {.sequences = {arange(x.shape(0))}})
      .outputs[0];
}

Tensor descent(T x, T y, T) {
  const auto step = [&](T state) { return state - 0.1 * grad(sum(cosh(state * y)), state); };
  return scan(step, {.outputs_info = {x}, .n_steps = 3}).last[0];
}

Tensor factors_in_loop(T x, T y, T) {
  const auto step = [&](T a, T state) {
    return cho_solve(cholesky(definite(a)), state) * det(regular(a)) / 9;
  };
  return scan(step, {.sequences = {x}, .outputs_info = {y}}).last[0];
}

Tensor lu_parts(T x, T, T) {
  const auto [rows, l, u] = lu(x);
  return join({l, u});
}

Tensor qr_parts(T x, T, T) { return join({qr(x).q, qr(x).r, qr(x, true).r}); }

/// The signs of singular vectors are arbitrary, so they appear in pairs.
Tensor svd_parts(T x, T, T) {
  const auto [u, s, vh] = svd(x);
  return join({square(u), s, square(vh), matmul(u, vh), svd(x, true).s});
}

}  // namespace

std::vector<Case> all_cases() {
  return {
      {"arithmetic", {kMatrix, kPositive, kScalar}, OF(-x * y + z / y - (x - z) / (z + 3))},
      {"unit_axes", {{{3, 1}}, {{1, 4}}, kScalar}, OF(x * y * z + x / (2 + y))},
      {"fma", {kVector, kVector, kScalar}, OF(primitive(Op::Fma, {x, y, z}))},
      {"remainders", {{{4}, -9, 9}, kPositive}, OF(x % y * primitive(Op::Rem, {x, y}))},
      {"signs", {kVector, kVector}, OF(abs(x) * y + primitive(Op::CopySign, {x, y}) * sign(x))},
      {"extremes", {kMatrix, kVector}, OF(maximum(x, y) * minimum(x * x, y) + clip(x, -0.5, y))},
      {"steps",
       {kPositive},
       OF(x * (floor(x) + ceil(x) + trunc(x) + round(x) + floor_div(x, 2) +
               primitive(Op::RoundAway, {x}) + primitive(Op::Exponent, {x})))},
      {"scale", {kPositive}, OF(primitive(Op::Scale, {x, 3.0}) * primitive(Op::Mantissa, {x}))},
      {"where", {kVector, kVector}, OF(where(x > 0, log(x) * y, sqrt(-x)) * (x != y))},
      {"iterate", {kPositive, kPositive}, OF(newton(x, y))},
      {"pow",
       {kPositive, kVector},
       OF(pow(x, y) + pow(y, 2) + pow(y, 3) + pow(2, y) + pow(x, 0.5) + pow(x, 1) * pow(x, 0))},
      {"exp", {kVector}, OF(join({exp(x), exp2(x), expm1(x)}))},
      {"log", {kPositive}, OF(join({log(x), log2(x), log10(x), log1p(x), sqrt(x), log1mexp(-x)}))},
      {"circular", {kVector}, OF(join({sin(x), cos(x), tan(x), arctan(x)}))},
      {"inverse_circular", {kUnit, kVector}, OF(join({arcsin(x), arccos(x), arctan2(x, y)}))},
      {"hyperbolic",
       {kUnit},
       OF(join({sinh(x), cosh(x), tanh(x), arcsinh(x), arccosh(x + 1), arctanh(x)}))},
      {"logistic",
       {kVector, kUnit},
       OF(join({sigmoid(x), softplus(x), logit(y), logaddexp(x, y), logaddexp(x, x)}))},
      {"erf",
       {kVector},
       OF(join({erf(x), erfc(x), erfcx(x), 1e3 * erfcx(x + 14), log(erfc(3 * x))}))},
      {"inverse_erf", {kUnit}, OF(join({erfinv(x), erfcinv(x), ndtri_exp(-9 * x)}))},
      {"owens_t", {kVector, kVector}, OF(owens_t(x, y))},
      {"gamma",
       {kPositive},
       OF(join({gamma(x), gammaln(x), digamma(x), tri_gamma(x), polygamma(2, x), betaln(x, 2)}))},
      {"gammainc", {{{8}, 0.5, 6}, {{8}, 0.5, 6}}, OF(gammainc(x, y) * gammaincc(y, x))},
      {"gammainc_of_whole", {{{4}, 2, 2}, {{4}, 1, 9}}, OF(gammainc(x, y))},
      {"gammaincinv", {kPositive, kUnit}, OF(join({gammaincinv(x, y), gammainccinv(x, y)}))},
      {"betainc",
       {kPositive, kPositive, kUnit},
       OF(join({betainc(x, y, z), betainc(x, y, 1 - z)}))},
      {"betainc_of_whole", {{{4}, 1, 1}, {{4}, 2, 2}, kUnit}, OF(betainc(x, y, z))},
      {"betaincinv", {kPositive, kPositive, kUnit}, OF(betaincinv(x, y, z))},
      {"hyp2f1",
       {kVector, kPositive, kUnit},
       OF(join({hyp2f1(x, y, y + z, z * 0.8), hyp2f1(z, x, y, -3 * z)}))},
      {"hyp2f1_of_whole", {{{4}, -1, -1}, {{4}, -2, -2}, kUnit}, OF(hyp2f1(x, y, 2.5, z * 0.8))},
      {"bessel",
       {kPositive},
       OF(join({j0(x), j1(x), jv(2.5, x), i0(x), i1(-x), ive(1.5, x), kve(0.7, x), iv(2, x),
                kv(2, x)}))},
      {"complex",
       {kVector, kPositive},
       OF(both_parts(exp(complex(x, y)) * conj(complex(y, x)) / (x + 2) +
                     abs(log(complex(y, x)))))},

      {"views", {kMatrix}, OF(square(reshape(x.T(), {2, -1})) * broadcast_to(x[0][0], {2, 6}))},
      {"slices",
       {kMatrix},
       OF(x(slice(1), slice({}, {}, -2)) * x(slice({}, -1), slice(1, 3)) * x(-1, 2))},
      {"slice_at_value",
       {kMatrix, kVector},
       OF(square(x(slice(), argmax(y))) * x(argmin(y) % 3, argmax(y)))},
      {"concatenate", {kMatrix, kVector}, OF(exp(concatenate({x, expand_dims(y, 0), x})))},
      {"gather",
       {kMatrix},
       OF(square(x(integers({0, 2, 0, -1}), integers({1, 1, 1, 3}))) * x[integers({2, 2})])},
      {"mask", {kMatrix}, OF(sum(exp(x[x > 0])))},
      {"set_slice",
       {kMatrix, kVector},
       OF(exp(x[1].set(y * y)(slice(), slice(0, 4, 3)).inc(y[0])))},
      {"set_at_value", {kMatrix, kVector}, OF(exp(x(slice(1), argmax(y)).set(y[0])))},
      {"set_repeated", {kMatrix, kTall}, OF(exp(x[integers({2, 0, 2})].set(y.T())))},
      {"inc_repeated", {kMatrix, kTall}, OF(exp(x[integers({2, 0, 2})].inc(y.T())))},
      {"update_product",
       {kMatrix, kVector},
       OF(assign(x[1], y, Combine::Mul) * assign(x[2], y, Combine::Max))},
      {"scatter_product",
       {kVector, kVector},
       OF(assign(x[integers({1, 1, 3, 1})], y, Combine::Mul) *
          assign(x[integers({0, 0, 2, 1})], y, Combine::Min))},
      {"sums",
       {kMatrix},
       OF(join({square(sum(x, 0)), exp(mean(x, 1)), var(x, {}, 1), stddev(x, -1)}))},
      {"products", {kSquares}, OF(join({prod(x, {0, 2}), prod(x), cumprod(x, 1)}))},
      {"product_at_zero",
       {{{2}, 0, 0}, kVector},
       OF(join({prod(join({y, x})), prod(join({y, x[0]})), cumprod(join({y, x, y}))}))},
      {"maxima",
       {kMatrix},
       OF(join({square(max(x, 0)), exp(min(x)), square(running(x, Combine::Max))}))},
      {"cumsum", {kMatrix}, OF(square(cumsum(x, 1)) * cumsum(x, 0))},
      {"softmax", {kMatrix}, OF(softmax(x, 1) * log_softmax(x, 0) + logsumexp(x))},
      {"sort",
       {kMatrix},
       OF(square(sort(x, 0)) * sort(x) + argsort(x) * searchsorted(sort(x[0]), x))},
      {"rearrange",
       {kSquare},
       OF(exp(join(
           {diag(x), diag(x[0], 1), tril(x), triu(x, 1), repeat(x, 2, 1), diff(x), flip(x)})))},

      {"matmul",
       {kMatrix, kTall, kVector},
       OF(join({matmul(x, y), dot(x, z), dot(z, y), dot(z, z), outer(z, x), kron(x, y)}))},
      {"batched_matmul",
       {kSquares, kSquare},
       OF(join({matmul(x, y), matmul(y, x), matmul(x, x), tensordot(x, y, 1, 0)}))},
      {"cholesky", {kSquares}, OF(join({cholesky(regular(x)), cholesky(regular(x), false)}))},
      {"solve_triangular",
       {kSquare, kMatrix},
       OF(join({solve_triangular(regular(x), y, true), solve_triangular(x, y, false, true)}))},
      {"solve",
       {kSquares, kMatrix},
       OF(join({solve(regular(x), y), solve(matrix_transpose(regular(x)), y(slice(), 0))}))},
      {"solve_symmetric",
       {kSquare, kMatrix},
       OF(solve(regular(x), y, Assume::Symmetric) *
          solve(definite(x), y, Assume::PositiveDefinite))},
      {"inverse", {kSquares}, OF(inv(regular(x)))},
      {"determinant",
       {kSquares},
       OF(join(
           {det(flip(regular(x), 1)), slogdet(regular(x)).logabsdet, log(abs(det(-regular(x))))}))},
      {"one_determinant", {kSquare}, OF(det(flip(regular(x), 0)))},
      {"lu_diagonal", {kTall}, OF(square(diag(lu(x + 3 * eye(4, 3)).u)))},
      {"complex_solve",
       {kSquare, kSquare},
       OF(both_parts(
           join({solve(regular(complex(x, y)), x), cholesky(regular(complex(x, y)) + eye(3)),
                 det(regular(complex(x, y)))})))},
      {"expm", {kSquares}, OF(expm(x))},
      {"lu_square", {kSquares}, OF(lu_parts(flip(regular(x), 1), y, z))},
      {"lu_tall", {kTall}, OF(lu_parts(x + 3 * eye(4, 3, -1), y, z))},
      {"lu_wide", {kMatrix}, OF(lu_parts(x + 3 * flip(eye(3, 4), 0), y, z))},
      {"qr_square", {kSquares}, OF(qr_parts(regular(x), y, z))},
      {"qr_tall", {kTall}, qr_parts},
      {"qr_wide", {kMatrix}, qr_parts},
      {"svd_square", {kSquares}, svd_parts},
      {"svd_tall", {kTall}, svd_parts},
      {"svd_wide", {kMatrix}, svd_parts},
      {"least_squares", {kTall, kVector}, OF(join({pinv(x), lstsq(x, y), svdvals(x)}))},
      {"eigh",
       {kSquares},
       OF(join({eigh(x).values, square(eigh(x).vectors), square(eigvalsh(x))}))},
      {"eig",
       {kSquare},
       OF(both_parts(join({sum(exp(eig(x).values)), sum(square(eig(x).vectors), 1)})))},
      {"convolve", {kMatrix, {{2}}}, OF(square(join({convolve1d(x, y), convolve1d(y, x, false)})))},
      {"fft",
       {kMatrix, kMatrix},
       OF(square(both_parts(join({fft(complex(x, y)), ifft(x), rfft(x), rfft(y.T())}))))},
      {"irfft",
       {kMatrix, kMatrix},
       OF(square(join({irfft(complex(x, y), 6), irfft(complex(x, y), 7)})))},

      {"assertion", {kPositive}, OF(log(assert_op(x, x > 0, "not positive")))},
      {"branch", {kVector, kScalar}, OF(ifelse(y > 0, x * sqrt(y), exp(x) * log(-y)))},
      {"branch_of_two_shapes",
       {kVector, kMatrix},
       OF(sum(square(ifelse(x[0] > 0, exp(x), y(slice(), 0) * x[1]))))},
      {"loop_in_branch",
       {kMatrix, kVector, kScalar},
       OF(ifelse(y[0] < 0, recurrence(x, y, z), square(recurrence(x, -y, z))))},
      {"scan", {kMatrix, kVector, kScalar}, recurrence},
      {"scan_of_products",
       {kTall, kSquare},
       OF(scan([&](T row, T h) { return tanh(dot(y, h) + dot(row, y)); },
               {.sequences = {x}, .outputs_info = {y[0]}})
              .outputs[0])},
      {"branches_of_parts",
       {kMatrix, {{0}}},
       OF(exp(ifelse(y.size() > 0, y[0] * x(0, 0),
                     ifelse(x(0, 0) > 0, x(1, 2) * sum(x[2]), x(1, 1) * x(2, 1) + sum(x)))))},
      {"scan_of_no_steps", {{{0, 4}}, kVector, kScalar}, OF(sum(recurrence(x, y, z)) + y * z)},
      {"scan_of_one_step", {{{1, 4}}, kVector, kScalar}, recurrence},
      {"scan_with_taps", {{{7}}, {{3}}, kScalar}, taps},
      {"scan_backwards",
       {{{6}}, kVector},
       OF(scan([](T a, T b, T s) { return s * a + b; },
               {.sequences = {x, y}, .outputs_info = {1.0}, .go_backwards = true})
              .outputs[0])},
      {"scan_until", {{{6}}, kScalar}, early_stop},
      {"scan_until_value", {kScalar}, stop_on_value},
      {"scan_nested", {kMatrix, kVector, kScalar}, nested},
      {"scan_nested_indexing", {kMatrix}, nested_indexing},
      {"scan_aliased", {kVector, kScalar, kScalar}, aliased},
      {"scan_relay", {kScalar}, relay},
      {"scan_with_branch", {{{6}}, kScalar}, branch_in_loop},
      {"scan_with_growing_slices", {kVector}, growing_slices},
      {"scan_of_gradients", {kVector, kVector}, descent},
      {"scan_of_factorisations", {kSquares, {{3}}}, factors_in_loop},
  };
}

}  // namespace tenfold::testing

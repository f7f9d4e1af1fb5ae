// What expressions mean: dtypes, values, errors and stability.
#include "api/expression.h"
#include "rewrite/stabilize.h"
#include "tensors.h"

namespace tenfold::testing {
namespace {

Doubles values(const Tensor& x) { return elements(cast(x, float64).eval()); }

TEST(Expressions, PromoteAsPyTensorDoes) {
  const auto of = [](DType dtype) { return vector("x", dtype); };
  const std::vector<std::pair<Tensor, DType>> rows{
      {of(int8) + 1, int8},
      {of(int8) + 300, int16},
      {of(uint8) + 1, int16},
      {of(int32) + size_t{1}, int32},
      {of(float32) * 0.5, float32},
      {of(float32) * 0.1, float64},
      {of(float32) * 0.1F, float32},
      {of(float32) * 100'000, float64},
      {of(float32) * constant(0.5), float64},
      {of(float32) + of(int32), float64},
      {of(int64) + of(uint64), float64},
      {of(int8) / of(int8), float64},
      {of(int8) / of(float32), float32},
      {floor_div(of(int16), 2), int16},
      {exp(of(int8)), float32},
      {exp(of(int32)), float64},
      {round(of(int8)), int8},
      {abs(of(complex64)), float32},
      {of(float64) > 1, boolean},
      {of(boolean) & of(boolean), boolean},
      {where(of(boolean), of(float32), 0), float32},
      {sum(of(boolean)), int64},
      {sum(of(uint8)), uint64},
      {sum(of(float32)), float32},
      {mean(of(int8)), float64},
      {mean(of(float32)), float32},
      {max(of(int8)), int8},
      {arange(3), int64},
      // Numbers on their own keep their precision.
      {log(Tensor(2.0)), float64},
      {where(of(boolean), 1.0, 2.0), float64},
  };
  for (size_t i = 0; i < rows.size(); ++i) {
    EXPECT_EQ(name_of(rows[i].first.dtype()), name_of(rows[i].second)) << "row " << i;
  }
}

TEST(Expressions, HaveNumPysValues) {
  const Tensor m = reshape(arange(6.0), {2, 3}), v = constant(Doubles{3, -1, 2});
  const Tensor i = constant(std::vector<int>{2, 0, 2}), a = constant({Doubles{4, 2, 2, 5}, {2, 2}});
  const std::vector<std::pair<Tensor, Doubles>> rows{
      {m + v, {3, 0, 4, 6, 3, 7}},
      {m.T(), {0, 3, 1, 4, 2, 5}},
      {stack({v % 2, floor_div(v, 2), round(v / 2), clip(v, 0, 2.5)}),
       {1, 1, 0, 1, -1, 1, 2, 0, 1, 2.5, 0, 2}},
      {stack({v > 2, v >= 2, v < 2, v <= 2, v == 2, v != 2}, 1)[2], {0, 1, 0, 1, 1, 0}},
      {stack({i << 1, i >> 1, i ^ 3, ~i, i | 1})(slice(), 0), {4, 1, 1, -3, 3}},
      {concatenate({isnan(log(v)), isinf(1 / i)}), {0, 1, 0, 0, 1, 0}},
      {m(-1, slice({}, {}, -2)), {5, 3}},
      {m(ellipsis, i, newaxis), {2, 0, 2, 5, 3, 5}},
      {m[m > 3], {4, 5}},
      {v[i].inc(1), {4, -1, 4}},
      {set_subtensor(m(slice(), slice(1)), -1), {0, -1, -1, 3, -1, -1}},
      {v[v < 0].set(0), {3, 0, 2}},
      {concatenate({sum(m, 0), mean(m, -1), var(m, 1, 1), prod(m + 1, 1)}),
       {3, 5, 7, 1, 4, 1, 1, 6, 120}},
      {stack({argmax(v), argmin(v), all(m), any(m), m.size(), m.shape(-1)}), {0, 1, 0, 1, 6, 3}},
      {concatenate({cumsum(v), cumprod(v), diff(v), sort(v), argsort(v)}),
       {3, 2, 4, 3, -3, -6, -4, 3, -1, 2, 3, 1, 2, 0}},
      {concatenate({unique(i), nonzero(i)[0], searchsorted(sort(v), v, true)}),
       {0, 2, 0, 2, 3, 1, 2}},
      {concatenate({split(v, {1, 2})[1], take(v, i, 0), repeat(v, i, 0), flip(v)}),
       {-1, 2, 2, 3, 2, 3, 3, 2, 2, 2, -1, 3}},
      {dot(m, v), {3, 15}},
      {kron(a, ones({1, 2})), {4, 4, 2, 2, 2, 2, 5, 5}},
      {block_diag({a, eye(1)}), {4, 2, 0, 2, 5, 0, 0, 0, 1}},
      {stack({trace(a), det(a), slogdet(a).sign}), {9, 16, 1}},
      {stack({cholesky(a), inv(a) * 16}), {2, 0, 1, 2, 5, -2, -2, 4}},
      {stack({solve(a, a[0]), cho_solve(cholesky(a), a[1]), lstsq(a, a[0])}), {1, 0, 0, 1, 1, 0}},
      {matmul(lu(m).l, lu(m).u)[lu(m).rows], {0, 1, 2, 3, 4, 5}},
      {matmul(qr(m).q, qr(m).r), {0, 1, 2, 3, 4, 5}},
      {matmul(svd(m).u * svd(m).s, svd(m).vh), {0, 1, 2, 3, 4, 5}},
      {matmul(eigh(a).vectors * eigvalsh(a), eigh(a).vectors.T()), {4, 2, 2, 5}},
      {convolve1d(v, a[0]), {12, 2, 6, 4}},
      {stack({irfft(rfft(v), 3), real(ifft(fft(v))), real(fft(v))}),
       {3, -1, 2, 3, -1, 2, 4, 2.5, 2.5}},
      {ifelse(v[0] > 0, v, m[1](slice(1))), {3, -1, 2}},
  };
  for (size_t row = 0; row < rows.size(); ++row) {
    EXPECT_TRUE(are_close(values(rows[row].first), rows[row].second, 1e-14, 1)) << "row " << row;
  }
}

TEST(Expressions, FailWhereTheyAreBuilt) {
  const Tensor a = tensor("a", float64, {3}), b = tensor("b", int32, {4}), m = matrix("m");
  EXPECT_ERROR(a + b, "in add(float64[3], int32[4])");
  EXPECT_ERROR(dot(a, b), "in dot(float64[3], int32[4])");
  EXPECT_ERROR(a & a, "in and(float64[3], float64[3])");
  EXPECT_ERROR(a[3], "index 3 is out of bounds");
  EXPECT_ERROR(a(0, 0), "too many indices");
  EXPECT_ERROR(a[a], "needs integers or a mask");
  EXPECT_ERROR(a.set(1), "needs the result of indexing");
  EXPECT_ERROR(a[slice(1)].set(b), "in set_subtensor(float64[2], int32[4])");
  EXPECT_ERROR(reshape(a, {2, 2}), "in reshape(float64[3])");
  EXPECT_ERROR(sum(m, 2), "axis 2 is out of bounds");
  EXPECT_ERROR(cholesky(a), "in cholesky(float64[3])");
  EXPECT_ERROR(concatenate({a, m}), "in concatenate(float64[3], float64[?, ?])");
  EXPECT_ERROR(concatenate({}), "concatenate");
  EXPECT_ERROR(ifelse(a > 0, a, a), "must be a scalar");
  EXPECT_ERROR(zeros({-1}), "negative");
  EXPECT_ERROR(Tensor() + 1, "before it has been given a value");
  EXPECT_ERROR(constant({Doubles{1, 2, 3}, {2, 2}}), "3 elements cannot have shape (2, 2)");
  EXPECT_ERROR(grad(a, a), "must be a real scalar");
  EXPECT_ERROR(grad(sum(a), b), "no derivative with respect to int32[4]");
  EXPECT_ERROR(grad(sum(jv(a, 1)), a), "jv has no derivative with respect to its order");
}

TEST(Expressions, AreStableAndSoAreTheirGradients) {
  struct Row {
    Tensor formula;
    double at, value, slope;
  };
  const Tensor x = scalar("x"), pair = stack({x, x - 1000}), big = x * eye(400);
  const double tiny = std::exp(-50.0), half = 0.5, ln2 = std::log(2.0);
  const std::vector<Row> rows{
      {log(1 + x), 1e-20, 1e-20, 1},
      {log(1 - x), 1e-20, -1e-20, -1},
      {exp(x) - 1, 1e-20, 1e-20, 1},
      {1 - exp(x), 1e-20, -1e-20, -1},
      {log(1 + exp(x)), 800, 800, 1},
      {log1p(exp(x)), -50, tiny, tiny},
      {log(1 - exp(x)), -50, -tiny, -tiny},
      {log(1 - exp(x)), -1e-20, std::log(1e-20), -1e20},
      {log(exp(x) - 1), 800, 800, 1},
      {1 / (1 + exp(-x)), -800, 0, 0},
      {exp(x) / (1 + exp(x)), 800, 1, 0},
      {1 - sigmoid(x), 50, tiny, -tiny},
      {log(sigmoid(x)), -800, -800, 1},
      {log(1 / (1 + exp(-x))), -800, -800, 1},
      {log(1 - sigmoid(x)), 800, -800, -1},
      {log(exp(x) + exp(x * 1.0F + 0)), 800, 800 + ln2, 1},
      {log(exp(x) + exp(2 * x) + 3), 800, 1600, 2},
      {log(sum(exp(pair))), 800, 800, 1},
      {log(mean(exp(pair))), 800, 800 - ln2, 1},
      {log(sum(exp(stack({pair, pair})), 0))[1], 2000, 1000 + ln2, 1},
      {(exp(pair) / sum(exp(pair)))[0], 800, 1, 0},
      {log(exp(pair) / sum(exp(pair)))[1], 800, -1000, 0},
      {log(softmax(pair)[1]), 800, -1000, 0},
      {log(det(big)), 1e3, 400 * std::log(1e3), 0.4},
      {log(abs(det(-big))), 1e-3, 400 * std::log(1e-3), 4e5},
      {log(prod(diag(big))), 1e3, 400 * std::log(1e3), 0.4},
      {log(prod(stack({x, -x}))), 2, NAN, 1},
      // mpmath: log(erfc(40) / 2), and its derivative.
      {log(half * erfc(x)), 40, -1604.9547038338335, -80.02498439935775},
  };
  for (size_t i = 0; i < rows.size(); ++i) {
    const auto& [formula, at, value, slope] = rows[i];
    const auto out = function({x}, {formula, grad(formula, x)})(at);
    EXPECT_TRUE(are_close({out[0].item<double>(), out[1].item<double>()}, {value, slope}, 1e-12))
        << "row " << i;
    const ir::Values once = rewriting::stabilize({api::value_of(formula)});
    EXPECT_TRUE(rewriting::stabilize(once) == once) << "row " << i;
  }
}

}  // namespace
}  // namespace tenfold::testing

// Derivatives and loops at their edges. tests/cpp/autodiff checks the rules themselves.
#include <algorithm>

#include "api/expression.h"
#include "autodiff/merge_loops.h"
#include "graph/control.h"
#include "graph/traverse.h"
#include "tensors.h"

namespace tenfold::testing {
namespace {

using T = const Tensor&;

Doubles at(T input, const Argument& value, T output) {
  return elements(function({input}, {cast(output, float64)})(value)[0]);
}

TEST(Gradient, KeepsNanOutOfWhatIsNotChosen) {
  const Tensor x = vector("x"), is_positive = x > 0;
  const Tensor gaps = constant({Doubles{NAN, INFINITY, 0, 0, 0, 0, 0, 0, 0.25}, {3, 3}});
  const auto roots =
      scan([](T state) { return sqrt(state); }, {.outputs_info = {x * x * x}, .n_steps = 2});
  const auto by_branch = [](T e) { return ifelse(sqrt(e) > 0, sqrt(e), 0); };
  const Tensor matrices = reshape(x, {3, 1, 1});
  const Doubles root_slopes{0, 0, 0.25}, root_curvature{0, 0, -1.0 / 32};
  const std::vector<std::tuple<Tensor, Doubles, Doubles>> rows{
      {where(is_positive, sqrt(x), 0), root_slopes, root_curvature},
      {where(is_positive, x * log(x), 0), {0, 0, std::log(4.0) + 1}, {0, 0, 0.25}},
      {where(is_positive, pow(x, 1.5), x), {1, 1, 3}, {0, 0, 0.375}},
      {where(flip(is_positive), sqrt(x)[flip(arange(3))], 0), root_slopes, root_curvature},
      {sqrt(x)[slice(0, 2)].set(0), root_slopes, root_curvature},
      {where(is_positive, dot(gaps, x), 0), {0, 0, 0.25}, {0, 0, 0}},
      {where(is_positive, flatten(cholesky(matrices)), 0), root_slopes, root_curvature},
      {where(is_positive, flatten(inv(matrices)), 0), {0, 0, -1.0 / 16}, {0, 0, 1.0 / 32}},
      {where(is_positive, roots.last[0], 0),
       {0, 0, 0.75 * std::pow(4, -0.25)},
       {0, 0, -0.1875 * std::pow(4, -1.25)}},
      {scan(by_branch, {.sequences = {x}}).outputs[0], root_slopes, root_curvature},
  };
  for (size_t i = 0; i < rows.size(); ++i) {
    const auto& [formula, slopes, curvature] = rows[i];
    const Tensor cost = sum(formula);
    const Doubles point{-1, 0, 4};
    EXPECT_TRUE(are_close(at(x, point, grad(cost, x)), slopes)) << "row " << i;
    EXPECT_TRUE(are_close(at(x, point, hessian_vector_product(cost, x, 1)), curvature))
        << "row " << i;
  }
}

TEST(Gradient, KeepsCurvatureWhereAChosenSlopeIsZero) {
  const Tensor x = scalar("x"), cost = where(x > -1, square(sin(x)), 0);
  EXPECT_TRUE(are_close(at(x, 0.0, hessian(cost, x)), {2}));
}

TEST(Gradient, GivesJacobiansAndHessians) {
  const Tensor x = vector("x"), cost = x[0] * x[0] * x[1] + exp(x[1]);
  const Doubles point{3, 0};
  EXPECT_TRUE(are_close(at(x, point, hessian(cost, x)), {0, 6, 6, 1}));
  EXPECT_TRUE(are_close(at(x, point, hessian_vector_product(cost, x, x)), {0, 18}));
  EXPECT_TRUE(are_close(at(x, point, jvp({x * x}, {x, x}, {1, 2})[0]), {18, 0}));
  const Tensor slopes = jacobian(outer(x, ones({3})) * x[0], x);
  EXPECT_TRUE(are_close(at(x, point, stack(slopes.shape())), {2, 3, 2}));
  EXPECT_TRUE(are_close(at(x, point, slopes(slice(), 0)), {6, 0, 0, 3}));
  EXPECT_TRUE(are_close(at(x, Doubles{}, jacobian(exp(x), x)), {}));
}

TEST(Gradient, IsZeroWhereStoppedOrUnconnected) {
  const Tensor x = vector("x", float32), y = scalar("y");
  const Tensors slopes = grad(sum(cast(x, float64) * stop_gradient(x)) + sum(argsort(x)), {x, y});
  const auto out = function({x, y}, slopes)(std::vector{2.0F, 5.0F}, 1);
  EXPECT_EQ(out[0].data<float>()[1], 5);
  EXPECT_EQ(out[1].item<double>(), 0);
}

TEST(Gradient, SharesTies) {
  const Tensor x = vector("x");
  EXPECT_TRUE(are_close(at(x, Doubles{2, 1, 2}, grad(max(x), x)), {0.5, 0, 0.5}));
  EXPECT_TRUE(are_close(at(x, Doubles{2, INFINITY}, grad(max(x), x)), {0, 1}));
}

TEST(Gradient, ReachesValuesOnTheWay) {
  const Tensor x = vector("x"), y = exp(x);
  const Tensors slopes = grad(sum(log(1 + y)), {y, x});
  EXPECT_TRUE(are_close(at(x, Doubles{std::log(3.0)}, concatenate(slopes)), {0.25, 0.75}));

  const Tensor head = x[slice(0, 2)], kept = identity(head);
  EXPECT_TRUE(are_close(at(x, Doubles{1, 2, 3}, grad(sum(square(head)), head)), {2, 4}));
  EXPECT_ERROR(grad(sum(head) + head[0], head), "wrap it in identity()");
  for (const Tensor& pair : {stack({sum(x), sum(y)}), stack({sum(x), 1.0}), ones({2})}) {
    EXPECT_ERROR(grad(pair[1] * scalar("s"), pair), "wrap it in identity()");
  }
  EXPECT_TRUE(are_close(at(x, Doubles{1, 2, 3}, grad(sum(kept) + kept[0] + x[1], kept)), {2, 1}));
}

TEST(Gradient, ChecksTheShapesThatItAssumes) {
  const Tensor a = vector("a"), b = vector("b");
  const Function f = function({a, b}, {grad(sum(a + b), b)});
  EXPECT_ERROR(f(Doubles(9), Doubles(2)), "shape mismatch");
  EXPECT_ERROR(function({a}, {grad(a[5], a)})(Doubles(2)), "out of bounds");
}

TEST(Gradient, HandlesAVeryDeepGraph) {
  const Tensor x = scalar("x");
  Tensor y = x;
  for (int i = 0; i < 20'000; ++i) y = y + x;
  const auto out = function({x}, {grad(y, x), jvp({y}, {x}, {1})[0]}, kEvaluator)(1);
  EXPECT_EQ(out[0].item<double>(), 20'001);
  EXPECT_EQ(out[1].item<double>(), 20'001);
}

TEST(Vectorize, BroadcastsSeveralBatchAxes) {
  const Tensor a = vector("a"), b = scalar("b"),
               rows = tensor("rows", float64, {unknown, 1, unknown});
  const Tensor y = vectorize({sum(a[a > b])}, {{a, rows}, {b, arange(3.0)}})[0];
  const Doubles data{1, 2, 0.5, 5};
  EXPECT_TRUE(are_close(at(rows, {data, {2, 1, 2}}, y), {3, 2, 0, 5.5, 5, 5}));
  EXPECT_TRUE(are_close(at(rows, {Doubles{}, {0, 1, 2}}, y), {}));
}

TEST(Vectorize, ReportsTheMemberThatFails) {
  const Tensor i = scalar("i", int64), batch = vector("batch", int64);
  const Tensor picked = vectorize({arange(3.0)[i]}, {{i, batch}})[0];
  EXPECT_TRUE(are_close(at(batch, std::vector<int64_t>{2, -3}, picked), {2, 0}));
  EXPECT_ERROR(at(batch, std::vector<int64_t>{1, 7, 9}, picked), "index 7 is out of bounds");
}

TEST(Scan, ReadsTaps) {
  const Tensor n = scalar("n", int64), start = constant(Doubles{0, 1});
  const ScanResult fibonacci =
      scan([](T a, T b) { return a + b; }, {.outputs_info = {{start, {-2, -1}}}, .n_steps = n});
  EXPECT_TRUE(are_close(at(n, 5, fibonacci.outputs[0]), {1, 2, 3, 5, 8}));
  EXPECT_TRUE(are_close(at(n, 0, fibonacci.outputs[0]), {}));
  EXPECT_TRUE(are_close(at(n, 0, fibonacci.last[0]), {1}));
  EXPECT_ERROR(at(n, -1, fibonacci.last[0]), "negative");

  const Tensor x = vector("x");
  const auto digits = [](const Tensors& taps) { return 10 * taps[0] + taps[1]; };
  const ScanResult windows = scan(digits, {.sequences = {{x, {-1, 1}}}, .go_backwards = true});
  EXPECT_TRUE(are_close(at(x, Doubles{1, 2, 3, 4}, windows.outputs[0]), {24, 13}));
  EXPECT_TRUE(are_close(at(x, Doubles{1}, windows.outputs[0]), {}));
}

TEST(Scan, StopsEarly) {
  const Tensor x = scalar("x");
  const ScanResult powers = scan([&](auto power) { return until(power * x > 20, power * x); },
                                 {.outputs_info = {1.0}, .n_steps = 6});
  EXPECT_TRUE(are_close(at(x, 3, powers.outputs[0]), {3, 9, 27}));
  EXPECT_TRUE(are_close(at(x, 3, grad(powers.outputs[0][-1], x)), {27}));
  EXPECT_TRUE(are_close(at(x, 1, grad(sum(powers.outputs[0]), x)), {21}));
}

TEST(Scan, HasDerivativesOfHighOrder) {
  const Tensor x = scalar("x");
  Tensor power = scan([&](T p) { return p * x; }, {.outputs_info = {1.0}, .n_steps = 5}).last[0];
  for (const double expected : {80, 160, 240, 240}) {
    power = grad(power, x);
    EXPECT_TRUE(are_close(at(x, 2, power), {expected}));
  }
}

TEST(Scan, RunsForwardOnceForAValueAndItsDerivatives) {
  const Tensor x = vector("x");
  const Tensor cost =
      scan([](T e, T s) { return sin(s * e); }, {.sequences = {x}, .outputs_info = {1.0}}).last[0];
  const ir::Values merged =
      autodiff::merge_loops(api::values_of({cost, grad(cost, x), jvp({cost}, {x}, {x})[0]}));
  EXPECT_EQ(std::ranges::count(topological_order(merged), ir::Op::Loop, &ir::Node::op), 2);
  // A tangent that is the loop's own result cannot join it.
  const Tensor along_itself = jvp({cost}, {x}, {cost})[0];
  EXPECT_TRUE(
      are_close(at(x, Doubles{2}, cost + along_itself), {std::sin(2.0) * (1 + std::cos(2.0))}));
}

TEST(Scan, NamesMistakes) {
  const Tensor x = vector("x"), v = tensor("v", float64, {2});
  const auto add = [](T a, T b) { return a + b; };
  EXPECT_ERROR(scan(add, {.sequences = {x}}),
               "takes 2 tensors, but the sequences and states give 1");
  EXPECT_ERROR(scan(add, {.outputs_info = {x, x}}), "needs n_steps or a sequence");
  EXPECT_ERROR(scan(add, {.sequences = {x}, .outputs_info = {0}}), "must be int64, but is float64");
  EXPECT_ERROR(scan(add, {.outputs_info = {x, x}, .n_steps = 1}), "returns 1 outputs");
  EXPECT_ERROR(scan(add, {.sequences = {v, v}, .n_steps = 3}), "a sequence allows only 2");
  EXPECT_ERROR(scan([](T s) { return s[slice(1)]; }, {.outputs_info = {v}, .n_steps = 1}),
               "in scan(float64[2], float64[1])");
  Tensor leaked;
  scan([&](T e) { return leaked = e; }, {.sequences = {x}});
  EXPECT_ERROR(function({x}, {leaked}), "outside that loop");
}

}  // namespace
}  // namespace tenfold::testing

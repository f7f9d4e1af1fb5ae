#include "math/definitions.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "eval/evaluate.h"
#include "graph/traverse.h"
#include "math/toolkit.h"

namespace tenfold::math {
namespace {

using namespace ir;

/// With each function replaced by its definition, as a back end does it.
Values expanded(const Values& roots) {
  return rewrite(roots, [](const Value& x, const Node&) {
    if (role_of(x.op()) != Role::Function) return Value();
    return expanded(inline_graph(definition(x.op(), x.input(0).dtype()), x->inputs))[0];
  });
}

/// Whether any operation behind these is as asked, in rare paths and loops too.
bool contains(const Values& roots, const std::function<bool(const Node&)>& is_wanted) {
  const Values basic = expanded(roots);
  return std::ranges::any_of(topological_order(basic), [&](const Node* node) {
    return is_wanted(*node) || (node->op == Op::Iterate &&
                                contains(node->payload<IterationStep>().graph.results, is_wanted));
  });
}

int count_of(Op op, const Values& roots) {
  const Values basic = expanded(roots);
  return static_cast<int>(std::ranges::count(topological_order(basic), op, &Node::op));
}

TEST(Definitions, OnlyTheRareFunctionsCallTheHost) {
  const std::set rare{Op::GammaIncInv,   Op::GammaIncCInv,  Op::BetaIncInv, Op::BesselJ,
                      Op::BesselIScaled, Op::BesselKScaled, Op::Hyp2F1};
  for (int i = static_cast<int>(Op::FloorDiv); role_of(static_cast<Op>(i)) == Role::Function; ++i) {
    const auto op = static_cast<Op>(i);
    for (const DType dtype : {DType::Float16, DType::Float32, DType::Float64}) {
      const Values& results = definition(op, dtype).results;
      EXPECT_EQ(results.at(0).type(), Type{dtype}) << name_of(op);
      EXPECT_EQ(contains(results, [](const Node& node) { return node.op == Op::Foreign; }),
                rare.contains(op))
          << name_of(op);
    }
  }
}

TEST(Definitions, CommonFunctionsOfFloat32NeedNoFloat64) {
  for (const Op op : {Op::Exp, Op::Log, Op::Pow, Op::Tanh, Op::Softplus, Op::Log1mexp, Op::Erf,
                      Op::Erfc, Op::Erfcx, Op::Erfinv, Op::Erfcinv, Op::NdtriExp, Op::Gamma,
                      Op::Lgamma, Op::Digamma, Op::Trigamma, Op::BesselI0, Op::BesselI1}) {
    // Below 0 these two take float64, except on a back end that may lack it.
    const Fma rounding = op == Op::Lgamma || op == Op::Digamma ? Fma::RoundsTwice : Fma::Fused;
    EXPECT_FALSE(contains(definition(op, DType::Float32, rounding).results, [](const Node& node) {
      return node.type.dtype == DType::Float64;
    })) << name_of(op);
  }
}

TEST(Definitions, FunctionsShareWorkWithTheirDerivatives) {
  const Value x = parameter({DType::Float64});
  const Values logistic{apply(Op::Sigmoid, x), apply(Op::Sigmoid, -x), apply(Op::Softplus, x),
                        apply(Op::Softplus, -x)};
  EXPECT_EQ(count_of(Op::Shl, logistic), count_of(Op::Shl, {exp(x)}));
  EXPECT_EQ(count_of(Op::Shr, {apply(Op::Lgamma, x), apply(Op::Digamma, x)}),
            count_of(Op::Shr, {log(x)}));
  const Value sine = apply(Op::Sin, x);
  EXPECT_EQ(count_of(Op::Fma, {sine, apply(Op::Cos, x)}), count_of(Op::Fma, {sine}));
}

template <class T>
T evaluated(Op op, std::initializer_list<T> arguments) {
  Values operands;
  for (const T argument : arguments) operands.push_back(constant(dtype_of<T>(), argument));
  return eval::evaluate({{}, {elementwise(op, operands)}})[0].template item<T>();
}

template <class T>
void check_exponent_operations() {
  using Limits = std::numeric_limits<T>;
  const T infinity = Limits::infinity(), above_one = 1 + Limits::epsilon();
  for (const T x : {Limits::denorm_min(), 11 * Limits::denorm_min(), Limits::min(), T{0.75},
                    above_one, T{1.5}, T{1000}, Limits::max()}) {
    EXPECT_EQ(evaluated(Op::Exponent, {-x}), std::logb(x));
    const T fraction = std::scalbn(x, -std::ilogb(x));
    EXPECT_EQ(evaluated(Op::Mantissa, {x}), fraction < 1.5 ? fraction : fraction / 2);
    EXPECT_TRUE(std::isnan(evaluated(Op::Mantissa, {-x})));
    for (int n = -3 * Limits::max_exponent; n < 3 * Limits::max_exponent; n += 13) {
      EXPECT_EQ(evaluated(Op::Scale, {-x, n + T{0.5}}), std::ldexp(-x, n)) << x << " " << n;
    }
  }
  EXPECT_EQ(evaluated<T>(Op::Exponent, {0}), -infinity);
  EXPECT_EQ(evaluated(Op::Exponent, {-infinity}), infinity);
  EXPECT_EQ(evaluated(Op::Mantissa, {infinity}), 1);
  EXPECT_EQ(evaluated<T>(Op::Mantissa, {-0.0}), -1);
  EXPECT_EQ(evaluated(Op::Scale, {Limits::quiet_NaN(), -infinity}), 0);
  EXPECT_EQ(evaluated(Op::Scale, {Limits::quiet_NaN(), infinity}), infinity);
  EXPECT_TRUE(std::isnan(evaluated<T>(Op::Scale, {0, infinity})));
  EXPECT_TRUE(std::isnan(evaluated<T>(Op::Scale, {1, Limits::quiet_NaN()})));
}

TEST(Definitions, ExponentOperationsAreExact) {
  check_exponent_operations<float>();
  check_exponent_operations<double>();
}

}  // namespace
}  // namespace tenfold::math

// First and second derivatives against extrapolated finite differences, forward mode against
// reverse mode, and batches against their members.
#include "harness.h"

#include <random>
#include <set>

#include "api/expression.h"
#include "graph/traverse.h"
#include "tensors.h"

namespace tenfold::testing {
namespace {

/// Between two ways of computing one number exactly.
constexpr double kRounding = 1e-10;
/// Against finite differences.
constexpr double kDifferences = 1e-8;
constexpr double kStep = 1e-3;
constexpr int64_t kBatch = 3;

using Arrays = std::vector<Array>;

Array draw(const Domain& domain, std::mt19937_64& generator) {
  Array array(float64, domain.shape);
  for (double& value : std::span(array.data<double>(), array.size())) {
    value = domain.low + (domain.high - domain.low) * std::ldexp(generator() >> 11, -53);
  }
  return array;
}

Arrays run(const Function& f, const Arrays& arguments) {
  return f.call(std::vector<Argument>(arguments.begin(), arguments.end()));
}

Tensor inner(const Tensors& a, const Tensors& b) {
  Tensor total = 0.0;
  for (size_t i = 0; i < a.size(); ++i) total += sum(a[i] * b[i]);
  return total;
}

/// A case's graph, on inputs of unknown lengths, and a point with a direction.
struct Problem {
  explicit Problem(const Case& source) {
    for (const Domain& domain : source.inputs) {
      std::vector<int64_t> shape;
      for (const int64_t length : domain.shape) shape.push_back(length == 1 ? 1 : unknown);
      inputs.push_back(tensor("x", float64, shape));
      point.push_back(draw(domain, generator));
      moves.push_back(draw({domain.shape}, generator));
      direction.push_back(constant(moves.back()));
    }
    Tensors padded = inputs;
    padded.resize(3);
    output = source.formula(padded[0], padded[1], padded[2]);
    cost = sum(flatten(output) * sin(1.0 + arange(output.size())));
  }

  /// Central differences of a function's outputs along the direction, to the sixth order.
  Doubles slopes(const Function& f) const {
    Doubles totals;
    for (const auto& [steps, weight] :
         {std::pair(1, 45), {2, -9}, {3, 1}, {-1, -45}, {-2, 9}, {-3, -1}}) {
      Arrays moved;
      for (size_t i = 0; i < point.size(); ++i) {
        double* elements = moved.emplace_back(Array::copy_of(point[i].view())).data<double>();
        for (int64_t k = 0; k < point[i].size(); ++k) {
          elements[k] += steps * kStep * moves[i].data<double>()[k];
        }
      }
      const Arrays values = run(f, moved);
      totals.resize(values.size());
      for (size_t i = 0; i < values.size(); ++i)
        totals[i] += weight * values[i].item<double>() / (60 * kStep);
    }
    return totals;
  }

  Tensor forward(const Tensor& scalar) const { return jvp({scalar}, inputs, direction)[0]; }
  Tensor reverse(const Tensor& scalar) const { return inner(grad(scalar, inputs), direction); }

  std::mt19937_64 generator{1};
  Tensors inputs, direction;
  Arrays point, moves;
  Tensor output, cost;
};

class Rule : public ::testing::TestWithParam<size_t> {
 public:
  static const std::vector<Case>& cases() {
    static const std::vector<Case> all = all_cases();
    return all;
  }
  const Case& source = cases()[GetParam()];
};

TEST_P(Rule, HasTheRightDerivatives) {
  const Problem p(source);
  const Tensor forward = p.forward(p.cost), reverse = p.reverse(p.cost);
  const Tensors exact{
      forward,           p.forward(forward), reverse, p.reverse(reverse), p.forward(reverse),
      p.reverse(forward)};
  Doubles found;
  for (const Array& value : run(function(p.inputs, exact, kEvaluator), p.point))
    found.push_back(value.item<double>());
  const double first = found[0], second = found[1];
  ASSERT_TRUE(std::isfinite(first) && std::isfinite(second));
  EXPECT_TRUE(are_close(found, {first, second, first, second, second, second}, kRounding, 1));
  EXPECT_TRUE(are_close({first, second},
                        p.slopes(function(p.inputs, {p.cost, reverse}, kEvaluator)), kDifferences,
                        1));
  const Array compiled = run(function(p.inputs, {p.cost, reverse}), p.point)[1];
  EXPECT_TRUE(are_close(elements(compiled), {first}, kRounding, 1));
}

TEST_P(Rule, VectorizesInEachInput) {
  Problem p(source);
  const Tensors outputs{p.output, grad(p.cost, p.inputs[0])};
  const Function single = function(p.inputs, outputs, kEvaluator);
  // Each input on its own, then all together.
  for (size_t chosen = p.inputs.size() == 1; chosen <= p.inputs.size(); ++chosen) {
    Tensors inputs = p.inputs;
    Arrays batches = p.point;
    std::vector<Arrays> members(kBatch, p.point);
    std::vector<Replacement> replacements;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (i != chosen && chosen != inputs.size()) continue;
      std::vector<int64_t> shape = inputs[i].static_shape();
      shape.insert(shape.begin(), unknown);
      replacements.push_back({p.inputs[i], inputs[i] = tensor("batch", float64, shape)});
      Domain domain = source.inputs[i];
      domain.shape.insert(domain.shape.begin(), kBatch);
      batches[i] = draw(domain, p.generator);
      for (int64_t k = 0; k < kBatch; ++k) {
        members[k][i] = Array(float64, p.point[i].shape(),
                              batches[i].data<double>() + k * p.point[i].size(), nullptr);
      }
    }
    const Arrays found =
        run(function(inputs, vectorize(outputs, replacements), kEvaluator), batches);
    Doubles expected[2];
    for (const Arrays& member : members) {
      const Arrays results = run(single, member);
      for (const int k : {0, 1})
        std::ranges::copy(elements(results[k]), std::back_inserter(expected[k]));
    }
    for (const int k : {0, 1}) {
      EXPECT_TRUE(are_close(elements(found[k]), expected[k], kRounding, 1))
          << "input " << chosen << ", output " << k;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Rule, ::testing::Range<size_t>(0, Rule::cases().size()),
                         [](const auto& index) { return Rule::cases()[index.param].name; });

TEST(Rules, CoverEveryPrimitive) {
  using ir::Op;
  // These give no floats, or have no derivative.
  std::set<Op> covered{Op::Bitcast, Op::And,          Op::Or,         Op::Xor,
                       Op::Not,     Op::Shl,          Op::Shr,        Op::Lookup,
                       Op::Foreign, Op::StopGradient, Op::BatchedCall};
  for (const Case& source : Rule::cases()) {
    const ir::Values output{api::value_of(Problem(source).output)};
    for (const ir::Node* node : topological_order(output)) covered.insert(node->op);
  }
#define EXPECT_COVERED(op, name, role, arity) EXPECT_TRUE(covered.contains(Op::op)) << (name);
  TENFOLD_OPS(EXPECT_COVERED)
}

}  // namespace
}  // namespace tenfold::testing

// On random graphs: a batch equals its members, and reverse mode is the transpose of forward mode.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "autodiff/differentiate.h"
#include "autodiff/merge_loops.h"
#include "autodiff/vectorize.h"
#include "differential/random_graph.h"
#include "eval/evaluate.h"
#include "graph/control.h"
#include "graph/elementwise.h"
#include "graph/print.h"

namespace tenfold::testing {
namespace {

using namespace ir;

int seed_count() {
  const char* count = std::getenv("TENFOLD_FUZZ_COUNT");
  return count ? std::atoi(count) : 500;
}

/// Calls `test` with each random graph that runs without an error, and its arguments.
template <class Test>
void for_each_graph(const Test& test) {
  for (int seed = 0; seed < seed_count() && !::testing::Test::HasFailure(); ++seed) {
    RandomGraph random(seed, 1 + seed * 7 % 24);
    const std::vector<Array> arguments = random.arguments();
    try {
      eval::evaluate(random.graph(), arguments);
    } catch (const Error&) {
      continue;
    }
    SCOPED_TRACE("seed " + std::to_string(seed) + "\n" + to_string(random.graph()));
    EXPECT_NO_THROW(test(random.graph(), arguments));
  }
}

/// Small whole numbers that differ from element to element.
Value pattern(const Type& type) {
  const Value positions = reshape(iota(size_of(type.shape)), type.shape);
  return cast((positions * 5 & 7) - 3, type.dtype);
}

Value total(const Value& x) { return reduce_all(cast(x, DType::Float64), Combine::Add); }

TEST(Transforms, BatchesEqualTheirMembers) {
  for_each_graph([](const Graph& graph, const std::vector<Array>& arguments) {
    ValueMap batches, others;
    Values results;
    for (const Value& x : graph.parameters) {
      if (!is_float(x.dtype()) && x.dtype() != DType::Bool) continue;
      others[x] = pattern(x.type());
      batches[x] = concat({expand_dims(x, {0}), expand_dims(others[x], {0})}, 0);
    }
    const Values batched = autodiff::vectorize(graph.results, batches, 2);
    const Values members[]{graph.results, substitute(graph.results, others)};
    // There is no batch if a member fails, or has other shapes.
    Values second;
    for (size_t i = 0; i < batched.size(); ++i) {
      second.push_back(conform(members[1][i], members[0][i].shape(), "test"));
    }
    try {
      eval::evaluate({graph.parameters, second}, arguments);
    } catch (const Error&) {
      return;
    }
    for (size_t i = 0; i < batched.size(); ++i) {
      for (const int k : {0, 1}) {
        const Value &member = members[k][i], row = squeeze(slice(batched[i], 0, {k, 1}), {0});
        const Value found = conform(row, member.shape(), "test");
        results.push_back(total(ne(found, member) & ~(is_nan(found) & is_nan(member))));
      }
    }
    for (const Array& differences : eval::evaluate({graph.parameters, results}, arguments)) {
      EXPECT_EQ(differences.item<double>(), 0);
    }
  });
}

TEST(Transforms, ReverseModeIsTheTransposeOfForwardMode) {
  int compared = 0;
  for_each_graph([&](const Graph& graph, const std::vector<Array>& arguments) {
    const auto patterns = [](const Values& values) {
      Values all;
      for (const Value& x : values) all.push_back(pattern(x.type()));
      return all;
    };
    const auto weighted = [](const Values& values) {
      Value sum = constant(DType::Float64, 0);
      for (const Value& x : values) sum = x ? sum + total(x * pattern(x.type())) : sum;
      return sum;
    };
    const Values &x = graph.parameters, &y = graph.results;
    // A call has no derivative, and float16 rounds too coarsely to compare two of them.
    const auto is_unfit = [](const Node* node) {
      return node->op == Op::Call || node->type.dtype == DType::Float16;
    };
    if (std::ranges::any_of(topological_order(y), is_unfit)) return;
    const Values sums = autodiff::merge_loops({weighted(autodiff::push_forward(y, x, patterns(x))),
                                               weighted(autodiff::pull_back(y, x, patterns(y)))});
    const std::vector<Array> found = eval::evaluate({x, sums}, arguments);
    const double forward = found[0].item<double>(), reverse = found[1].item<double>();
    if (!std::isfinite(forward) || !std::isfinite(reverse)) return;
    // Some of the graphs compute in float32.
    EXPECT_NEAR(reverse, forward, 1e-4 * (1 + std::abs(forward)));
    compared += forward != 0;
  });
  EXPECT_GT(compared, seed_count() / 10);
}

}  // namespace
}  // namespace tenfold::testing

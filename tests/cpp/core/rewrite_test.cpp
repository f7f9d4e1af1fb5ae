// Graphs are interned, so a rewrite's result is compared with the wanted graph by address.
#include "core/graphs.h"
#include "eval/evaluate.h"
#include "graph/traverse.h"
#include "rewrite/algebra.h"
#include "rewrite/constants.h"
#include "rewrite/fold.h"
#include "rewrite/prune.h"
#include "rewrite/reciprocal.h"
#include "rewrite/speculate.h"
#include "rewrite/tabulate.h"

namespace tenfold::testing {
namespace {

using namespace ir;
using namespace rewriting;

class Rewrite : public ::testing::Test {
 protected:
  using Pass = Values (*)(const Values&);

  static ::testing::AssertionResult turns(Pass pass, const Value& before, const Value& after) {
    const Value found = pass({before})[0];
    if (found == after) return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << "found, wanted:\n"
                                         << to_string(Graph{{}, {found, after}});
  }
  static ::testing::AssertionResult keeps(Pass pass, const Value& x) { return turns(pass, x, x); }

  static Values algebra(const Values& results) { return apply_algebra(results, Cost::PerPass); }
  static Values fold(const Values& results) {
    return fold_constants(
        results, [](const Values& values, double) { return eval::evaluate({{}, values}); });
  }

  const Value x = real({100}), y = real({100}), s = real(), matrix = real({100, 3});
};

TEST_F(Rewrite, Arithmetic) {
  EXPECT_TRUE(turns(algebra, x + -y * x, x - y * x));
  EXPECT_TRUE(turns(algebra, x / 4, x * 0.25));
  EXPECT_TRUE(turns(algebra, elementwise(Op::Pow, {x, constant(x.dtype(), 2)}), x * x));
  EXPECT_TRUE(turns(algebra, select(s > 0, select(s > 0, x, s), y), select(s > 0, x, y)));
  // None of these is what it seems where x is NaN or infinite, or once it is rounded.
  for (const Value& same : {x * 0, x - x, x / x, x / 3, exp(log(x))}) {
    EXPECT_TRUE(keeps(algebra, same));
  }
}

TEST_F(Rewrite, Reductions) {
  EXPECT_TRUE(turns(algebra, total(transpose(matrix, {1, 0})), total(matrix)));
  EXPECT_TRUE(turns(algebra, total(concat({x, -y}, 0)), total(x) - total(y)));
  EXPECT_TRUE(turns(algebra, total(broadcast(s, {7})), s * 7));
  EXPECT_TRUE(
      turns(algebra, total(select(s > 0, x, -INFINITY)), select(s > 0, total(x), -INFINITY)));
  // With no elements this sum is 0, and not NaN.
  EXPECT_TRUE(keeps(algebra, total(broadcast(s * INFINITY, {symbolic_extent()}))));
  EXPECT_TRUE(turns(algebra, total(broadcast(s, Shape(3, int64_t{1} << 40))), s * 0x1p120));
}

TEST_F(Rewrite, Indexing) {
  const Value blank = zeros({x.dtype(), {200}});
  const Value half = update(blank, {{100, 100}}, y, Combine::Add);
  EXPECT_TRUE(turns(algebra, update(half, {{0, 100}}, x, Combine::Add), concat({x, y}, 0)));
  const Value odd = constant(array_from({50}, [](int64_t i) { return 2 * i + 1; }));
  EXPECT_TRUE(turns(algebra, gather(x, {odd}), slice(x, 0, {1, 50, 2})));
  EXPECT_TRUE(turns(algebra, scatter(x, {iota(100)}, y, Combine::Max), max(x, y)));
  const Value picked = gather(matrix, {iota(100), parameter({DType::Int64, {100}})});
  EXPECT_EQ(algebra({picked})[0].op(), Op::Select);
}

TEST_F(Rewrite, FoldingLeavesPatternsAndFailures) {
  const Value data = constant(waves({100}));
  const Value squares = constant(eval::evaluate({{}, {data * data}})[0]);
  EXPECT_TRUE(turns(fold, x + data * data, x + squares));
  EXPECT_TRUE(keeps(fold, x + cast(iota(100) * 2, x.dtype())));
  const Value failing =
      check(data, total(data * data) < 0, CheckKind::Guard, {ErrorKind::Value, {""}});
  const Values folded = fold({failing, x + data * data});
  EXPECT_EQ(folded[0].op(), Op::Check);
  EXPECT_EQ(folded[1], x + squares);
}

TEST_F(Rewrite, ConstantsAreSharedAndNarrowed) {
  const Value data = constant(waves({100, 3}));
  const Value turned = constant(eval::evaluate({{}, {transpose(data, {1, 0})}})[0]);
  EXPECT_EQ(compact_constants({data, turned})[1], transpose(data, {1, 0}));
  const auto stored_as = [](double last) {
    const auto element = [&](int64_t i) { return i == 39999 ? last : static_cast<double>(i % 7); };
    const Value stored = compact_constants({constant(array_from({40000}, element))})[0];
    return stored.op() == Op::Cast ? stored.input(0).dtype() : stored.dtype();
  };
  EXPECT_EQ(stored_as(1), DType::Int8);
  EXPECT_EQ(stored_as(-0.0), DType::Float32);
  EXPECT_EQ(stored_as(0.1), DType::Float64);
}

TEST_F(Rewrite, CostlyFunctionsOfFewValuesAreLookedUp) {
  const auto lgamma = [](const Value& a) { return elementwise(Op::Lgamma, {a}); };
  const Value group = parameter({DType::Int64, {1000}});
  const Value picked = gather(x, {group});
  EXPECT_TRUE(
      turns(tabulate, lgamma(picked + s) * gather(y, {group}), gather(lgamma(x + s) * y, {group})));
  EXPECT_TRUE(keeps(tabulate, exp(picked)));
  EXPECT_TRUE(keeps(tabulate, lgamma(picked + real({1000}))));
  EXPECT_TRUE(keeps(tabulate, lgamma(constant(waves({1000})) + s)));

  const Value counts = constant(array_from({1000}, [](int64_t i) { return 1.0 * (i % 7); }));
  const Value found = tabulate({lgamma(counts + s)})[0];
  ASSERT_EQ(found.op(), Op::Gather);
  EXPECT_EQ(found.input(0).extent(0), 7);
}

TEST_F(Rewrite, PruningKeepsWhatAUsedCarryNeeds) {
  Loop loop(100);
  const Value unused = loop.add_carry(s), helper = loop.add_carry(-s),
              used = loop.add_carry(exp(s));
  loop.carries[0].next = unused + loop.add_sequence(x);
  loop.carries[1].next = helper + loop.add_sequence(y);
  loop.carries[2].next = used * helper;
  loop.stacked = {unused};
  const Value before = loop.finish()[2];
  loop.carries.erase(loop.carries.begin());
  loop.sequences.erase(loop.sequences.begin());
  loop.stacked.clear();
  EXPECT_TRUE(turns(prune_unused_results, before, loop.finish()[1]));
  EXPECT_TRUE(turns(prune_unused_results, branch(s > 0, {x, exp(x)}, {y, exp(y)})[1],
                    branch(s > 0, {exp(x)}, {exp(y)})[0]));
}

TEST_F(Rewrite, ReciprocalsLeaveQuotientsWhoseLastBitShows) {
  const Value z = x / s;
  EXPECT_FALSE(keeps(multiply_by_reciprocals, total(exp(z * z - y))));
  EXPECT_FALSE(keeps(multiply_by_reciprocals, total(select(z > 0, z, y))));
  for (const Value& exact :
       {z, total(x / y), total(floor(z)), total(log1p(-z)), total(select(z < 3, x, y)),
        total(select(z + 1 < 4, x, y)), total(select(2 * (z - 3) < 0, x, y)), total(sqrt(y - z)),
        total(elementwise(Op::Sign, {z - y})), total(select(eq(max(z, y), 3), x, y))}) {
    EXPECT_TRUE(keeps(multiply_by_reciprocals, exact));
  }
}

TEST_F(Rewrite, ReciprocalsHoldForExtremeDivisors) {
  const runtime::Function function({{x, s}, {total(x / s)}}, {});
  for (const double divisor : {5e-324, 1e-310, -1e-305, 1.7e308, 0.0, HUGE_VAL, std::nan("")}) {
    const Array same = array_from({100}, [&](int64_t) { return divisor; });
    EXPECT_TRUE(are_close(elements(run(function, {same, number(divisor)})[0]),
                          {100 * (divisor / divisor)}));
  }
}

TEST_F(Rewrite, SpeculationAssumesThatChecksPassAndRecovers) {
  const Value valid = reduce_all(x > -2, Combine::And);
  const Graph graph{{x}, {select(valid, exp(x), -INFINITY)}};
  EXPECT_EQ(speculate(graph).value().results[0].input(0), exp(x));
  EXPECT_FALSE(speculate({{x, y}, {select(valid, x, y)}}));
  const runtime::Function function(graph, {});
  for (const double level : {0.0, -3.0, 0.0}) {
    const Array values = array_from({100}, [&](int64_t i) { return i == 99 ? level : 0; });
    EXPECT_EQ(elements(run(function, {values})[0]), Doubles(100, level < 0 ? -INFINITY : 1));
  }
}

}  // namespace
}  // namespace tenfold::testing

// What the speed rests on, as facts about programs rather than as timings.
#include "backend/cpu/cpu.h"
#include "backend/cpu/jit.h"
#include "core/graphs.h"
#include "differential/random_graph.h"
#include "loops/lower.h"
#include "loops/memory.h"
#include "ops/indexing.h"

namespace tenfold::testing {
namespace {

using namespace ir;

size_t occurrences(const std::string& words, const std::string& whole) {
  size_t count = 0;
  for (size_t at = 0; (at = whole.find(words, at)) != std::string::npos; ++at) ++count;
  return count;
}

/// A Poisson density and its gradient, checked as PyMC checks them.
Graph poisson_regression(int64_t rows) {
  const Value beta = real({3}), design = real({rows, 3}), counts = real({rows});
  const Value eta = reshape(matmul(design, reshape(beta, {3, 1})), {rows}), rate = exp(eta);
  const Value valid = reduce_all(rate >= 0, Combine::And);
  const Value terms = counts * eta - rate - elementwise(Op::Lgamma, {counts + 1});
  const Value slopes = select(valid, counts - rate, 0);
  return {{beta, design, counts},
          {total(select(valid, terms, -INFINITY)), matmul(reshape(slopes, {1, rows}), design)}};
}

TEST(Fusion, ADensityAndItsGradientShareOnePassOverFixedData) {
  const runtime::Function general(poisson_regression(4000), {});
  const Array beta = waves({3}), design = waves({4000, 3});
  const Array counts = array_from({4000}, [](int64_t i) { return static_cast<double>(i % 9); });
  const auto prepared = general.prepare({{1, design}, {2, counts}});
  const auto wanted = run(general.graph(), {beta, design, counts}, kEvaluator);
  for (const auto& found : {run(general, {beta, design, counts}), run(*prepared, {beta})}) {
    EXPECT_TRUE(are_close(elements(found[0]), elements(wanted[0])));
    EXPECT_TRUE(are_close(elements(found[1]), elements(wanted[1]), 1e-12));
  }
  EXPECT_EQ(occurrences("< 4000", general.describe()), 1U) << general.describe();
  EXPECT_EQ(occurrences("< 4000", prepared->describe()), 1U) << prepared->describe();
  // Of the two functions here, only lgamma has a rare path, and it is gone.
  EXPECT_GT(occurrences("iterate", general.describe()), 0U);
  EXPECT_EQ(occurrences("iterate", prepared->describe()), 0U);
}

TEST(Fusion, FixedIndicesAreCheckedOnce) {
  const Value effects = real({50}), groups = parameter({DType::Int64, {1000}});
  const runtime::Function general({{effects, groups}, {total(ops::index(effects, {groups}))}}, {});
  const auto with_groups = [&](int64_t count) {
    return general.prepare({{1, array_from({1000}, [&](int64_t i) { return i * 7 % count; })}});
  };
  const auto prepared = with_groups(50);
  run(*prepared, {waves({50})});
  EXPECT_EQ(occurrences("check", prepared->describe()), 0U);
  EXPECT_ERROR(run(*with_groups(51), {waves({50})}), "index 50 is out of bounds");
}

size_t workspace_bytes(const Graph& graph) {
  const loops::Program program = loops::lower(graph, {});
  return plan_memory(program, std::vector<bool>(program.buffers.size())).workspace_bytes;
}

TEST(Workspace, IsReusedAlongAChain) {
  const Value x = real({1000});
  Value y = x;
  for (int i = 0; i < 30; ++i) y = sort(y * 2);
  EXPECT_LT(workspace_bytes({{x}, {y}}), 3 * 8000U);
}

TEST(Workspace, HoldsNoCopyForAnUpdateInALoop) {
  const Value x = real({1000});
  Loop loop(999);
  const Value state = loop.add_carry(x);
  const Value last = slice(state, 0, {Extent(loop.index), 1});
  loop.carries[0].next = update(state, {{Extent(loop.index + 1), 1}}, last, Combine::Add);
  EXPECT_LT(workspace_bytes({{x}, {loop.finish()[0]}}), 1000U);
}

TEST(Schedule, PlacesAPieceOnceTheLengthsBeforeItAreKnown) {
  const Value x = real({30}), one = real({1});
  const Value first = slice(x, 0, {0, Extent(total(cast(x > 0.9, DType::Int64)))});
  const Graph graph{{x, one}, {concat({first, one, -one, one + 1}, 0)}};
  const std::vector arguments{array_from({30}, [](int64_t i) { return i < 2 ? 5.0 : 0.0; }),
                              array_from({1}, [](int64_t) { return 7.0; })};
  const Array joined = run(graph, arguments)[0];
  EXPECT_EQ(std::vector(joined.data<double>(), joined.data<double>() + joined.size()),
            (std::vector<double>{5, 5, 7, -7, 8}));
}

TEST(Threads, DoNotChangeASingleBit) {
  constexpr int64_t kRows = 400003;
  const Value x = real({symbolic_extent()}), groups = parameter({DType::Int64, x.shape()});
  const Value table = expand_dims(x, {1}) * cast(iota(20), x.dtype());
  const Graph graph{{x, groups},
                    {total(exp(x)), reduce(table, Combine::Add, {0}), exp(x),
                     scatter(zeros({x.dtype(), {100}}), {groups}, exp(x), Combine::Add)}};
  const auto bytes_with = [&](int threads) {
    const runtime::Function function(graph, {.cpu = {.threads = threads}});
    std::string bytes;
    for (const int64_t rows : {kRows, kRows + 1}) {
      const Array labels = array_from({rows}, [](int64_t i) { return i * i % 100; });
      for (const Array& result : run(function, {waves({rows}), labels})) {
        bytes.append(static_cast<const char*>(result.raw()), result.bytes());
      }
      EXPECT_GT(occurrences("chunks", function.describe()), 0U);
    }
    return bytes;
  };
  const std::string alone = bytes_with(1);
  for (const int threads : {2, 3, 16}) EXPECT_TRUE(bytes_with(threads) == alone) << threads;
}

TEST(Targets, OtherMachinesGetCodeFromTheSameGraphs) {
  const std::vector<std::pair<cpu::Machine, std::string>> machines{
      {{"arm64-apple-macosx13.0", "apple-m1"}, "fmla.2d"},
      {{"aarch64-unknown-linux-gnu", "neoverse-n1"}, "fmla\tv"},
      {{"x86_64-unknown-linux-gnu", "x86-64", "", 128, false}, "mulpd"}};
  for (const auto& [machine, vector_instruction] : machines) {
    const auto code_for = [&, &target = machine](const Graph& graph, cpu::CodeForm form) {
      const loops::Program program = cpu::lower_for(graph, target);
      return generate_code(program, cpu::Layout(program), target, form);
    };
    const std::string assembly = code_for(poisson_regression(1 << 20), cpu::CodeForm::Assembly);
    EXPECT_GT(occurrences(vector_instruction, assembly), 0U) << machine.triple;
    for (uint64_t seed = 0; seed < 25; ++seed) {
      EXPECT_FALSE(code_for(RandomGraph(seed, 12).graph(), cpu::CodeForm::Object).empty());
    }
  }
}

}  // namespace
}  // namespace tenfold::testing

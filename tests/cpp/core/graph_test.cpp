#include <thread>

#include "core/graphs.h"
#include "eval/evaluate.h"
#include "graph/scopes.h"
#include "ops/indexing.h"

namespace tenfold::testing {
namespace {

using namespace ir;

TEST(Interning, MergesEqualComputationsAndNothingElse) {
  const Value x = real({3});
  EXPECT_EQ(exp(x) + 1, 1 + exp(x));
  EXPECT_EQ(ir::constant(waves({5})), ir::constant(waves({5})));
  EXPECT_NE(x, real({3}));
  EXPECT_NE(x * 0.0, x * -0.0);
  EXPECT_NE(reduce(x, Combine::Min, {0}), reduce(x, Combine::Max, {0}));
  EXPECT_NE(ir::constant(waves({2, 3})), ir::constant(waves({3, 2})));
}

TEST(Interning, FreesWhatThreadsBuildAndDropTogether) {
  const Value x = real({3});
  const size_t before = live_node_count();
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int i = 0; i < 2000; ++i) EXPECT_EQ((exp(x) + i % 3).input(0), exp(x));
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(live_node_count(), before);
}

/// Compares `make` with `intern`, which simplifies nothing, on `outer(inner(x, ...), ...)`.
class Peepholes : public ::testing::TestWithParam<DType> {
 protected:
  struct Twins {
    Value simplified, literal;
  };

  /// Null if the operation refuses the types.
  static Twins apply(Op op, const std::vector<Twins>& operands, DType cast_to = {}) {
    Values simplified, literal;
    for (const Twins& operand : operands) {
      simplified.push_back(operand.simplified);
      literal.push_back(operand.literal);
    }
    try {
      const Value x = op == Op::Cast ? cast(simplified[0], cast_to) : elementwise(op, simplified);
      return {x, intern(op, x.type(), literal)};
    } catch (const Error&) {
      return {};
    }
  }

  static std::vector<Twins> steps_from(const Twins& from, const Twins& x) {
    const DType dtype = from.literal.dtype();
    std::vector<Twins> steps;
    for (const Op op : {Op::Neg, Op::Abs, Op::Not}) steps.push_back(apply(op, {from}));
    for (int to = 0; to <= static_cast<int>(DType::Float64); ++to) {
      steps.push_back(apply(Op::Cast, {from}, static_cast<DType>(to)));
    }
    for (const Op op :
         {Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Min, Op::Max, Op::And, Op::Or, Op::Eq, Op::Le}) {
      steps.push_back(apply(op, {from, x}));
      for (const double number : {0.0, -0.0, 1.0, -100.0}) {
        const Value known = ir::constant(dtype, number);
        steps.push_back(apply(op, {from, {known, known}}));
      }
    }
    std::erase_if(steps, [](const Twins& step) { return !step.literal; });
    return steps;
  }
};

TEST_P(Peepholes, AreExact) {
  const std::vector<double> numbers{0, -0.0, 1, -1, 0.3, 100, -128, 255, 7e4, -3e9, 0x1p63, NAN};
  Array values(GetParam(), {std::ssize(numbers)});
  for (size_t i = 0; i < numbers.size(); ++i) {
    Scalar::of(GetParam(), numbers[i])
        .store(static_cast<char*>(values.raw()) + i * size_of(GetParam()));
  }
  const Value x = parameter({GetParam(), {values.size()}});
  for (const Twins& inner : steps_from({x, x}, {x, x})) {
    for (const auto& [simplified, literal] : steps_from(inner, {x, x})) {
      if (simplified == literal) continue;
      const auto both = eval::evaluate({{x}, {simplified, literal}}, {&values, 1});
      ASSERT_EQ(std::memcmp(both[0].raw(), both[1].raw(), both[0].bytes()), 0)
          << to_string(Graph{{x}, {simplified, literal}});
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Peepholes,
                         ::testing::Values(DType::Bool, DType::Int8, DType::Int64, DType::UInt8,
                                           DType::UInt64, DType::Float16, DType::Float64),
                         [](const auto& test) { return std::string(name_of(test.param)); });

TEST(Simplifying, CollapsesViews) {
  const Value x = real({4, 6}), y = real({4, 2});
  EXPECT_EQ(transpose(transpose(x, {1, 0}), {1, 0}), x);
  EXPECT_EQ(reshape(reshape(x, {24}), {4, 6}), x);
  EXPECT_EQ(slice(slice(x, 1, {5, 6, -1}), 1, {1, 2, 2}), slice(x, 1, {4, 2, -2}));
  EXPECT_EQ(slice(concat({x, y}, 1), 1, {6, 2}), y);
  EXPECT_EQ(exp(broadcast(slice(x, 0, {0, 1}), {9, 6})),
            broadcast(exp(slice(x, 0, {0, 1})), {9, 6}));
}

TEST(Simplifying, KeepsAFailureThatKnownShapesMakeCertain) {
  const Value x = real({symbolic_extent()}), y = real({symbolic_extent()});
  const Value sum = x + conform(y, x.shape(), "add");
  for (const Value& result :
       {total(sum), concat({y, sum}, 0), update(y, whole(x.shape()), sum, Combine::Add)}) {
    EXPECT_ERROR(run({{x, y}, {result}}, {waves({0}), waves({3})}), "add: shape mismatch");
  }
}

/// How many nodes of `op` run directly in the scope.
int64_t count_in(const Scope& scope, Op op) {
  return std::ranges::count(scope.nodes, op, &Node::op);
}

TEST(Scopes, PutInvariantsOutsideALoopAndLazyWorkInsideABranch) {
  const Value x = real(), condition = parameter({DType::Bool});
  Loop loop(5);
  const Value state = loop.add_carry(x);
  loop.carries[0].next = log(state) + exp(x);
  const Values results = branch(condition, {loop.finish()[0] + sqrt(x)}, {-sqrt(x)});
  const auto top = place_in_scopes(results);
  const Scope& side = top->inside(*results[0].input(0).node());
  const Scope& body = side.inside(*loop.node().node());
  EXPECT_EQ(count_in(*top, Op::Sqrt), 1);
  EXPECT_EQ(count_in(side, Op::Exp), 1);
  EXPECT_EQ(count_in(body, Op::Log), 1);
  EXPECT_EQ(count_in(*top, Op::Exp) + count_in(body, Op::Exp) + count_in(side, Op::Sqrt), 0);
}

TEST(Scopes, KeepWhatMayFailInsideAllTheBranchesThatWantIt) {
  const Value x = real({symbolic_extent()}), level = real();
  const Value first = ops::index(x, {int64_constant(0)});
  Value sum = level;
  for (int i = 0; i < 40; ++i) sum = sum + branch(level > i, {first + i}, {level})[0];
  const runtime::Function function({{x, level}, {sum}}, {});
  EXPECT_EQ(run(function, {waves({0}), number(-1.0)})[0].item<double>(), -41);
  EXPECT_ERROR(run(function, {waves({0}), number(1.0)}), "out of bounds");
}

TEST(Scopes, DoNotMultiplyWithoutBound) {
  const Value level = real();
  Value x = check(level, level > 0, CheckKind::Guard, {ErrorKind::Value, {"negative"}});
  for (int i = 0; i < 60; ++i) {
    x = branch(level > i, {x}, {level})[0] + branch(level < i, {x}, {level})[0];
  }
  EXPECT_LT(std::ranges::count(to_string(Graph{{level}, {x}}), '\n'), 100000);
}

TEST(Scopes, RefuseToNestPastTheLimit) {
  const Value level = real();
  Value x = level;
  for (int i = 0; i < kMaxNesting; ++i) x = branch(level > -i, {x + 1}, {-level})[0];
  EXPECT_EQ(run({{level}, {x}}, {number(1.0)})[0].item<double>(), 1 + kMaxNesting);
  EXPECT_ERROR(run({{level}, branch(level > 1, {x}, {level})}, {number(1.0)}), "nest more than");
}

TEST(Printer, ShowsTypesScopesAndEscapedNames) {
  const Value x = real({symbolic_extent("n"), 2}, "a\"\nb");
  Loop loop(x.extent(0));
  const Value row = loop.add_sequence(x), state = loop.add_carry(ir::constant(DType::Float64, 0));
  loop.carries[0].next = state * 0.5 + total(row);
  EXPECT_EQ(to_string(Graph{{x}, {loop.finish()[0]}}), R"(%1: int64 = parameter "n"
%0: float64[%1, 2] = parameter "a\"\nb"
%2 = loop(%1, 0, %0)
  %3: int64 = loop_variable
  %4: float64 = loop_variable
  %5: float64[2] = loop_variable
  %6: float64 = mul(%4, 0.5)
  %7: float64[1] = reduce.add(%5) (0)
  %8: float64 = reshape(%7)
  %9: float64 = add(%6, %8)
  step %3, %4, %5, %9, 0
%10: float64 = result(%2) (0)
return %10
)");
}

}  // namespace
}  // namespace tenfold::testing

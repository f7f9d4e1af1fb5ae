#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "core/graphs.h"
#include "ops/creation.h"
#include "ops/indexing.h"
#include "ops/shapes.h"
#include "support/interrupt.h"

namespace tenfold::testing {
namespace {

using namespace ir;

TEST(Variants, AreFewHoweverManyShapesAndLayoutsCome) {
  const Value x = real({symbolic_extent(), symbolic_extent(), symbolic_extent()});
  const runtime::Function function({{x}, {-x}}, {});
  std::array order{0, 1, 2};
  for (int64_t call = 0; call < 300; ++call) {
    const Array data = waves({7 + call % 5, 7 + call / 5 % 3, call / 15});
    const std::array steps{8 * data.shape()[1] * data.shape()[2], 8 * data.shape()[2], int64_t{8}};
    std::ranges::next_permutation(order);
    std::vector<int64_t> shape, strides;
    for (const int axis : order) {
      shape.push_back(data.shape()[axis]);
      strides.push_back(steps[axis]);
    }
    const ArrayView view{data.raw(), data.dtype(), shape, strides.data()};
    ArrayResults results;
    function.call({&view, 1}, results);
    Doubles wanted = elements(Array::copy_of(view));
    for (double& element : wanted) element = -element;
    ASSERT_EQ(elements(results.arrays[0]), wanted);
  }
  EXPECT_LE(function.variant_count(), 7U);
}

TEST(Variants, StillRefuseWrongShapesOnceTheyAreGeneral) {
  const Value x = real({symbolic_extent()}), y = real(x.shape(), "y");
  const runtime::Function function({{x, y}, {total(x + y)}}, {});
  for (const int64_t length : {2, 3}) run(function, {waves({length}), waves({length})});
  EXPECT_ERROR(run(function, {waves({3}), waves({2})}), "input 1 (\"y\") must be");
  const Array impossible(DType::Float64, {-1}, nullptr, nullptr);
  EXPECT_ERROR(run(function, {impossible, impossible}), "input 0 must be");
}

TEST(Functions, LeaveNoNodeBehind) {
  const auto compile_and_drop = [] {
    const Value x = real({symbolic_extent()});
    run({{x}, {total(exp(x) * constant(waves({1})))}}, {waves({100})});
    return live_node_count();
  };
  const size_t with_definitions = compile_and_drop();
  EXPECT_EQ(compile_and_drop(), with_definitions);
}

TEST(Faults, ASizeThatOverflowsIsRefusedEvenIfItIsNeverStored) {
  const Value n = parameter({DType::Int64}), one = constant(DType::Float64, 1);
  const runtime::Function function({{n}, {total(ops::flatten(ops::alloc(one, {n, n})))}}, {});
  EXPECT_ERROR(run(function, {number(int64_t{1} << 32)}), "too big");
  EXPECT_EQ(run(function, {number(int64_t{3})})[0].item<double>(), 9);
}

TEST(Faults, AWorkspaceThatMemoryCannotHoldIsRefused) {
  const Value x = real({symbolic_extent()});
  const Value cube = reshape(x, {x.extent(0), 1, 1}) * expand_dims(x, {1}) * x;
  const runtime::Function function({{x}, {total(sort(cube))}}, {});
  // The first call gets code for its shape, and the second general code.
  for (const int64_t length : {1 << 17, 1 << 18}) {
    EXPECT_ERROR(run(function, {waves({length})}), "cannot allocate");
  }
  EXPECT_TRUE(are_close(elements(run(function, {waves({2})})[0]), {std::pow(std::sin(1), 3)}));
}

TEST(Faults, AnInterruptStopsShortLoopsInsideALongOne) {
  const Value steps = parameter({DType::Int64});
  Loop outer{Extent(steps)}, inner(3);
  const Value state = inner.add_carry(outer.add_carry(constant(DType::Float64, 0)));
  inner.carries[0].next = state + 1;
  outer.carries[0].next = inner.finish()[0];
  const runtime::Function function({{steps}, {outer.finish()[0]}}, {});
  struct Interrupt {};
  set_interrupt_hook([] { throw Interrupt(); });
  EXPECT_THROW(run(function, {number(INT64_MAX)}), Interrupt);
  set_interrupt_hook(nullptr);
  EXPECT_EQ(run(function, {number(int64_t{2})})[0].item<double>(), 6);
}

TEST(Faults, AChildForkedWhileAnotherThreadBuildsGraphsCanCompile) {
  const Value x = real();
  const auto works = [&](const Options& options) {
    return run({{x}, {exp(x)}}, {number(0.0)}, options)[0].item<double>() == 1;
  };
  ASSERT_TRUE(works({}) && works(kEvaluator));
  std::atomic<bool> is_done{false};
  std::thread other([&] {
    while (!is_done) works(kEvaluator);
  });
  for (int i = 0; i < 20; ++i) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      _exit(works({}) ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  is_done = true;
  other.join();
}

/// Runs on a small stack, so that any recursion over the depth overflows it.
void expect_deep_chain_to_work(const std::function<Value(const Value& x, const Value& zero)>& link,
                               int links) {
  std::function<void()> work = [&] {
    const Value x = real({5, 5}), zero = parameter({DType::Int64});
    Value y = x;
    for (int i = 0; i < links; ++i) y = link(y, zero);
    const Array values = array_from({5, 5}, [](int64_t i) { return static_cast<double>(i); });
    for (const Options& options : {Options{}, kEvaluator}) {
      EXPECT_EQ(elements(run({{x, zero}, {y}}, {values, number(int64_t{0})}, options)[0]),
                elements(values));
    }
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, size_t{512} << 10);
  pthread_t thread{};
  const auto start = [](void* task) -> void* {
    (*static_cast<std::function<void()>*>(task))();
    return nullptr;
  };
  ASSERT_EQ(pthread_create(&thread, &attributes, start, &work), 0);
  pthread_join(thread, nullptr);
}

TEST(Faults, AHundredThousandNodesDeep) {
  expect_deep_chain_to_work([](const Value& x, const Value&) { return abs(x + 2) - 2; }, 33334);
}

TEST(Faults, DeepChainsOfViewsAndChecks) {
  expect_deep_chain_to_work(
      [](const Value& x, const Value& zero) {
        return transpose(slice(x, 0, {Extent(zero), 5}), {1, 0});
      },
      4000);
  expect_deep_chain_to_work(
      [](const Value& x, const Value& zero) {
        return check(x, eq(zero, 0), CheckKind::Guard, {ErrorKind::Value, {"not zero"}});
      },
      4000);
}

}  // namespace
}  // namespace tenfold::testing

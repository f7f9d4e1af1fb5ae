#include "differential/needed_errors.h"

#include <gtest/gtest.h>

#include "core/graphs.h"

namespace tenfold::testing {
namespace {

using namespace ir;

TEST(NeededErrors, AreThoseThatReachAResult) {
  const Value x = real({4}), holds = parameter({DType::Bool});
  const Value failed = check(x, holds, CheckKind::Assertion, {ErrorKind::Assertion, {"false"}});
  const auto needs = [&](const Value& result, bool passes = false) {
    return !results_past_failed_checks({{x, holds}, {result}},
                                       std::array{waves({4}), number(passes)});
  };
  EXPECT_TRUE(needs(total(failed * 0)));
  EXPECT_FALSE(needs(total(failed), true));

  const Value joined = concat({x, failed}, 0);
  EXPECT_TRUE(needs(slice(joined, 0, {1, 4})));
  EXPECT_FALSE(needs(slice(joined, 0, {1, 3})));
  EXPECT_TRUE(needs(select(holds, x, failed)));
  EXPECT_FALSE(needs(branch(holds, {failed}, {x})[0]));
  EXPECT_TRUE(needs(gather(x, {argmax(failed, 0)})));
  EXPECT_TRUE(needs(iota(Extent(reshape(argmax(failed, 0), {})))));

  // The failure moves from one carry to the other, and so arrives in the second step.
  for (const int steps : {1, 2}) {
    Loop loop(steps);
    const Value second = loop.add_carry(x);
    loop.add_carry(x);
    loop.carries[0].next = failed;
    loop.carries[1].next = second;
    EXPECT_EQ(needs(loop.finish()[1]), steps == 2);
  }
}

}  // namespace
}  // namespace tenfold::testing

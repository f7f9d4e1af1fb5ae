#include "rewrite/algebra.h"

#include "graph/traverse.h"

namespace tenfold::rewriting {
namespace {

using namespace ir;

Value simplify(const Value& x, Cost cost) {
  if (x->certain_failure || is_complex(x.dtype())) return {};
  if (is_elementwise(x.op())) return simplify_arithmetic(x);

  if (x.op() != Op::Reduce) return simplify_indexing(x, cost);
  const Value simpler = simplify_reduction(x);
  return simpler ? simpler : sum_as_product(x);
}

}  // namespace

Values apply_algebra(const Values& results, Cost cost) {
  // A rule's result can hold new nodes that other rules match, so passes repeat a few times.
  constexpr int kMaxPasses = 6;
  Values current = results;
  for (int pass = 0; pass < kMaxPasses; ++pass) {
    Values next = rewrite(current, [&](const Value& x, const Node&) { return simplify(x, cost); });
    if (next == current) break;
    current = std::move(next);
  }
  return current;
}

}  // namespace tenfold::rewriting

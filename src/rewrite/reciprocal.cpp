#include "rewrite/reciprocal.h"

#include "graph/elementwise.h"
#include "graph/primitives.h"
#include "graph/traverse.h"
#include "rewrite/last_bits.h"

namespace tenfold::rewriting {
namespace {

using namespace ir;

constexpr int64_t kFewestSharers = 16;

bool shares_divisor(const Value& x) {
  const Value& divisor = x.input(1);
  Shape shared;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (divisor.rank() == 0 || divisor.extent(axis) == 1) shared.push_back(x.extent(axis));
  }
  return static_size(shared).value_or(kFewestSharers) >= kFewestSharers;
}

/// A second factor, a power of two that is nearly always 1, keeps the reciprocal of a very small or
/// very large divisor in range. Zero, infinity and NaN come out right by themselves.
Value by_reciprocal(const Value& dividend, const Value& divisor) {
  const double edge = divisor.dtype() == DType::Float64 ? 0x1p1000 : 0x1p120;
  const Value size = abs(divisor);
  const Value lift = constant(divisor.dtype(), divisor.dtype() == DType::Float64 ? 0x1p64 : 0x1p32);
  const Value scale = select(size < 1 / edge, lift, select(size > edge, 1 / lift, 1));
  return dividend * (1 / (divisor * scale)) * scale;
}

}  // namespace

Values multiply_by_reciprocals(const Values& results) {
  NodeMap<uint8_t> needs = last_bit_needs(results);
  return rewrite(results, [&](const Value& x, const Node& original) -> Value {
    const bool applies = x.op() == Op::Div &&
                         (x.dtype() == DType::Float64 || x.dtype() == DType::Float32) &&
                         (needs[&original] & ~kHasSignTested) == 0 && shares_divisor(x);
    return applies ? by_reciprocal(x.input(0), x.input(1)) : Value();
  });
}

}  // namespace tenfold::rewriting

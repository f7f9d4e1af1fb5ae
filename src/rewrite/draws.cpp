#include "rewrite/draws.h"

#include <algorithm>
#include <utility>

#include "graph/elementwise.h"
#include "graph/primitives.h"
#include "graph/traverse.h"
#include "rewrite/hoist.h"

namespace tenfold::rewriting {
namespace {

using namespace ir;

constexpr size_t kFirstParameter = 2;
/// A loop that keeps nothing for each step runs in constant memory, and a long one should stay so.
constexpr int64_t kMostStepsWithoutRows = int64_t{1} << 20;

/// The draws of the one call that advances this carry, if nothing else sees the generator.
Value draws_on(const Loop& loop, const Loop::Carry& carry) {
  if (carry.next.op() != Op::Result || carry.next.input(0).op() != Op::Call) return {};
  const Value& call = carry.next.input(0);
  if (!dynamic_cast<const Sampler*>(call->attributes.payload.get()) ||
      call.input(0) != carry.variable || call.input(1)->varies_in(loop.id)) {
    return {};
  }
  const Values body = body_of(loop);
  if (std::ranges::count(body, carry.next) > 1 || std::ranges::count(body, carry.variable) > 0)
    return {};
  Value draws;
  for (const Node* node :
       topological_order(body, [&](const Node& other) { return !other.varies_in(loop.id); })) {
    if (node == call.node() || node == carry.next.node()) continue;
    for (const Value& input : node->inputs) {
      if (input == carry.variable || input == carry.next) return {};
      if (input == call && std::exchange(draws, Value(node))) return {};
    }
  }
  return draws;
}

/// `x` with the shape of the draws, or null if only the routine can tell whether it fits.
Value spread_over(const Value& draws, const Value& x) {
  const auto fits = [](const Extent& given, const Extent& wanted) {
    return given == 1 || given == wanted;
  };
  return std::ranges::equal(x.shape(), draws.shape(), fits) ? broadcast(x, draws.shape()) : Value();
}

/// Turns the draws into a sequence, and leaves the carry at the generator's last state.
void hoist_draw(Loop& loop, size_t position) {
  const Value draws = draws_on(loop, loop.carries[position]);
  if (!draws || !is_small_enough_to_hoist(draws.shape())) return;
  const Value& step_call = draws.input(0);
  const auto sampler = std::static_pointer_cast<const Sampler>(step_call->attributes.payload);
  const Sampler::Placement placement = sampler->placement();

  Values inputs{loop.carries[position].initial,
                concat({expand_dims(loop.count, {0}), step_call.input(1)}, 0)};
  for (const Value& x : std::span(step_call->inputs).subspan(kFirstParameter)) {
    inputs.push_back(x->varies_in(loop.id) ? for_every_step(loop, x) : expand_dims(x, {0}));
  }
  const auto leave_in_step = [&](std::optional<size_t> k, double standard, bool in_any_case) {
    if (!k || (inputs[kFirstParameter + *k] && !in_any_case)) return Value();
    const Value kept = spread_over(draws, step_call->inputs[kFirstParameter + *k]);
    inputs[kFirstParameter + *k] =
        kept ? full(Shape(draws.rank() + 1, 1), constant(draws.dtype(), standard)) : Value();
    return kept;
  };
  const Value scale = leave_in_step(placement.scale, 1, false);
  const Value location = leave_in_step(placement.location, -0.0, static_cast<bool>(scale));
  if (std::ranges::any_of(inputs, [](const Value& x) { return !x; })) return;

  Type all = draws.type();
  all.shape.insert(all.shape.begin(), Extent(loop.count));
  const Values drawn = call(sampler, inputs, {{DType::Object}, CallResult::of(all)});
  // Unlike a product and a sum, these are never fused, with each other or with their neighbours.
  Value placed = loop.add_sequence(drawn[1]);
  if (scale) placed = fma(sampler->checked_scale(scale), placed, -0.0);
  if (location) placed = fma(placed, 1, location);

  Loop::Carry& generator = loop.carries[position];
  generator = {generator.variable, drawn[0], generator.variable};
  substitute_in_body(loop, {{draws, placed}});
}

Value with_draws_hoisted(const Node& node) {
  Loop loop = Loop::of(node);
  const Extent count(loop.count);
  const bool has_rows = !loop.sequences.empty() || !loop.stacked.empty();
  if (!is_constant(loop.stop, 0) ||
      !(has_rows || (count.is_constant() && count.constant() <= kMostStepsWithoutRows))) {
    return {};
  }
  // One draw may be a parameter of another, so this goes round until it adds no sequence.
  size_t before = 0;
  do {
    before = loop.sequences.size();
    for (size_t i = 0; i < loop.carries.size(); ++i) hoist_draw(loop, i);
  } while (loop.sequences.size() > before);
  return loop.node();
}

}  // namespace

Values hoist_draws(const Values& results) {
  return rewrite(results, [](const Value& x, const Node&) -> Value {
    return x.op() == Op::Loop && !x->certain_failure ? with_draws_hoisted(*x.node()) : Value();
  });
}

}  // namespace tenfold::rewriting

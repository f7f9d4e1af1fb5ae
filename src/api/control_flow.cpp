#include "tenfold/control_flow.h"

#include <algorithm>

#include "api/expression.h"
#include "graph/elementwise.h"
#include "graph/print.h"
#include "ops/shapes.h"
#include "support/text.h"

namespace tenfold {
namespace {

using api::value_of;
using ir::Extent;
using ir::Value;
using ir::Values;

/// Each lag is a carry, so a longer history belongs in a state of its own.
constexpr int64_t kMaxTap = 10'000;

Value as_condition(const Tensor& condition, const char* name) {
  if (condition.ndim() != 0) {
    fail(ErrorKind::Type, "{}: the condition must be a scalar, but is {}", name,
         to_string(value_of(condition).type()));
  }
  return ir::cast(value_of(condition), boolean);
}

void require_rows(const Tapped& tapped, const char* what) {
  if (tapped.value.ndim() == 0) fail(ErrorKind::Type, "scan: {} needs a leading axis", what);
  if (std::ranges::any_of(tapped.taps,
                          [](int64_t tap) { return tap < -kMaxTap || tap > kMaxTap; })) {
    fail(ErrorKind::Value, "scan: a tap may reach at most {} steps", kMaxTap);
  }
}

/// For each tap of each sequence, the rows that the steps read, in their order.
Values windows_of(const ScanOptions& options) {
  Values windows;
  for (const Tapped& sequence : options.sequences) {
    require_rows(sequence, "a sequence");
    const Value& rows = value_of(sequence.value);
    const std::vector<int64_t> taps =
        sequence.taps.empty() ? std::vector<int64_t>{0} : sequence.taps;
    const int64_t first = std::min<int64_t>(std::ranges::min(taps), 0);
    const int64_t reach = std::max<int64_t>(std::ranges::max(taps), 0) - first;
    const Extent count = ops::at_least_zero(rows.extent(0) - reach);
    for (const int64_t tap : taps) {
      const Value window = ir::slice(rows, 0, {tap - first, count});
      windows.push_back(options.go_backwards ? ops::flip(window, 0) : window);
    }
  }
  return windows;
}

Extent step_count(const Tensor& n_steps, const Values& windows) {
  std::optional<Extent> shortest;
  for (const Value& window : windows) {
    shortest = shortest ? ir::min(*shortest, window.extent(0)) : window.extent(0);
  }
  if (!n_steps.has_value()) {
    if (!shortest) fail(ErrorKind::Value, "scan: needs n_steps or a sequence");
    return *shortest;
  }
  const Extent wanted = ops::checked_extent(value_of(n_steps), "scan");
  if (!shortest) return wanted;
  const Values counts{wanted.value(), shortest->value()};
  return Extent(ops::guard(counts[0], counts[0] <= counts[1],
                           {"scan: n_steps is ", ", but a sequence allows only ", ""}, counts));
}

/// The carries of one output: its last values, oldest first.
struct History {
  size_t first = 0, depth = 0;
};

History add_history(ir::Loop& loop, const Tapped& state, Tensors& arguments) {
  const size_t first = loop.carries.size();
  if (!state.value.has_value()) return {};
  if (state.taps.empty()) {
    arguments.push_back(api::wrap(loop.add_carry(value_of(state.value))));
    return {first, 1};
  }
  require_rows(state, "a state with taps");
  if (std::ranges::max(state.taps) >= 0)
    fail(ErrorKind::Value, "scan: a state's taps must be negative");
  const int64_t depth = -std::ranges::min(state.taps);
  ir::Shape shape = value_of(state.value).shape();
  shape[0] = depth;
  const Value rows = ir::conform(value_of(state.value), shape, "scan: a state with taps");
  ir::throw_if_certain_to_fail(rows);
  for (int64_t row = 0; row < depth; ++row) {
    loop.add_carry(ir::squeeze(ir::slice(rows, 0, {row, 1}), {0}));
  }
  for (const int64_t tap : state.taps) {
    arguments.push_back(api::wrap(loop.carries[first + depth + tap].variable));
  }
  return {first, static_cast<size_t>(depth)};
}

/// Makes `output` the newest value of a history, and returns it under the state's type.
Value advance(ir::Loop& loop, const History& history, const Tensor& output) {
  const std::span carries = std::span(loop.carries).subspan(history.first, history.depth);
  const Value& state = carries.back().variable;
  carries.back().next = value_of(api::build("scan", {api::wrap(state), output}, [&] {
    const Value next = api::widen(output, state.dtype(), "scan: the next state, like the first,");
    return ir::conform(next, state.shape(), "scan: the next state");
  }));
  for (size_t i = 0; i + 1 < carries.size(); ++i) carries[i].next = carries[i + 1].variable;
  return carries.back().next;
}

}  // namespace

Tensor ifelse(const Tensor& condition, const Tensor& if_true, const Tensor& if_false) {
  return api::build("ifelse", {condition, if_true, if_false}, [&] {
    const Values sides = api::promote({if_true, if_false});
    return ir::branch(as_condition(condition, "ifelse"), {sides[0]}, {sides[1]})[0];
  });
}

Tensor assert_op(const Tensor& x, const Tensor& condition, const std::string& message) {
  const Value holds = ir::reduce_all(ir::cast(value_of(condition), boolean), ir::Combine::And);
  return api::wrap(
      ir::check(value_of(x), holds, ir::CheckKind::Assertion, {ErrorKind::Assertion, {message}}));
}

void api::reject_step(size_t takes, size_t given) {
  fail(ErrorKind::Type, "scan: the step takes {} tensors, but the sequences and states give {}",
       takes, given);
}

ScanResult scan_tensors(const std::function<Step(const Tensors&)>& step,
                        const ScanOptions& options) {
  const Values windows = windows_of(options);
  ir::Loop loop(step_count(options.n_steps, windows));
  ir::throw_if_certain_to_fail(loop.count);
  Tensors arguments;
  for (const Value& window : windows) arguments.push_back(api::wrap(loop.add_sequence(window)));
  std::vector<History> histories;
  for (const Tapped& state : options.outputs_info) {
    histories.push_back(add_history(loop, state, arguments));
  }

  const Step body = step(arguments);
  if (histories.empty()) histories.resize(body.outputs.size());
  if (histories.size() != body.outputs.size()) {
    fail(ErrorKind::Value, "scan: the step returns {} outputs, but outputs_info has {} entries",
         body.outputs.size(), histories.size());
  }
  for (size_t i = 0; i < histories.size(); ++i) {
    const Tensor& output = body.outputs[i];
    loop.stacked.push_back(histories[i].depth ? advance(loop, histories[i], output)
                                              : value_of(output));
  }
  if (body.stop.has_value()) loop.stop = as_condition(body.stop, "until");

  const Values results = loop.finish();
  ScanResult scanned;
  for (size_t i = 0; i < histories.size(); ++i) {
    const auto [first, depth] = histories[i];
    const Value& rows = results[loop.carries.size() + i];
    scanned.outputs.push_back(api::wrap(ir::slice(rows, 0, {0, Extent(results.back())})));
    scanned.last.push_back(depth ? api::wrap(results[first + depth - 1]) : Tensor());
  }
  return scanned;
}

}  // namespace tenfold

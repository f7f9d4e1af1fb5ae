#include "backend/cpu/width.h"

#include <algorithm>
#include <bit>

#include "backend/cpu/access.h"

namespace tenfold::cpu {
namespace {

using namespace loops;
using ir::Op;

/// LLVM's time follows the number of instructions.
constexpr int64_t kMaxInstructions = 1500;
constexpr int64_t kByLaneInstructions = 30;
constexpr int64_t kShortPass = 12, kUncachedPoints = 1 << 16;

/// A mask of lanes fits in one integer.
constexpr int64_t kMaxLanes = 64;

/// In cycles.
int64_t latency_of(const Expr& expr) {
  if (expr.op == Op::Div || expr.op == Op::Sqrt) return 15;
  return expr.kind == Expr::Kind::Load ? 8 : expr.op == Op::Fma || expr.op == Op::Mul ? 4 : 2;
}

}  // namespace

Width choose_width(const Kernel& kernel, const Program& program, const Machine& machine) {
  if (kernel.order.empty()) return {1, 1};
  size_t widest_float = 0, widest = 1;
  int64_t instructions = std::ssize(kernel.sinks), inner_instructions = instructions,
          longest_chain = 0;
  bool goes_by_lane = false, calls_host = false;
  const auto note = [&](const Address& address, bool is_by_lane) {
    widest = std::max(widest, size_of(program.buffers[address.buffer].dtype));
    if (!is_by_lane) return;
    instructions += kByLaneInstructions;
    goes_by_lane |= axes_of(address.offset, kernel.exprs) >> kernel.order.back() & 1;
  };
  for (const Sink& sink : kernel.sinks)
    note(sink.address, access_of(sink.address, kernel) == Access::ByLane);
  const std::vector<const Address*> loads = load_addresses(kernel);
  std::vector<int64_t> chains(kernel.exprs.size());
  for (size_t id = 0; id < kernel.exprs.size(); ++id) {
    const Expr& expr = kernel.exprs[id];
    if (!(expr.axes >> kernel.vector_axis & 1)) continue;
    size_t& widest_of_kind = is_float(expr.dtype) ? widest_float : widest;
    if (expr.kind != Expr::Kind::Axis)
      widest_of_kind = std::max(widest_of_kind, size_of(expr.dtype));
    if (loads[id]) {
      note(expr.address, access_of(expr.address, kernel) == Access::ByLane &&
                             !is_permutation(expr, kernel, machine) &&
                             column_group(loads, id, kernel).empty());
    }
    calls_host |= expr.op == Op::Foreign;
    goes_by_lane |=
        calls_host || expr.op == Op::Rem || (expr.op == Op::Div && !is_float(expr.dtype));
    ++instructions;
    if (!(expr.axes >> kernel.order.back() & 1)) continue;
    ++inner_instructions;
    for (const ExprId operand : expr.operands) chains[id] = std::max(chains[id], chains[operand]);
    longest_chain = std::max(longest_chain, chains[id] += latency_of(expr));
  }
  const size_t element =
      std::max<size_t>(widest_float ? widest_float : widest, goes_by_lane ? 8 : 1);
  const auto lanes = static_cast<int64_t>(machine.vector_bits / 8 / element);
  const Count& extent = kernel.extents[kernel.vector_axis];

  int64_t vectors = longest_chain >= inner_instructions       ? 4
                    : 3 * longest_chain >= inner_instructions ? 2
                                                              : 1;
  // Work that goes lane by lane overlaps by itself, and a run is less likely to span more lanes.
  if (goes_by_lane || !kernel.runs.empty()) {
    vectors = std::clamp<int64_t>(8 / lanes, 1, vectors);
  }
  // So do short passes that only store, and memory serves them best in order.
  const auto stores = [](const Sink& sink) { return sink.combine == ir::Combine::Set; };
  if (inner_instructions <= kShortPass && std::ranges::all_of(kernel.sinks, stores)) vectors = 1;
  const int64_t points = kernel.points().value_or(INT64_MAX);
  // A wider pass would jump between its arrays, which costs more outside the cache than it gains.
  const bool streams_several = inner_instructions <= kShortPass && points >= kUncachedPoints &&
                               std::ssize(loads) - std::ranges::count(loads, nullptr) > 1;
  if (!extent.is_constant() || streams_several) vectors = std::min<int64_t>(vectors, 2);
  // Code that runs little is not worth its size, and the last pass may repeat most of its lanes.
  const auto is_too_wide = [&](int64_t width) {
    const auto covered = [&](int64_t step) { return (extent.factor + step - 1) / step * step; };
    return width > kMaxLanes || points < 16 * width ||
           (extent.is_constant() && covered(width) - covered(lanes) > extent.factor / 4);
  };
  while (vectors > 1 && (is_too_wide(lanes * vectors) || instructions * vectors > kMaxInstructions))
    vectors /= 2;
  int64_t pass = lanes * vectors;
  if (extent.is_constant())
    pass = std::min(pass, static_cast<int64_t>(std::bit_floor<uint64_t>(extent.factor)));
  // Each lane that the last pass repeats would call the host again.
  while (calls_host && extent.is_constant() && 32 * (-extent.factor & (pass - 1)) > extent.factor)
    pass /= 2;
  // A load cannot be served from two stores that overlap, and a short loop is read back at once.
  if (points <= 4 * lanes && pass > 4 && extent.factor % pass == pass / 2) pass /= 2;
  return {static_cast<int>(pass), static_cast<int>(std::min(pass, lanes))};
}

}  // namespace tenfold::cpu

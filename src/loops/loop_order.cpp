#include "loops/loop_order.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace tenfold::loops {
namespace {

/// Nominal lanes of a vector, and what a strided access costs in instructions.
constexpr double kLanes = 8;
constexpr double kStridedCost = 10;
/// Elements that stay in cache however they are walked.
constexpr int64_t kCachedPoints = 1 << 15;

std::vector<const Affine*> offsets_in(const Kernel& kernel) {
  std::vector<const Affine*> offsets;
  for (const Expr& expr : kernel.exprs) {
    if (expr.kind == Expr::Kind::Load) offsets.push_back(&expr.address.offset);
  }
  for (const Sink& sink : kernel.sinks) offsets.push_back(&sink.address.offset);
  return offsets;
}

bool is_operand(const Kernel& kernel, ExprId id) {
  return std::ranges::any_of(
             kernel.exprs, [&](const Expr& e) { return std::ranges::count(e.operands, id) > 0; }) ||
         std::ranges::count(kernel.sinks, id, &Sink::value) > 0;
}

void merge_contiguous_axes(Kernel& kernel) {
  const auto offsets = offsets_in(kernel);
  for (size_t i = kernel.order.size(); i-- > 1;) {
    Count &outer = kernel.extents[kernel.order[i - 1]], &inner = kernel.extents[kernel.order[i]];
    const ExprId a = kernel.axis_expr(kernel.order[i - 1]), b = kernel.axis_expr(kernel.order[i]);
    int64_t merged = 0;
    if (!inner.is_constant() || is_operand(kernel, a) || is_operand(kernel, b) ||
        __builtin_mul_overflow(outer.factor, inner.factor, &merged) ||
        !std::ranges::all_of(offsets, [&](const Affine* offset) {
          return offset->factor_of(a) == (*offset * inner.factor).factor_of(b);
        })) {
      continue;
    }
    inner = {merged, outer.symbol};
    outer = {1};
    kernel.order.erase(kernel.order.begin() + static_cast<int64_t>(i) - 1);
  }
}

/// Instructions for each point, if `axis` is vectorised.
double cost_along(const Kernel& kernel, int axis) {
  const uint64_t bit = uint64_t{1} << axis;
  const ExprId position = kernel.axis_expr(axis);
  double work = static_cast<double>(kernel.exprs.size());
  for (const Affine* offset : offsets_in(kernel)) {
    const bool is_strided = std::ranges::any_of(offset->terms, [&](const Affine::Term& term) {
      return (kernel.exprs[term.expr].axes & bit) &&
             (term.expr != position || std::abs(term.factor) != 1);
    });
    if (is_strided) work += kStridedCost;
  }
  const Count& extent = kernel.extents[axis];
  const double length = extent.is_constant() ? static_cast<double>(extent.factor) : 1e3;
  double per_point = work / std::min(kLanes, length);
  for (const Sink& sink : kernel.sinks) {
    // Summing across lanes, once for each run along the axis.
    const uint64_t varies = axes_of(sink.address.offset, kernel.exprs);
    if (varies != 0 && !(varies & bit)) per_point += kStridedCost / length;
  }
  return per_point;
}

}  // namespace

void order_loops(Kernel& kernel) {
  std::vector<int>& order = kernel.order;
  order.resize(kernel.extents.size());
  std::iota(order.begin(), order.end(), 0);
  merge_contiguous_axes(kernel);
  if (order.empty()) return;

  kernel.vector_axis = *std::min_element(order.rbegin(), order.rend(), [&](int a, int b) {
    return cost_along(kernel, a) < cost_along(kernel, b);
  });
  std::erase(order, kernel.vector_axis);
  order.push_back(kernel.vector_axis);

  // A sum down the columns stays in registers if its axes are innermost. That walks memory across
  // the rows, which pays when they are few or cached.
  uint64_t kept = ~uint64_t{0};
  for (const Sink& sink : kernel.sinks) {
    const uint64_t varies = axes_of(sink.address.offset, kernel.exprs);
    if (sink.fresh && (varies >> kernel.vector_axis & 1)) kept &= varies;
  }
  const auto is_kept = [&](int axis) { return (kept >> axis & 1) != 0; };
  if (const auto points = kernel.points()) {
    int64_t rows = 1;
    for (const int axis : order) {
      if (!is_kept(axis) && __builtin_mul_overflow(rows, kernel.extents[axis].factor, &rows)) break;
    }
    if (*points <= kCachedPoints || rows <= 16) std::ranges::stable_partition(order, is_kept);
  }

  for (Sink& sink : kernel.sinks) {
    const uint64_t varies = axes_of(sink.address.offset, kernel.exprs);
    sink.fresh = sink.fresh && kernel.points().value_or(0) > 0 &&
                 std::ranges::is_partitioned(order, [&](int axis) { return varies >> axis & 1; });
  }
}

}  // namespace tenfold::loops

#include "loops/unrolling.h"

#include <algorithm>
#include <limits>

namespace tenfold::loops {
namespace {

using ir::Op;

constexpr int64_t kSymbolic = std::numeric_limits<int64_t>::max();
/// Tensors this small are scalars in registers.
constexpr int64_t kTinySize = 4;
constexpr int64_t kTinySizeInLoops = 27;
/// An axis this long fills a vector.
constexpr int64_t kVectorLength = 8;
/// The most copies of an element's work.
constexpr int64_t kMaxCopies = 64;
/// The most instructions that unrolling may spend on the tensors of one shape.
constexpr int64_t kBudget = 2500;
constexpr int64_t kTinyBudget = 600;

int64_t length_of(const ir::Extent& extent) {
  return extent.is_constant() ? extent.constant() : kSymbolic;
}

std::vector<int64_t> key_of(const ir::Shape& shape) {
  std::vector<int64_t> key;
  for (const ir::Extent& extent : shape) {
    if (extent != 1) key.push_back(length_of(extent));
  }
  std::sort(key.begin(), key.end());
  return key;
}

}  // namespace

int cost_of(const ir::Node& node) {
  switch (node.op) {
    case Op::Div:
    case Op::Sqrt:
    case Op::Gather:
    case Op::Scatter: return 6;
    case Op::Rem:
    case Op::Iterate:
    case Op::Foreign: return 60;
    case Op::Reduce: return 1;
    default: break;
  }
  if (role_of(node.op) != ir::Role::Function) return role_of(node.op) == ir::Role::Basic ? 1 : 0;
  return node.op >= Op::Erf ? 80 : node.op >= Op::Pow ? 25 : 6;
}

Unrolling::Unrolling(const ir::Scope& scope, bool repeats)
    : tiny_size_(repeats ? kTinySizeInLoops : kTinySize) {
  const auto pin = [&](const ir::Shape& shape) { facts_[key_of(shape)].is_pinned = true; };
  for (const ir::Node* node : scope.nodes) {
    facts_[key_of(node->type.shape)].cost += cost_of(*node);
    if (node->op == Op::Parameter || node->op == Op::Result) pin(node->type.shape);
    if (node->op == Op::Reshape && !unit_axis_map(node->inputs[0].shape(), node->type.shape)) {
      pin(node->type.shape);
      pin(node->inputs[0].shape());
    }
    if (node->op != Op::Call) continue;
    for (const ir::Value& input : node->inputs) pin(input.shape());
  }
  for (const ir::Node* node : scope.results) pin(node->type.shape);
  for (const ir::Node* node : scope.captures) pin(node->type.shape);
}

ir::Axes Unrolling::loop_axes(const ir::Shape& shape) const {
  ir::Axes axes;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] != 1) axes.push_back(axis);
  }
  if (axes.empty() || std::ranges::count(shape, ir::Extent(0)) > 0) return axes;
  const auto found = facts_.find(key_of(shape));
  const Facts facts = found == facts_.end() ? Facts{} : found->second;
  const int64_t size = static_size(shape).value_or(kSymbolic);

  std::ranges::stable_sort(axes, {}, [&](int64_t axis) { return length_of(shape[axis]); });
  const int64_t longest = length_of(shape[axes.back()]);
  const bool is_tiny =
      size <= tiny_size_ && longest < kVectorLength && size * facts.cost <= kTinyBudget;
  if (size < kTinySize || is_tiny) return {};
  int64_t copies = 1;
  while (axes.size() > 1 && length_of(shape[axes.front()]) <= kMaxCopies) {
    const int64_t length = length_of(shape[axes.front()]);
    copies *= length;
    // An axis that fills a vector by itself is unrolled only beside a much longer one.
    const bool is_short = length < kVectorLength ||
                          (longest >= 8 * length && (!facts.is_pinned || length == kVectorLength));
    if (!is_short || copies > kMaxCopies || copies * facts.cost > kBudget) break;
    axes.erase(axes.begin());
  }
  std::sort(axes.begin(), axes.end());
  return axes;
}

ir::Shape Unrolling::domain(const ir::Shape& shape) const {
  ir::Shape extents;
  for (const int64_t axis : loop_axes(shape)) extents.push_back(shape[axis]);
  return extents;
}

ir::Axes Unrolling::memory_order(const ir::Shape& shape) const {
  // A short axis that was too costly to unroll is still a poor one to vectorise.
  ir::Axes long_axes = loop_axes(shape);
  std::erase_if(long_axes, [&](int64_t axis) { return length_of(shape[axis]) < kVectorLength; });
  if (long_axes.empty()) long_axes = loop_axes(shape);
  ir::Axes order;
  bool moves = false;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (std::ranges::count(long_axes, axis) > 0) continue;
    order.push_back(axis);
    moves |= shape[axis] != 1 && !long_axes.empty() && long_axes.front() < axis;
  }
  order.insert(order.end(), long_axes.begin(), long_axes.end());
  return moves ? order : ir::Axes{};
}

}  // namespace tenfold::loops

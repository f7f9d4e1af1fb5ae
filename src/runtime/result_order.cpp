#include "runtime/result_order.h"

#include <algorithm>

#include "graph/traverse.h"
#include "support/strided.h"

namespace tenfold::runtime {
namespace {

using ir::Op;

/// Below this, transposing costs less than a view does.
constexpr int64_t kSmallestViewed = 256;

/// For each value that lies transposed, or would best be computed so: its transposition.
ir::NodeMap<ir::Axes> find_orders(const ir::Values& results) {
  ir::NodeMap<ir::Axes> orders;
  for (const ir::Node* node : topological_order(results)) {
    // What is gathered along a later axis is read in the order of its transposition.
    if (node->op == Op::Transpose && node->inputs[0].op() != Op::Gather) {
      ir::Axes order = node->ints();
      if (const auto inner = orders.find(node->inputs[0].node()); inner != orders.end()) {
        for (int64_t& axis : order) axis = inner->second[axis];
      }
      if (!std::ranges::is_sorted(order)) orders[node] = order;
    }
    if (orders.empty() || !(is_elementwise(node->op) || node->op == Op::Check)) continue;
    std::optional<ir::Axes> common;
    for (const ir::Value& operand : node->inputs) {
      // A row, a column or a scalar suits any order.
      const auto long_axes = std::ranges::count_if(operand.shape(), [](auto& n) { return n != 1; });
      if (long_axes < 2) continue;
      const auto found = orders.find(operand.node());
      const ir::Axes own = found == orders.end() ? ir::Axes{} : found->second;
      common = own == common.value_or(own) ? own : ir::Axes{};
    }
    if (common && !common->empty()) orders[node] = *common;
  }
  return orders;
}

}  // namespace

std::vector<ir::Axes> follow_operands(ir::Values& results) {
  if (std::ranges::all_of(results, [](const ir::Value& x) { return x.rank() < 2; })) return {};
  const ir::NodeMap<ir::Axes> orders = find_orders(results);
  std::vector<ir::Axes> restoring;
  for (size_t i = 0; i < results.size(); ++i) {
    const auto found = orders.find(results[i].node());
    if (found == orders.end() ||
        static_size(results[i].shape()).value_or(kSmallestViewed) < kSmallestViewed) {
      continue;
    }
    restoring.resize(results.size());
    restoring[i] = found->second;
    results[i] = transpose(results[i], inverse_of(found->second));
  }
  return restoring;
}

}  // namespace tenfold::runtime

#include "backend/cpu/columns.h"

#include <algorithm>
#include <map>

#include "support/real_types.h"

namespace tenfold::cpu {

using namespace loops;

ExprId sole_index(const Address& address, const Kernel& kernel) {
  ExprId index = kNone;
  for (const Affine::Term& term : address.offset.terms) {
    const Expr& expr = kernel.exprs[term.expr];
    if (!(expr.axes >> kernel.vector_axis & 1) || expr.kind == Expr::Kind::Lane) continue;
    if (index != kNone || expr.kind == Expr::Kind::Axis) return kNone;
    index = term.expr;
  }
  return index;
}

bool is_fixed_column(const Expr& load, const Kernel& kernel, const Program& program) {
  const auto& terms = load.address.offset.terms;
  return load.kind == Expr::Kind::Load && kernel.order.size() == 1 && kernel.points() &&
         program.buffers[load.address.buffer].kind == Buffer::Kind::Constant && terms.size() == 1 &&
         terms[0] == Affine::Term{kernel.axis_expr(kernel.vector_axis), 1};
}

const std::byte* column_data(const Expr& load, const Program& program) {
  return static_cast<const std::byte*>(program.buffers[load.address.buffer].data.raw()) +
         load.address.offset.constant * size_of(load.dtype);
}

std::vector<Key> keys_of(const Kernel& kernel, const Program& program) {
  constexpr int kGatherCost = 30, kScatterCost = 70;
  std::map<ExprId, int> costs;
  for (const Expr& expr : kernel.exprs) {
    // A small table is a few permutations.
    const int64_t table = expr.kind == Expr::Kind::Load && expr.immediate ? expr.immediate : 1000;
    costs[sole_index(expr.address, kernel)] += static_cast<int>(std::min<int64_t>(kGatherCost, 1 + table / 6));
  }
  for (const Sink& sink : kernel.sinks) costs[sole_index(sink.address, kernel)] += kScatterCost;
  costs.erase(kNone);
  std::vector<Key> keys;
  for (const auto& [index, cost] : costs) {
    Key& key = keys.emplace_back(Key{index, cost});
    const Expr& expr = kernel.exprs[index];
    const Expr& source = expr.op == ir::Op::Cast ? kernel.exprs[expr.operands[0]] : expr;
    if (!is_integer(source.dtype) || !is_fixed_column(source, kernel, program)) continue;
    visit_real_type(source.dtype, [&]<class T>(T) {
      const auto* column = reinterpret_cast<const T*>(column_data(source, program));
      key.values.assign(column, column + *kernel.points());
    });
  }
  std::ranges::stable_sort(keys, std::greater(), &Key::cost);
  return keys;
}

}  // namespace tenfold::cpu

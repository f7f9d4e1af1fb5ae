#include "backend/cpu/indexed.h"

#include <algorithm>

#include "backend/cpu/access.h"

namespace tenfold::cpu {
namespace {

bool comes_in_runs(const std::vector<int64_t>& values) {
  int64_t simple = 0;
  for (auto first = values.begin(); values.end() - first >= kLanes; first += kLanes) {
    simple += std::all_of(first, first + kLanes,
                          [&](int64_t v) { return v == first[0] || v == first[kLanes - 1]; });
  }
  return 2 * simple * kLanes >= std::ssize(values);
}

}  // namespace

void mask_small_scatters(loops::Kernel& kernel, const loops::Program& program) {
  using namespace loops;
  const auto constant = [&](DType dtype, int64_t bits) {
    return append(kernel.exprs, {.kind = Expr::Kind::Constant, .dtype = dtype, .immediate = bits});
  };
  for (const Sink& sink : std::exchange(kernel.sinks, {})) {
    const int64_t targets = few_targets(sink, kernel, program);
    if (targets == 0 || !(axes_of(sink.address.offset, kernel.exprs) >> kernel.order.back() & 1)) {
      kernel.sinks.push_back(sink);
      continue;
    }
    const DType dtype = kernel.exprs[sink.value].dtype;
    const ExprId index = sink.address.offset.terms[0].expr, zero = constant(dtype, 0);
    for (int64_t target = 0; target < targets; ++target) {
      const ExprId is_meant = append(
          kernel.exprs,
          {Expr::Kind::Apply, DType::Bool, ir::Op::Eq, 0, {index, constant(DType::Int64, target)}});
      const ExprId value =
          append(kernel.exprs,
                 {Expr::Kind::Apply, dtype, ir::Op::Select, 0, {is_meant, sink.value, zero}});
      kernel.sinks.push_back({{sink.address.buffer, {target}}, value, sink.combine});
    }
  }
}

void find_runs(loops::Kernel& kernel, const loops::Program& program) {
  const loops::Count& rows = kernel.extents[kernel.vector_axis];
  if (rows.is_constant() && rows.factor < kFewestRows) return;
  std::vector<bool> is_data;
  for (const loops::Expr& expr : kernel.exprs) {
    const bool loads =
        expr.kind == loops::Expr::Kind::Load && (expr.axes >> kernel.vector_axis & 1);
    is_data.push_back(loads || std::ranges::any_of(expr.operands, [&](loops::ExprId id) -> bool {
                        return is_data[id];
                      }));
  }
  for (const Key& key : keys_of(kernel, program)) {
    // A stride that is known only at run time is an index too, but it never repeats.
    if (!is_data[key.index]) continue;
    // Indices that are not known are tested too: it costs little beside the work of a miss.
    if (key.values.empty() || comes_in_runs(key.values)) kernel.runs.push_back(key.index);
  }
}

}  // namespace tenfold::cpu

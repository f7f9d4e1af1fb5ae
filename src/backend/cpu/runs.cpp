#include "backend/cpu/runs.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "support/real_types.h"

namespace tenfold::cpu {
namespace {

using namespace loops;

constexpr int64_t kLanes = 8;
constexpr int64_t kFewestRows = 64;

struct Key {
  ExprId index;
  /// Of the lane-by-lane work that depends on it.
  int weight = 0;
  /// Empty unless the indices are constant.
  std::vector<int64_t> values;
  int64_t bound = 0;
};

/// Whether the load reads one constant element for each row.
bool is_fixed_column(const Expr& load, const Kernel& kernel, const Program& program) {
  const auto& terms = load.address.offset.terms;
  return load.kind == Expr::Kind::Load && kernel.order.size() == 1 && kernel.points() &&
         program.buffers[load.address.buffer].kind == Buffer::Kind::Constant && terms.size() == 1 &&
         terms[0] == Affine::Term{kernel.axis_expr(kernel.vector_axis), 1};
}

/// Calls `visit` with a typed pointer to the elements of a fixed column.
template <class Visit>
void visit_column(const Expr& load, const Program& program, const Visit& visit) {
  visit_real_type(load.dtype, [&]<class T>(T) {
    visit(static_cast<const T*>(program.buffers[load.address.buffer].data.raw()) + load.address.offset.constant);
  });
}

std::vector<Key> keys_of(const Kernel& kernel, const Program& program) {
  std::map<ExprId, int> weights;
  for (const Expr& expr : kernel.exprs) weights[sole_index(expr.address, kernel)] += 1;
  for (const Sink& sink : kernel.sinks) weights[sole_index(sink.address, kernel)] += 2;
  weights.erase(kNone);
  std::vector<Key> keys;
  for (const auto& [index, weight] : weights) {
    Key& key = keys.emplace_back(Key{index, weight});
    const Expr& expr = kernel.exprs[index];
    const Expr& source = expr.op == ir::Op::Cast ? kernel.exprs[expr.operands[0]] : expr;
    if (!is_integer(source.dtype) || !is_fixed_column(source, kernel, program)) continue;
    visit_column(source, program, [&](const auto* column) { key.values.assign(column, column + *kernel.points()); });
    const auto [lowest, highest] = std::ranges::minmax(key.values);
    key.bound = lowest < 0 ? INT64_MAX : highest + 1;
  }
  return keys;
}

bool comes_in_runs(const std::vector<int64_t>& values) {
  int64_t simple = 0;
  for (auto first = values.begin(); values.end() - first >= kLanes; first += kLanes) {
    simple += std::all_of(first, first + kLanes, [&](int64_t v) { return v == first[0] || v == first[kLanes - 1]; });
  }
  return 2 * simple * kLanes >= std::ssize(values);
}

bool order_is_free(const Kernel& kernel, const Program& program) {
  const ExprId row = kernel.axis_expr(kernel.vector_axis);
  return std::ranges::all_of(kernel.sinks, [&](const Sink& sink) {
           return sink.combine != ir::Combine::Set && sink.value != row && sink.address.offset.factor_of(row) == 0;
         }) &&
         std::ranges::all_of(kernel.exprs, [&](const Expr& expr) {
           return std::ranges::count(expr.operands, row) == 0 &&
                  (expr.address.offset.factor_of(row) == 0 || is_fixed_column(expr, kernel, program));
         });
}

/// The rows, by the keys that are worth sorting on. Empty if none is.
std::vector<int64_t> sorted_rows(std::vector<Key>& keys, int64_t rows) {
  std::ranges::stable_sort(keys, {}, [](const Key& key) { return std::pair(-key.weight, key.bound); });
  std::vector<const Key*> chosen;
  int64_t run = rows;
  for (const Key& key : keys) {
    if (key.values.empty() || run / key.bound < kLanes / 2 + 1) continue;
    chosen.push_back(&key);
    run /= key.bound;
  }
  if (std::ranges::all_of(chosen, [](const Key* key) { return comes_in_runs(key->values); })) return {};
  std::vector<int64_t> order(rows), next(rows);
  std::iota(order.begin(), order.end(), 0);
  for (size_t i = chosen.size(); i-- > 0;) {
    const std::vector<int64_t>& values = chosen[i]->values;
    std::vector<int64_t> starts(chosen[i]->bound + 1);
    for (const int64_t value : values) ++starts[value + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (const int64_t row : order) next[starts[values[row]]++] = row;
    order.swap(next);
  }
  return order;
}

void reorder(Kernel& kernel, Program& program, const std::vector<int64_t>& order) {
  for (Expr& load : kernel.exprs) {
    if (!is_fixed_column(load, kernel, program)) continue;
    const Array sorted(load.dtype, {std::ssize(order)});
    visit_column(load, program, [&]<class T>(const T* column) {
      std::ranges::transform(order, static_cast<T*>(sorted.raw()), [&](int64_t row) { return column[row]; });
    });
    load.address.buffer = static_cast<BufferId>(program.buffers.size());
    load.address.offset.constant = 0;
    program.buffers.push_back({Buffer::Kind::Constant, load.dtype, sorted.size(), 0, sorted});
  }
}

void find_runs(Kernel& kernel, Program& program) {
  const Count& rows = kernel.extents[kernel.vector_axis];
  if (rows.is_constant() && rows.factor < kFewestRows) return;
  std::vector<Key> keys = keys_of(kernel, program);
  if (!keys.empty() && kernel.points() && order_is_free(kernel, program)) {
    if (const auto order = sorted_rows(keys, rows.factor); !order.empty()) {
      reorder(kernel, program, order);
      keys = keys_of(kernel, program);
    }
  }
  for (const Key& key : keys) {
    // Indices that are not known are tested too: it costs little beside a miss's work.
    if (key.values.empty() || comes_in_runs(key.values)) kernel.runs.push_back(key.index);
  }
}

}  // namespace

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

void find_runs(Program& program) {
  std::vector<bool> is_used;
  for_each_statement(program.body, [&](Statement& statement) {
    auto* kernel = std::get_if<Kernel>(&statement.node);
    if (kernel && !kernel->order.empty()) find_runs(*kernel, program);
    is_used.resize(program.buffers.size());
    for (const Use& use : uses_of(statement)) is_used[use.buffer] = true;
  });
  for (size_t id = 0; id < is_used.size(); ++id) {
    if (!is_used[id]) program.buffers[id].data = {};
  }
}

}  // namespace tenfold::cpu

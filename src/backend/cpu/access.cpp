#include "backend/cpu/access.h"

#include <algorithm>
#include <map>

#include "support/real_types.h"

namespace tenfold::cpu {

using namespace loops;

namespace {

constexpr int64_t kMaxColumns = 16;
constexpr int64_t kLongestRow = 8;
constexpr int64_t kMaxTableVectors = 8;

/// By their constant, the addresses that differ from `own` in nothing else. Empty if two are equal.
std::map<int64_t, size_t> neighbours_of(const Address& own,
                                        const std::vector<const Address*>& addresses) {
  std::map<int64_t, size_t> by_offset;
  for (size_t i = 0; i < addresses.size(); ++i) {
    if (addresses[i] && addresses[i]->buffer == own.buffer &&
        addresses[i]->offset.terms == own.offset.terms &&
        !by_offset.emplace(addresses[i]->offset.constant, i).second) {
      return {};
    }
  }
  return by_offset;
}

}  // namespace

std::vector<const Address*> load_addresses(const Kernel& kernel) {
  std::vector<const Address*> addresses;
  for (const Expr& expr : kernel.exprs)
    addresses.push_back(expr.kind == Expr::Kind::Load ? &expr.address : nullptr);
  return addresses;
}

Access access_of(const Address& address, const Kernel& kernel) {
  Access access = Access::Uniform;
  for (const auto& [id, factor] : address.offset.terms) {
    const Expr& expr = kernel.exprs[id];
    if (!(expr.axes >> kernel.vector_axis & 1)) continue;
    if (expr.kind != Expr::Kind::Axis || std::abs(factor) != 1) return Access::ByLane;
    access = factor == 1 ? Access::Forward : Access::Backward;
  }
  return access;
}

std::vector<size_t> column_group(const std::vector<const Address*>& addresses, size_t member,
                                 const Kernel& kernel) {
  const Address& own = *addresses[member];
  int64_t stride = 0;
  for (const auto& [id, factor] : own.offset.terms) {
    if (!(kernel.exprs[id].axes >> kernel.vector_axis & 1)) continue;
    if (kernel.exprs[id].kind != Expr::Kind::Axis) return {};
    stride = factor;
  }
  if (stride < 2 || stride > kMaxColumns) return {};
  std::map<int64_t, size_t> by_offset = neighbours_of(own, addresses);
  if (by_offset.empty()) return {};
  const int64_t lowest = by_offset.begin()->first;
  const int64_t first = lowest + (own.offset.constant - lowest) / stride * stride;
  std::vector<size_t> group;
  for (int64_t offset = first; offset < first + stride; ++offset) {
    if (!by_offset.contains(offset)) return {};
    group.push_back(by_offset[offset]);
  }
  return group;
}

std::vector<size_t> row_group(const std::vector<const Address*>& addresses, size_t member,
                              const Kernel& kernel) {
  const Address& own = *addresses[member];
  const ExprId index = sole_index(own, kernel);
  const int64_t stride =
      own.offset.factor_of(index == kNone ? kernel.axis_expr(kernel.vector_axis) : index);
  if (std::abs(stride) < 2) return {};
  std::map<int64_t, size_t> by_offset = neighbours_of(own, addresses);
  int64_t first = own.offset.constant;
  while (by_offset.contains(first - 1)) --first;
  first += (own.offset.constant - first) / kLongestRow * kLongestRow;
  std::vector<size_t> group;
  for (int64_t offset = first; offset < first + kLongestRow && by_offset.contains(offset);
       ++offset) {
    group.push_back(by_offset[offset]);
  }
  return group.size() > 1 ? group : std::vector<size_t>();
}

bool is_plain_copy(const Kernel& kernel) {
  // In bytes. Within the first cache, a vector loop is done before the library has begun.
  constexpr int64_t kShortestRun = 4096, kSmallestCopy = 32 << 10;
  const Count& run = kernel.extents[kernel.vector_axis];
  return kernel.order.back() == kernel.vector_axis && run.is_constant() &&
         std::ranges::all_of(kernel.sinks, [&](const Sink& sink) {
           const Expr& value = kernel.exprs[sink.value];
           // A load makes each true byte 1.
           const bool copies = value.kind == Expr::Kind::Load && value.dtype != DType::Bool &&
                               access_of(value.address, kernel) == Access::Forward;
           const auto element = static_cast<int64_t>(size_of(value.dtype));
           const bool clears = value.kind == Expr::Kind::Constant && value.immediate == 0;
           return sink.combine == ir::Combine::Set && (copies || clears) &&
                  run.factor >= kShortestRun / element &&
                  kernel.points().value_or(INT64_MAX) >= kSmallestCopy / element &&
                  access_of(sink.address, kernel) == Access::Forward;
         });
}

bool is_permutation(const Expr& load, const Kernel& kernel, const Machine& machine) {
  const auto& terms = load.address.offset.terms;
  return machine.has_avx512 && (load.dtype == DType::Float64 || load.dtype == DType::Float32) &&
         load.immediate > 0 &&
         load.immediate * static_cast<int64_t>(size_of(load.dtype)) <= 64 * kMaxTableVectors &&
         terms.size() == 1 && terms[0].factor == 1 &&
         access_of(load.address, kernel) == Access::ByLane;
}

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

ExprId before_clamping(ExprId index, const Kernel& kernel) {
  const Exprs& exprs = kernel.exprs;
  if (exprs[index].op != ir::Op::Min) return kNone;
  ExprId id = exprs[index].operands[0], bound = exprs[index].operands[1];
  if (exprs[id].op != ir::Op::Max) std::swap(id, bound);
  if (exprs[id].op != ir::Op::Max) return kNone;
  const Expr& floor = exprs[exprs[id].operands[1]];
  if (floor.kind != Expr::Kind::Constant || floor.immediate != 0) return kNone;
  id = exprs[id].operands[0];
  if (exprs[id].op == ir::Op::Select) id = exprs[id].operands[2];
  if (exprs[id].op == ir::Op::Cast) id = exprs[id].operands[0];
  const Expr &load = exprs[id], &ceiling = exprs[bound];
  const bool fits =
      load.dtype == DType::Int64 ||
      (is_integer(load.dtype) && ceiling.kind == Expr::Kind::Constant &&
       ir::Scalar::of_integer(load.dtype, ceiling.immediate).bits == ceiling.immediate);
  return fits && load.kind == Expr::Kind::Load && access_of(load.address, kernel) == Access::Forward
             ? id
             : kNone;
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

int64_t few_targets(const Sink& sink, const Kernel& kernel, const Program& program) {
  constexpr int64_t kMostTargets = 8;
  const Affine& offset = sink.address.offset;
  const int64_t size = program.buffers[sink.address.buffer].size.value_or(0);
  const bool applies = sink.combine == ir::Combine::Add && size <= kMostTargets &&
                       kernel.points().value_or(INT64_MAX) >= 16 * size &&
                       offset == Affine{0, {{sole_index(sink.address, kernel), 1}}};
  return applies ? size : 0;
}

std::vector<Key> keys_of(const Kernel& kernel, const Program& program) {
  constexpr int kGatherCost = 30, kScatterCost = 70;
  std::map<ExprId, int> costs;
  for (const Expr& expr : kernel.exprs) {
    // A small table is a few permutations.
    const int64_t table = expr.kind == Expr::Kind::Load && expr.immediate ? expr.immediate : 1000;
    costs[sole_index(expr.address, kernel)] +=
        static_cast<int>(std::min<int64_t>(kGatherCost, 1 + table / 6));
  }
  for (const Sink& sink : kernel.sinks) {
    const int64_t targets = few_targets(sink, kernel, program);
    costs[sole_index(sink.address, kernel)] +=
        targets ? static_cast<int>(3 * targets) : kScatterCost;
  }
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

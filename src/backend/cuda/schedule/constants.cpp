#include "backend/cuda/schedule/constants.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <map>

namespace tenfold::cuda {
namespace {

using namespace loops;

/// Smaller constants stay in the cache.
constexpr int64_t kSmallestCompacted = 4096;
constexpr int64_t kShortestRun = 8, kSampledIndices = 4096;

template <class Narrow, class Wide>
bool holds(Wide x) {
  using Range = std::numeric_limits<Narrow>;
  // An integer cannot be -0.
  if (std::is_integral_v<Narrow> && x == 0) return !std::signbit(x);
  const auto size = static_cast<double>(x);
  return size >= Range::lowest() && size <= Range::max() &&
         static_cast<Wide>(static_cast<Narrow>(x)) == x;
}

template <class Narrow, class Wide>
bool narrow_to(Array& data) {
  const std::span<const Wide> values(data.data<Wide>(), data.size());
  if (sizeof(Narrow) >= sizeof(Wide) ||
      !std::ranges::all_of(values, [](Wide x) { return holds<Narrow>(x); })) {
    return false;
  }
  const Array narrowed(dtype_of<Narrow>(), data.shape());
  std::ranges::transform(values, narrowed.data<Narrow>(),
                         [](Wide x) { return static_cast<Narrow>(x); });
  data = narrowed;
  return true;
}

template <class Wide>
void narrow_from(Array& data) {
  using Half = std::conditional_t<std::is_integral_v<Wide>, int32_t, float>;
  if (data.dtype() != dtype_of<Wide>()) return;
  if (narrow_to<int8_t, Wide>(data) || narrow_to<int16_t, Wide>(data)) return;
  narrow_to<Half, Wide>(data);
}

bool are_equal(const Array& a, const Array& b) {
  return a.dtype() == b.dtype() && std::memcmp(a.raw(), b.raw(), a.bytes()) == 0;
}

/// Points the loads at the buffers that stand for theirs, and merges what then becomes equal.
void redirect_loads(Kernel& kernel, const std::vector<BufferId>& standing_for) {
  std::map<Address, ExprId> loads;
  for (ExprId id = 0; id < std::ssize(kernel.exprs); ++id) {
    Expr& expr = kernel.exprs[id];
    if (expr.kind != Expr::Kind::Load) continue;
    expr.address.buffer = standing_for[expr.address.buffer];
    const ExprId first = loads.try_emplace(expr.address, id).first->second;
    if (first == id || kernel.exprs[first].dtype != expr.dtype) continue;
    expr = {Expr::Kind::Apply, expr.dtype, ir::Op::Cast, 0, {first}, {}, expr.axes};
  }
}

}  // namespace

void compact_constants(Program& program) {
  std::vector<bool> is_only_loaded(program.buffers.size(), true);
  for_each_statement(program.body, [&](const Statement& statement) {
    if (const auto* kernel = std::get_if<Kernel>(&statement.node)) {
      for (const Count& extent : kernel->extents) {
        if (!extent.is_constant()) is_only_loaded[extent.symbol.buffer] = false;
      }
      return;
    }
    for (const Use& use : uses_of(statement)) is_only_loaded[use.buffer] = false;
  });
  std::vector<BufferId> standing_for;
  std::map<int64_t, std::vector<BufferId>> by_size;
  for (Buffer& buffer : program.buffers) {
    const auto id = static_cast<BufferId>(standing_for.size());
    standing_for.push_back(id);
    if (buffer.kind != Buffer::Kind::Constant || !is_only_loaded[id] ||
        buffer.data.size() < kSmallestCompacted || buffer.data.dtype() != buffer.dtype) {
      continue;
    }
    narrow_from<int32_t>(buffer.data);
    narrow_from<int64_t>(buffer.data);
    narrow_from<float>(buffer.data);
    narrow_from<double>(buffer.data);
    buffer.dtype = buffer.data.dtype();
    std::vector<BufferId>& alike = by_size[buffer.data.size()];
    const auto twin = std::ranges::find_if(
        alike, [&](BufferId other) { return are_equal(program.buffers[other].data, buffer.data); });
    if (twin == alike.end()) {
      alike.push_back(id);
    } else {
      standing_for[id] = *twin;
      buffer.data = program.buffers[*twin].data;
    }
  }
  for_each_statement(program.body, [&](Statement& statement) {
    if (auto* kernel = std::get_if<Kernel>(&statement.node)) redirect_loads(*kernel, standing_for);
  });
}

bool comes_in_runs(const Sink& sink, const Kernel& kernel, const Program& program) {
  if (kernel.order.size() != 1) return false;
  return std::ranges::all_of(sink.address.offset.terms, [&](const Affine::Term& term) {
    const Expr* index = &kernel.exprs[term.expr];
    if (index->axes == 0) return true;
    while (index->op == ir::Op::Cast) index = &kernel.exprs[index->operands[0]];
    if (index->kind != Expr::Kind::Load) return false;
    const Buffer& buffer = program.buffers[index->address.buffer];
    if (buffer.kind != Buffer::Kind::Constant) return false;
    const auto* bytes = static_cast<const char*>(buffer.data.raw());
    const auto element = static_cast<int64_t>(size_of(buffer.dtype));
    const int64_t size = buffer.data.size(), step = size / kSampledIndices | 1;
    int64_t changes = 0;
    for (int64_t i = 1; i < size; i += step) {
      changes += std::memcmp(bytes + i * element, bytes + (i - 1) * element, element) != 0;
    }
    return changes * kShortestRun <= size / step;
  });
}

}  // namespace tenfold::cuda

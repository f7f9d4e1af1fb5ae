// Turns updates, gathers and scatters into forms that need no pass over zeros and no indirection.
#include <algorithm>

#include "graph/elementwise.h"
#include "graph/primitives.h"
#include "rewrite/algebra.h"

namespace tenfold::rewriting {
namespace {

using namespace ir;

/// Each update of a concatenation rebuilds its list of pieces.
constexpr size_t kMaxPieces = 256;
/// Picking from this few columns is a chain of selects.
constexpr int64_t kMaxSelected = 16;

/// Gradients are assembled as updates of zeros. As pieces side by side, each is written once.
Value update_as_concat(const Value& x) {
  const Value &base = x.input(0), &values = x.input(1);
  const Region region = region_of(*x.node());
  const auto extents = static_shape(x.shape());
  if (!extents || !static_size(values.shape())) return {};
  int axis = -1;
  for (int i = 0; i < x.rank(); ++i) {
    if (!region[i].start.is_constant() || region[i].step != 1) return {};
    if (region[i].count == x.extent(i)) continue;
    if (axis >= 0) return {};
    axis = i;
  }
  if (axis < 0) return {};
  const bool is_joined = base.op() == Op::Concat && base->ints()[0] == axis;
  const Values pieces = is_joined ? base->inputs : Values{base};
  int64_t start = region[axis].start.constant();
  const int64_t count = region[axis].count.constant();
  for (auto piece = pieces.begin(); piece != pieces.end() && pieces.size() < kMaxPieces; ++piece) {
    const int64_t length = piece->extent(axis).constant();
    if (start >= length) {
      start -= length;
      continue;
    }
    const bool replaces = start == 0 && count == length;
    if (start < 0 || start + count > length || !(replaces || uniform_value(*piece))) return {};
    const Combine combine = x->attributes.combine;
    const Value old = slice(*piece, axis, {start, count});
    Values joined(pieces.begin(), piece);
    joined.push_back(slice(*piece, axis, {0, start}));
    joined.push_back(combine == Combine::Set ? values : elementwise(op_of(combine), {old, values}));
    joined.push_back(slice(*piece, axis, {start + count, length - start - count}));
    joined.insert(joined.end(), piece + 1, pieces.end());
    return concat(joined, axis);
  }
  return {};
}

/// If the indices are a vector of known, evenly spaced positions.
std::optional<Range> as_range(const Value& indices) {
  if (indices.rank() != 1 || !indices.extent(0).is_constant()) return std::nullopt;
  const int64_t count = indices.extent(0).constant();
  if (indices.op() == Op::Iota) return Range{0, count};
  if (indices.op() != Op::Constant || count < 2) return std::nullopt;
  const Array data = constant_data(*indices.node());
  const std::span positions(data.data<int64_t>(), count);
  const int64_t step = positions[1] - positions[0];
  const auto breaks = [&](int64_t a, int64_t b) { return b - a != step; };
  if (step == 0 || std::ranges::adjacent_find(positions, breaks) != positions.end())
    return std::nullopt;
  return Range{positions[0], count, step};
}

/// Whether the indices are `[arange(rows), columns]`, into a matrix with few columns.
bool picks_one_in_each_row(const Value& matrix, std::span<const Value> indices) {
  if (matrix.rank() != 2 || indices.size() != 2 || !matrix.extent(1).is_constant() ||
      matrix.extent(1).constant() > kMaxSelected || matrix.extent(1) == 0) {
    return false;
  }
  const auto rows = as_range(indices[0]);
  return rows && rows->start == 0 && rows->step == 1 && rows->count == matrix.extent(0);
}

Value simplify_gather(const Value& x, Cost cost) {
  const Value& source = x.input(0);
  const auto indices = std::span(x->inputs).subspan(1);
  if (const auto range = as_range(indices[0]); range && indices.size() == 1)
    return slice(source, 0, *range);
  if (cost == Cost::PerOperation || !picks_one_in_each_row(source, indices)) return {};
  const auto column = [&](int64_t k) { return squeeze(slice(source, 1, {k, 1}), {1}); };
  Value picked = column(0);
  for (int64_t k = 1; k < source.extent(1).constant(); ++k) {
    picked = select(eq(indices[1], int64_constant(k)), column(k), picked);
  }
  return picked;
}

Value simplify_scatter(const Value& x, Cost cost) {
  const Value &base = x.input(0), &values = x.input(1);
  const auto indices = std::span(x->inputs).subspan(2);
  const Combine combine = x->attributes.combine;
  if (const auto range = as_range(indices[0]); range && indices.size() == 1) {
    Region region = whole(base.shape());
    region[0] = *range;
    return update(base, region, values, combine);
  }
  if (cost == Cost::PerOperation || !picks_one_in_each_row(base, indices)) return {};
  Values columns;
  for (int64_t k = 0; k < base.extent(1).constant(); ++k) {
    const Value old = squeeze(slice(base, 1, {k, 1}), {1});
    const Value changed =
        combine == Combine::Set ? values : elementwise(op_of(combine), {old, values});
    columns.push_back(expand_dims(select(eq(indices[1], int64_constant(k)), changed, old), {1}));
  }
  return concat(columns, 1);
}

}  // namespace

Value simplify_indexing(const Value& x, Cost cost) {
  switch (x.op()) {
    case Op::Update: return update_as_concat(x);
    case Op::Gather: return simplify_gather(x, cost);
    case Op::Scatter: return simplify_scatter(x, cost);
    default: return {};
  }
}

}  // namespace tenfold::rewriting

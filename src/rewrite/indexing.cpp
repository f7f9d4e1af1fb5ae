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
constexpr int64_t kSmallestFramed = 4096;
/// Indices in this few runs, of this mean length, are copied as slices.
constexpr size_t kMaxRuns = 5;
constexpr int64_t kShortestMeanRun = 16;
/// Picking from this few columns is a chain of selects.
constexpr int64_t kMaxSelected = 16;

/// Gradients are assembled as updates of zeros. As pieces side by side, each is written once.
Value update_as_concat(const Value& x, Cost cost) {
  const Value &base = x.input(0), &values = x.input(1);
  const Region region = region_of(*x.node());
  const auto extents = static_shape(x.shape());
  if (!extents || !static_size(values.shape())) return {};
  // A frame around the values is worth its many pieces if it saves a long pass.
  const bool may_frame = cost == Cost::PerPass && *static_size(values.shape()) >= kSmallestFramed;
  int axis = -1;
  bool is_framed = false;
  for (int i = 0; i < x.rank(); ++i) {
    if (!region[i].start.is_constant() || region[i].step != 1) return {};
    if (region[i].count == x.extent(i)) continue;
    is_framed = axis >= 0;
    if (axis < 0) axis = i;
  }
  if (axis < 0 || (is_framed && !may_frame)) return {};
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
    const bool replaces = start == 0 && count == length && !is_framed;
    if (start < 0 || start + count > length || !(replaces || uniform_value(*piece))) return {};
    const Combine combine = x->attributes.combine;
    const Value old = slice(*piece, axis, {start, count});
    Values joined(pieces.begin(), piece);
    joined.push_back(slice(*piece, axis, {0, start}));
    Region inner = region;
    inner[axis].start = 0;
    joined.push_back(update(old, inner, values, combine));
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

/// Known indices as a few runs that rise or fall by one, as those that pad an axis do. Else empty.
std::vector<Range> as_runs(const Value& indices) {
  if (indices.rank() != 1 || indices.op() != Op::Constant) return {};
  const Array data = constant_data(*indices.node());
  const std::span positions(data.data<int64_t>(), data.size());
  std::vector<Range> runs;
  for (auto first = positions.begin(); first != positions.end();) {
    if (runs.size() == kMaxRuns) return {};
    const int64_t step = first + 1 != positions.end() && first[1] < first[0] ? -1 : 1;
    const auto breaks = [&](int64_t a, int64_t b) { return b - a != step; };
    const auto end =
        std::min(std::adjacent_find(first, positions.end(), breaks), positions.end() - 1) + 1;
    runs.push_back({*first, end - first, step});
    first = end;
  }
  return data.size() >= kShortestMeanRun * std::ssize(runs) ? runs : std::vector<Range>();
}

/// A slice that is taken of each piece, if `x` only joins views along other axes. Such pieces cost
/// nothing to take twice, and `x` itself need not be made.
Value slice_pieces(const Value& x, int axis, const Range& range, int depth) {
  const auto is_free = [](const Value& piece) {
    return is_view(piece.op()) || piece.op() == Op::Concat || role_of(piece.op()) == Role::Leaf;
  };
  if (depth == 0 || x.op() != Op::Concat || x->ints()[0] == axis ||
      !std::ranges::all_of(x->inputs, is_free))
    return slice(x, axis, range);
  Values pieces;
  for (const Value& piece : x->inputs)
    pieces.push_back(slice_pieces(piece, axis, range, depth - 1));
  return concat(pieces, static_cast<int>(x->ints()[0]));
}

Value gather_runs(const Value& source, const std::vector<Range>& runs) {
  // A gather along a later axis comes between two transpositions, which cancel this way.
  const bool is_moved = source.op() == Op::Transpose;
  const int axis = is_moved ? static_cast<int>(source->ints()[0]) : 0;
  Values pieces;
  for (const Range& run : runs) {
    pieces.push_back(slice_pieces(is_moved ? source.input(0) : source, axis, run,
                                  std::min(source.rank() - 1, 3)));
  }
  return is_moved ? transpose(concat(pieces, axis), source->ints()) : concat(pieces, axis);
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
  if (cost == Cost::PerOperation) return {};
  if (const auto runs = as_runs(indices[0]); !runs.empty() && indices.size() == 1)
    return gather_runs(source, runs);
  if (!picks_one_in_each_row(source, indices)) return {};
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
    case Op::Update: return update_as_concat(x, cost);
    case Op::Gather: return simplify_gather(x, cost);
    case Op::Scatter: return simplify_scatter(x, cost);
    default: return {};
  }
}

}  // namespace tenfold::rewriting

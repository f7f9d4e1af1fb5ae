#include "loops/argmax.h"

#include <bit>
#include <cmath>

#include "graph/elementwise.h"
#include "graph/primitives.h"
#include "loops/alignment.h"

namespace tenfold::loops {
namespace {

using namespace ir;

constexpr int64_t kShortestBlockedAxis = 768;

/// The first position of `maximum`, or of a NaN.
Value search(const Value& x, int axis, const Value& maximum) {
  Shape along(x.rank(), 1);
  along[axis] = x.extent(axis);
  Value wins = eq(x, maximum);
  if (is_float(x.dtype())) wins = wins | is_nan(x);
  const Value last = constant(Scalar::identity(Combine::Min, DType::Int64));
  return reduce(select(wins, reshape(iota(along[axis]), along), last), Combine::Min, {axis});
}

/// Blocks are read from memory. Any other value, such as a table of distances, may never need any.
bool lies_in_memory(Value x) {
  while (!is_true_reshape(*x.node()) && offset_in_operand(*x.node())) x = Value(x.input(0));
  return is_true_reshape(*x.node()) || x.op() == Op::Parameter || x.op() == Op::Result;
}

/// One pass finds the maximum of each block. Only the first block that has its row's is searched.
Value search_by_blocks(const Value& flat, int64_t rows, int64_t length) {
  const auto block = std::bit_floor(static_cast<uint64_t>(5 * std::sqrt(length)));
  const auto width = static_cast<int64_t>(block), count = (length + width - 1) / width;
  // The last block steps back to end with its row.
  const auto start_of = [&](const Value& number) {
    return min(number * int64_constant(width), int64_constant(length - width));
  };
  const auto blocks_at = [&](const Value& starts) {
    const Value in_flat = reshape(iota(rows) * int64_constant(length), {rows, 1}) + starts;
    const Value column = reshape(in_flat, {*static_size(in_flat.shape()), 1});
    return gather(flat, {column + reshape(iota(width), {1, width})});
  };
  const Value blocks = blocks_at(reshape(start_of(iota(count)), {1, count}));
  const Value maxima = reshape(reduce(blocks, Combine::Max, {1}), {rows, count});
  const Value maximum = reduce(maxima, Combine::Max, {1});
  const Value start = start_of(search(maxima, 1, maximum));
  return start + search(blocks_at(start), 1, maximum);
}

}  // namespace

Value expand_argmax(const Value& x, int axis) {
  const int64_t size = static_size(x.shape()).value_or(0);
  if (size == 0 || axis + 1 != x.rank() || !lies_in_memory(x) ||
      x.extent(axis).constant() < kShortestBlockedAxis) {
    return search(x, axis, reduce(x, Combine::Max, {axis}));
  }
  const int64_t length = x.extent(axis).constant();
  Shape shape = x.shape();
  shape.back() = 1;
  return reshape(search_by_blocks(reshape(x, {size}), size / length, length), shape);
}

}  // namespace tenfold::loops

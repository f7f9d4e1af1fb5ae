// Chains of views collapse, with broadcasts outermost, where elementwise operations absorb them.
#include <algorithm>

#include "graph/elementwise.h"
#include "graph/peephole.h"
#include "graph/primitives.h"

namespace tenfold::ir {
namespace {

/// Each of these rules calls `make` on an operand's operand. Nested concatenations could make that
/// recursion as deep as the graph, so it stops here.
constexpr int kMaxConcatDepth = 32;

Value simplify_transpose(const Draft& draft) {
  const Value& x = draft.inputs[0];
  const Axes& order = draft.attributes.ints;
  Axes moved;
  std::ranges::copy_if(order, std::back_inserter(moved),
                       [&](int64_t axis) { return x.shape()[axis] != 1; });
  if (std::ranges::is_sorted(moved)) return reshape(x, draft.type.shape);
  if (x.op() == Op::Broadcast) return broadcast(transpose(x.input(0), order), draft.type.shape);
  if (x.op() != Op::Transpose) return {};
  Axes composed;
  for (const int64_t axis : order) composed.push_back(x->ints()[axis]);
  return transpose(x.input(0), composed);
}

Value simplify_reshape(const Draft& draft) {
  const Value& x = draft.inputs[0];
  const Shape& shape = draft.type.shape;
  if (x.shape() == shape) return x;
  if (x.op() == Op::Reshape) return reshape(x.input(0), shape);
  if (x.op() != Op::Broadcast) return {};
  const Value& source = x.input(0);
  if (static_size(source.shape()) == 1) return broadcast(reshape(source, {}), shape);
  const auto axes = unit_axis_map(x.shape(), shape);
  if (!axes) return {};
  Shape narrow;
  for (const int64_t axis : *axes) narrow.push_back(axis < 0 ? 1 : source.shape()[axis]);
  return broadcast(reshape(source, narrow), shape);
}

Value simplify_broadcast(const Draft& draft) {
  const Value& x = draft.inputs[0];
  if (x.shape() == draft.type.shape) return x;
  return x.op() == Op::Broadcast ? broadcast(x.input(0), draft.type.shape) : Value();
}

/// A slice that lies within one piece is a slice of that piece.
Value slice_of_concat(const Value& x, Region region) {
  thread_local int depth = 0;
  const int64_t axis = x->ints()[0];
  Range& range = region[axis];
  if (!range.start.is_constant() || depth >= kMaxConcatDepth) return {};
  int64_t first = range.start.constant();
  for (const Value& piece : x->inputs) {
    const Extent& length = piece.shape()[axis];
    bool inside = range.step == 1 && first == 0 && range.count == length;
    if (length.is_constant() && range.count.is_constant()) {
      const int64_t last = first + (range.count.constant() - 1) * range.step;
      inside = std::min(first, last) >= 0 && std::max(first, last) < length.constant();
    }
    if (inside) {
      range.start = first;
      ++depth;
      Value part = slice(piece, region);
      --depth;
      return part;
    }
    if (!length.is_constant()) break;
    first -= length.constant();
  }
  return {};
}

Value element_of_constant(const Value& x, const Region& region) {
  int64_t position = 0;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Extent& start = region[axis].start;
    const int64_t length = x.extent(axis).constant();
    // A position out of range can occur in a branch that never runs.
    if (!start.is_constant() || start.constant() < 0 || start.constant() >= length) return {};
    position = position * length + start.constant();
  }
  const auto* data = static_cast<const char*>(constant_data(*x.node()).raw());
  return constant(Scalar::load(x.dtype(), data + position * size_of(x.dtype())));
}

Value simplify_slice(Draft& draft) {
  const Value& x = draft.inputs[0];
  const Shape& shape = draft.type.shape;
  Region region;
  bool is_whole = true;
  for (int axis = 0; axis < x.rank(); ++axis) {
    int64_t& step = draft.attributes.ints[axis];
    if (shape[axis] == 1) step = 1;
    region.push_back({Extent(draft.inputs[1 + axis]), shape[axis], step});
    is_whole &= step == 1 && shape[axis] == x.extent(axis) && region[axis].start == 0;
  }
  if (is_whole) return x;
  if (x.op() == Op::Concat) return slice_of_concat(x, region);
  if (x.op() == Op::Constant && static_size(shape) == 1 && !is_complex(x.dtype())) {
    const Value element = element_of_constant(x, region);
    return element ? reshape(element, shape) : Value();
  }
  // A start that is computed may carry the check that makes it valid, which must not be lost.
  const bool may_drop_starts =
      std::ranges::all_of(region, [](const Range& range) { return range.start.is_constant(); });
  if (x.op() == Op::Broadcast && may_drop_starts) {
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (x.input(0).extent(axis) == 1) region[axis] = {0, 1};
    }
    return broadcast(slice(x.input(0), region), shape);
  }
  if (x.op() != Op::Slice) return {};
  const Region outer = region_of(*x.node());
  for (int axis = 0; axis < x.rank(); ++axis) {
    region[axis].start = outer[axis].start + region[axis].start * outer[axis].step;
    __builtin_mul_overflow(region[axis].step, outer[axis].step, &region[axis].step);
  }
  return slice(x.input(0), region);
}

}  // namespace

Value simplify_view(Draft& draft) {
  switch (draft.op) {
    case Op::Transpose: return simplify_transpose(draft);
    case Op::Reshape: return simplify_reshape(draft);
    case Op::Broadcast: return simplify_broadcast(draft);
    default: return simplify_slice(draft);
  }
}

}  // namespace tenfold::ir

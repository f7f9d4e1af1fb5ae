#include "loops/kernel_builder.h"

#include <algorithm>

#include "loops/loop_order.h"
#include "support/strided.h"
#include "support/text.h"

namespace tenfold::loops {
namespace {

using ir::Op;

/// Constants up to this size go into the code where they are indexed by constants.
constexpr int64_t kLargestInlinedConstant = 16;
constexpr int64_t kShortestStream = 256;

/// Calls `visit` with `index` set to each position along some axes of constant extent.
template <class Index, class Visit>
void for_each_position(const ir::Shape& shape, const ir::Axes& axes, Index& index,
                       const Visit& visit) {
  std::vector<int64_t> extents;
  for (const int64_t axis : axes) extents.push_back(shape[axis].constant());
  for_each_index(extents, [&](std::span<const int64_t> position) {
    for (size_t i = 0; i < axes.size(); ++i) index[axes[i]] = {position[i]};
    visit();
  });
}

}  // namespace

KernelBuilder::KernelBuilder(Context& context, const Unrolling& unrolling, Counts extents)
    : context_(context), unrolling_(unrolling), expressions_(context) {
  if (extents.size() >= 64) fail(ErrorKind::Unsupported, "a tensor has more than 63 long axes");
  kernel_.extents = std::move(extents);
}

void KernelBuilder::add(const Write& write) {
  const ir::Shape& shape = write.source.shape();
  const ir::Axes loops = unrolling_.loop_axes(shape);
  Index index(shape.size());
  for (int i = 0; i < std::ssize(loops); ++i) index[loops[i]] = {0, {{expressions_.axis(i), 1}}};
  ir::Axes folded, unrolled;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (std::ranges::count(loops, axis) > 0) continue;
    (std::ranges::count(write.reduced, axis) > 0 ? folded : unrolled).push_back(axis);
  }
  const bool reduces = folded.size() < write.reduced.size();
  const ir::Combine combine = write.reduced.empty() || reduces ? write.combine : ir::Combine::Set;
  for_each_position(shape, unrolled, index, [&] {
    const ExprId value = fold(write.source, index, folded, write.combine);
    Index target = !write.region.empty()    ? within(write.region, index)
                   : !write.indices.empty() ? picked(write.indices, index)
                                            : index;
    for (const int64_t axis : write.reduced) target[axis] = {};
    kernel_.sinks.push_back({address({write.target}, write.target->type.shape, target), value,
                             combine, reduces, !write.indices.empty()});
  });
}

Kernel KernelBuilder::finish() {
  kernel_.exprs = expressions_.exprs();
  remove_unused(kernel_.exprs, kernel_.sinks);
  order_loops(kernel_);
  return std::move(kernel_);
}

ExprId KernelBuilder::element(const ir::Value& x, const Index& index) {
  // An operand is stretched along its axes of extent 1, and one of rank 0 along all.
  Index own(index.begin(), index.begin() + x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.extent(axis) == 1) own[axis] = {};
  }
  std::pair key{x.node(), std::move(own)};
  if (const auto known = elements_.find(key); known != elements_.end()) return known->second;
  const auto place = context_.places.find(x.node());
  const ExprId id = place == context_.places.end()
                        ? compute(*x.node(), key.second)
                        : expressions_.load(address(place->second, x.shape(), key.second));
  elements_.emplace(std::move(key), id);
  return id;
}

ExprId KernelBuilder::compute(const ir::Node& node, const Index& index) {
  if (is_elementwise(node.op)) {
    std::vector<ExprId> operands;
    for (const ir::Value& input : node.inputs) operands.push_back(element(input, index));
    return expressions_.apply(node, std::move(operands));
  }
  switch (node.op) {
    case Op::Constant: return element_of_constant(node, index);
    case Op::Iota: return expressions_.as_expr(index[0]);
    case Op::Check:
    case Op::Broadcast: return element(node.inputs[0], index);
    case Op::Slice: return element(node.inputs[0], within(region_of(node), index));
    case Op::Gather: return element_of_gather(node, index);
    case Op::Reduce: return fold(node.inputs[0], index, node.ints(), node.attributes.combine);
    case Op::Concat: return element_of_concat(node, index);
    case Op::Transpose:
    case Op::Reshape: {
      const ir::Value& x = node.inputs[0];
      const ir::Axes sources = node.op == Op::Transpose
                                   ? node.ints()
                                   : unit_axis_map(x.shape(), node.type.shape).value();
      Index moved(x.rank());
      for (size_t axis = 0; axis < sources.size(); ++axis) {
        if (sources[axis] >= 0) moved[sources[axis]] = index[axis];
      }
      return element(x, moved);
    }
    case Op::LoopVariable: {
      const auto& [source, step] = context_.sequences.at(&node);
      Index stacked{affine(ir::Extent(step))};
      stacked.insert(stacked.end(), index.begin(), index.end());
      return element(source, stacked);
    }
    default: fail(ErrorKind::Internal, "a {} is used before it is in memory", name_of(node.op));
  }
}

ExprId KernelBuilder::element_of_constant(const ir::Node& node, const Index& index) {
  const ir::Type& type = node.type;
  if (type.shape.empty()) return expressions_.constant({type.dtype, node.ints()[0]});
  const ir::Axes order = unrolling_.memory_order(type.shape),
                 loops = unrolling_.loop_axes(type.shape);
  const int64_t innermost = order.empty() ? std::ssize(type.shape) - 1 : order.back();
  const int64_t length = type.shape[innermost].constant();
  const bool has_streams =
      loops == ir::Axes{innermost} && length >= kShortestStream && static_size(type.shape) > length;
  Storage* storage = context_.constant_storage(node, order, has_streams);
  const Address where = address({storage}, type.shape, index);
  const Array& data = context_.program.buffers[where.buffer].data;
  const int64_t position = where.offset.constant;
  if (where.offset.terms.empty() && data.size() <= kLargestInlinedConstant && position >= 0 &&
      position < data.size()) {
    const char* bytes = static_cast<const char*>(data.raw()) + position * size_of(type.dtype);
    return expressions_.constant(ir::Scalar::load(type.dtype, bytes));
  }
  return expressions_.load(where);
}

ExprId KernelBuilder::element_of_gather(const ir::Node& node, const Index& index) {
  const ir::Value& source = node.inputs[0];
  const Index position = picked(std::span(node.inputs).subspan(1), index);
  const ExprId id = element(source, position);
  Expr load = expressions_.exprs()[id];
  const Affine& row = position[0];
  const bool is_table = load.kind == Expr::Kind::Load && node.inputs.size() == 2 &&
                        source.extent(0).is_constant() && row.constant == 0 &&
                        row.terms.size() == 1 && row.terms[0].factor == 1 &&
                        load.address.offset.terms == row.terms &&
                        std::all_of(position.begin() + 1, position.end(),
                                    [](const Affine& rest) { return rest.terms.empty(); });
  if (!is_table) return id;
  load.immediate = source.extent(0).constant();
  return expressions_.add(std::move(load));
}

ExprId KernelBuilder::element_of_concat(const ir::Node& node, Index index) {
  const int64_t axis = node.ints()[0];
  const Affine position = index[axis];
  const auto number = [&](int64_t n) { return expressions_.constant({DType::Int64, n}); };
  ExprId chosen = kNone;
  int64_t end = 0;
  for (const ir::Value& piece : node.inputs) {
    const int64_t start = std::exchange(end, end + piece.shape()[axis].constant());
    index[axis] = position + Affine{-start};
    if (position.terms.empty()) {
      if (position.constant < end || &piece == &node.inputs.back()) return element(piece, index);
      continue;
    }
    // The position is not known here, so read every piece, within its bounds, and select.
    const ExprId local = expressions_.as_expr(index[axis]);
    const ExprId above = expressions_.apply(Op::Max, DType::Int64, {local, number(0)});
    index[axis] = expressions_.as_affine(
        expressions_.apply(Op::Min, DType::Int64, {above, number(end - start - 1)}));
    const ExprId value = element(piece, index);
    const ExprId is_earlier = expressions_.apply(Op::Lt, DType::Bool, {local, number(0)});
    chosen = chosen == kNone
                 ? value
                 : expressions_.apply(Op::Select, piece.dtype(), {is_earlier, chosen, value});
  }
  return chosen;
}

ExprId KernelBuilder::fold(const ir::Value& x, Index index, const ir::Axes& axes,
                           ir::Combine combine) {
  std::vector<ExprId> terms;
  for_each_position(x.shape(), axes, index, [&] { terms.push_back(element(x, index)); });
  if (terms.size() == 1) return terms[0];
  // Whether to fuse a product depends on the graph alone, so every kernel gets the same bits.
  const bool fuses = combine == ir::Combine::Add && x.op() == Op::Mul && is_float(x.dtype()) &&
                     context_.target.has_fma && context_.fused_products.contains(x.node());
  // A long fold runs as a few chains side by side, which hides their latency.
  const size_t chains = std::clamp<size_t>(terms.size() / 4, 1, 4);
  size_t i = 0;
  for_each_position(x.shape(), axes, index, [&] {
    ExprId& total = terms[i % chains];
    if (i >= chains && fuses) {
      total = expressions_.apply(Op::Fma, x.dtype(),
                                 {element(x.input(0), index), element(x.input(1), index), total});
    } else if (i >= chains) {
      total = expressions_.apply(op_of(combine), x.dtype(), {total, terms[i]});
    }
    ++i;
  });
  for (i = 1; i < chains; ++i) {
    terms[0] = expressions_.apply(op_of(combine), x.dtype(), {terms[0], terms[i]});
  }
  return terms[0];
}

Affine KernelBuilder::affine(const ir::Extent& extent) {
  if (extent.is_constant()) return {extent.constant()};
  return expressions_.as_affine(element(extent.symbol(), {}));
}

KernelBuilder::Index KernelBuilder::within(const ir::Region& region, const Index& index) {
  Index outer;
  for (size_t axis = 0; axis < region.size(); ++axis) {
    outer.push_back(affine(region[axis].start) + index[axis] * region[axis].step);
  }
  return outer;
}

KernelBuilder::Index KernelBuilder::picked(std::span<const ir::Value> indices, const Index& index) {
  Index outer;
  for (const ir::Value& positions : indices) {
    outer.push_back(expressions_.as_affine(element(positions, index)));
  }
  outer.insert(outer.end(), index.begin() + indices[0].rank(), index.end());
  return outer;
}

Address KernelBuilder::address(const Place& place, const ir::Shape& shape, const Index& index) {
  const Storage& storage = *place.storage;
  Affine offset;
  if (storage.row != kNone) offset = {0, {{expressions_.load({storage.row}), 1}}};
  for (size_t i = 0; i < shape.size(); ++i) {
    const size_t axis = storage.order.empty() ? i : storage.order[i];
    if (offset != Affine{}) {
      const ir::Extent length =
          storage.pitch && i + 1 == shape.size() ? storage.pitch : shape[axis];
      offset = expressions_.times(offset, expressions_.as_expr(affine(length)));
    }
    offset = offset + index[axis];
  }
  return {storage.buffer, offset + Affine{place.offset}};
}

}  // namespace tenfold::loops

#include "loops/alignment.h"

#include <algorithm>

#include "support/memory.h"

namespace tenfold::loops {

using ir::Op;

bool is_true_reshape(const ir::Node& node) {
  return node.op == Op::Reshape && !unit_axis_map(node.inputs[0].shape(), node.type.shape);
}

std::optional<int64_t> offset_in_operand(const ir::Node& node) {
  if (node.op == Op::Check || node.op == Op::Reshape) return 0;
  if (node.op != Op::Slice) return std::nullopt;
  const auto extents = static_shape(node.inputs[0].shape());
  if (!extents) return std::nullopt;
  const auto strides = dense_strides(*extents);
  int64_t offset = 0;
  bool inside_run = false;
  size_t axis = 0;
  for (const auto& [start, count, step] : region_of(node)) {
    if (!start.is_constant() || step != 1 || (inside_run && count != (*extents)[axis])) {
      return std::nullopt;
    }
    offset += start.constant() * strides[axis++];
    inside_run |= count != 1;
  }
  return offset;
}

bool is_aligned(const ir::Node& node, const ir::Value& operand, const Unrolling& unrolling) {
  const ir::Shape& shape = node.type.shape;
  ir::Axes axes = unrolling.loop_axes(shape);
  if (node.op == Op::Reshape) return unrolling.domain(shape) == unrolling.domain(operand.shape());
  if (node.op == Op::Transpose) {
    for (int64_t& axis : axes) axis = node.ints()[axis];
  }
  if (axes != unrolling.loop_axes(operand.shape())) return false;
  if (node.op != Op::Slice) return true;
  const ir::Region region = region_of(node);
  return std::ranges::all_of(axes, [&](int64_t axis) {
    return region[axis].start == 0 && region[axis].step == 1 &&
           region[axis].count == operand.shape()[axis];
  });
}

}  // namespace tenfold::loops

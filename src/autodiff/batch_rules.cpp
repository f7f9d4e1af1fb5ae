#include "autodiff/batch_rules.h"

#include "autodiff/algebra.h"
#include "graph/control.h"
#include "graph/elementwise.h"
#include "graph/primitives.h"

namespace tenfold::autodiff {
namespace {

using namespace ir;

Shape with_leading(const Extent& first, Shape shape) {
  shape.insert(shape.begin(), first);
  return shape;
}

class Rule {
 public:
  Rule(const Node& node, const Type& type, std::span<const Batch> inputs, const Extent& size)
      : node_(node),
        type_{type.dtype, with_leading(size, type.shape)},
        inputs_(inputs),
        size_(size) {}

  Value apply() const {
    if (is_elementwise(node_.op)) return elementwise_rule();
    switch (node_.op) {
      case Op::Transpose: {
        Axes order = shifted_axes();
        order.insert(order.begin(), 0);
        return transpose(inputs_[0].value, order);
      }
      case Op::Slice: return slice_rule();
      case Op::Update: return update_rule();
      case Op::Gather: return pick(spread_from(1));
      case Op::Scatter: return place(spread_from(2));
      case Op::Concat:
      case Op::Reduce:
      case Op::ArgMax:
      case Op::Cumulate:
        return make(node_.op, type_, spread_from(0), {shifted_axes(), node_.attributes.combine});
      case Op::MatMul:
        if (!inputs_[1].is_batched) return with_batch_in_matrix(0);
        [[fallthrough]];
      case Op::Solve:
      case Op::SolveTriangular:
        if (!inputs_[0].is_batched) return with_batch_in_matrix(1);
        [[fallthrough]];
      default:
        return make(node_.op, is_tuple(node_.op) ? node_.type : type_, spread_from(0),
                    node_.attributes);
    }
  }

 private:
  Values spread_from(size_t first) const {
    Values values;
    for (const Batch& input : inputs_.subspan(first)) values.push_back(input.spread(size_));
    return values;
  }

  Axes shifted_axes() const {
    Axes axes = node_.ints();
    for (int64_t& axis : axes) ++axis;
    return axes;
  }

  Value elementwise_rule() const {
    Values operands;
    for (const auto& [value, is_batched] : inputs_) {
      if (is_batched) {
        operands.push_back(value.rank() == 1 ? along(value, 0, type_.shape.size()) : value);
      } else {
        operands.push_back(value.rank() == 0 ? value : expand_dims(value, {0}));
      }
    }
    return make(node_.op, type_, std::move(operands), node_.attributes);
  }

  /// Adds the position in the batch to indices that have the batch axis.
  Values with_member_index(Values indices) const {
    const Shape shape = indices[0].shape();
    indices.insert(indices.begin(), broadcast(along(iota(size_), 0, shape.size()), shape));
    return indices;
  }

  Value pick(const Values& indices) const {
    return gather(inputs_[0].value, inputs_[0].is_batched ? with_member_index(indices) : indices);
  }

  Value place(const Values& indices) const {
    return scatter(inputs_[0].spread(size_), with_member_index(indices), inputs_[1].spread(size_),
                   node_.attributes.combine);
  }

  /// The region with the batch axis. `counts` has it too. Empty if a start is batched.
  Region shared_region(const Shape& counts) const {
    Region region{{0, size_}};
    for (const Batch& start : inputs_.last(counts.size() - 1)) {
      if (start.is_batched) return {};
      const size_t axis = region.size();
      region.push_back({Extent(start.value), counts[axis], node_.ints()[axis - 1]});
    }
    return region;
  }

  Values region_indices(const Shape& counts) const {
    const Values starts = spread_from(inputs_.size() - node_.ints().size());
    return indices_of_regions(starts, counts, node_.ints(), inputs_[0].spread(size_).shape());
  }

  Value slice_rule() const {
    const Region region = shared_region(type_.shape);
    return region.empty() ? pick(region_indices(type_.shape)) : slice(inputs_[0].value, region);
  }

  Value update_rule() const {
    const Value values = inputs_[1].spread(size_);
    const Region region = shared_region(values.shape());
    if (region.empty()) return place(region_indices(values.shape()));
    return update(inputs_[0].spread(size_), region, values, node_.attributes.combine);
  }

  /// With one operand shared, the batch is more rows of the first or more columns of the second.
  Value with_batch_in_matrix(int operand) const {
    const int axis = static_cast<int>(type_.shape.size()) - 3 + operand;
    const Value moved = move_axis(inputs_[operand].value, 0, axis);
    Shape merged = moved.shape();
    merged[axis] = merged[axis] * merged[axis + 1];
    merged.erase(merged.begin() + axis + 1);
    Values operands;
    for (const Batch& input : inputs_) operands.push_back(input.value);
    operands[operand] = reshape(moved, merged);

    Shape shape(type_.shape.begin() + 1, type_.shape.end()), split = shape;
    shape[axis] = merged[axis];
    split.insert(split.begin() + axis, size_);
    const Value whole = make(node_.op, {type_.dtype, shape}, operands, node_.attributes);
    return move_axis(reshape(whole, split), axis, 0);
  }

  const Node& node_;
  Type type_;
  std::span<const Batch> inputs_;
  Extent size_;
};

/// Fails if any member does, with the details of the first.
Batch check_all(const Node& node, std::span<const Batch> inputs, const Extent& size) {
  const auto& [holds, is_batched] = inputs[1];
  const Value members = iota(size);
  const Value first = reduce_all(select(holds, size.value(), members), Combine::Min);
  Values operands{inputs[0].value, is_batched ? reduce_all(holds, Combine::And) : holds};
  for (const Batch& detail : inputs.subspan(2)) {
    operands.push_back(detail.is_batched
                           ? reduce_all(select(eq(members, first), detail.value, 0), Combine::Add)
                           : detail.value);
  }
  return {make(Op::Check, inputs[0].value.type(), operands, node.attributes), inputs[0].is_batched};
}

}  // namespace

Value Batch::spread(const Extent& size) const {
  return is_batched ? value : broadcast(value, with_leading(size, value.shape()));
}

Batch apply_batched(const Node& node, const Type& type, std::span<const Batch> inputs,
                    const Extent& size) {
  if (node.op == Op::Check) return check_all(node, inputs, size);
  return {Rule(node, type, inputs, size).apply(), true};
}

}  // namespace tenfold::autodiff

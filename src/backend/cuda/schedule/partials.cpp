#include "backend/cuda/schedule/partials.h"

#include <algorithm>

#include "loops/expressions.h"

namespace tenfold::cuda {
namespace {

using namespace loops;

/// A kernel over the parts, and over some axes of another kernel, whose expressions it can use.
class Merge {
 public:
  Merge(Kernel source, const std::vector<int>& axes, int64_t parts) : kernel_(std::move(source)) {
    kernel_.sinks.clear();
    kernel_.order = axes;
    kernel_.order.insert(kernel_.order.begin(), static_cast<int>(kernel_.extents.size()));
    kernel_.vector_axis = kernel_.order.back();
    for (int axis = 0; axis < std::ssize(kernel_.extents); ++axis) {
      if (std::ranges::count(axes, axis) == 0) kernel_.extents[axis] = {1};
    }
    kernel_.extents.push_back({parts});
    for (const int axis : kernel_.order) {
      part_ = part_ * kernel_.extents[axis].factor + position(axis);
    }
  }

  Affine position(int axis) {
    if (kernel_.axis_expr(axis) == kNone) {
      kernel_.exprs.push_back({.kind = Expr::Kind::Axis,
                               .dtype = DType::Int64,
                               .immediate = axis,
                               .axes = uint64_t{1} << axis});
    }
    return {0, {{kernel_.axis_expr(axis), 1}}};
  }

  /// Returns the buffer that the sink's parts go to.
  BufferId join(Sink sink, Program& program) {
    const DType dtype = program.buffers[sink.address.buffer].dtype;
    const BufferId parts = program.add_temporary(dtype, kernel_.points());
    sink.value = append(kernel_.exprs,
                        {.kind = Expr::Kind::Load, .dtype = dtype, .address = {parts, part_}});
    kernel_.sinks.push_back(std::move(sink));
    return parts;
  }

  void finish(std::vector<Kernel>& merges) {
    remove_unused(kernel_.exprs, kernel_.sinks);
    if (!kernel_.sinks.empty()) merges.push_back(std::move(kernel_));
  }

 private:
  Kernel kernel_;
  Affine part_;
};

}  // namespace

std::vector<Kernel> add_partials(const Kernel& kernel, Mapping& mapping, Program& program) {
  std::vector<Kernel> merges;
  const auto join_totals = [&](Method method, const std::vector<int>& axes, int64_t parts) {
    if (parts == 1) return;
    Merge merge(kernel, axes, parts);
    for (size_t i = 0; i < kernel.sinks.size(); ++i) {
      if (mapping.methods[i] == method) mapping.partials[i] = merge.join(kernel.sinks[i], program);
    }
    merge.finish(merges);
  };
  join_totals(Method::RowTotal, mapping.row_axes, mapping.splits.value_or(1));
  for (size_t i = 0; i < kernel.sinks.size(); ++i) {
    const Sink& sink = kernel.sinks[i];
    const auto copy = std::ranges::find(mapping.copies, sink.address.buffer, &PrivateCopy::target);
    if (mapping.methods[i] != Method::InTurn || copy == mapping.copies.end() ||
        copy->partials != kNone) {
      continue;
    }
    Merge merge({.extents = {{copy->size}}}, {0}, mapping.blocks);
    copy->partials = merge.join({{copy->target, merge.position(0)}, kNone, sink.combine}, program);
    merge.finish(merges);
  }
  // Last, because it is small, and so joins the small kernels that follow.
  join_totals(Method::Total, {}, mapping.blocks);
  return merges;
}

}  // namespace tenfold::cuda

// Turns writes of one domain into a kernel. An element of a tensor is loaded if the tensor is in
// memory, and is otherwise computed from elements of its operands; that is all there is to fusion.
#pragma once

#include <map>
#include <vector>

#include "loops/storage.h"
#include "loops/unrolling.h"

namespace tenfold::loops {

class KernelBuilder {
 public:
  KernelBuilder(Context& context, const Unrolling& unrolling, Counts extents);

  /// The loop axes of the write's source become the kernel's axes, in order.
  void add(const Write& write);
  size_t size() const { return expressions_.exprs().size(); }
  /// The kernel, with its axes ordered. A reduction that is not `fresh` needs its target filled.
  Kernel finish();

 private:
  using Index = std::vector<Affine>;

  ExprId element(const ir::Value& x, const Index& index);
  ExprId compute(const ir::Node& node, const Index& index);
  ExprId element_of_constant(const ir::Node& node, const Index& index);
  ExprId element_of_gather(const ir::Node& node, const Index& index);
  ExprId element_of_concat(const ir::Node& node, Index index);
  /// Combines the elements of `x` at `index` over some axes of constant extent.
  ExprId fold(const ir::Value& x, Index index, const ir::Axes& axes, ir::Combine combine);
  Affine affine(const ir::Extent& extent);
  Index within(const ir::Region& region, const Index& index);
  Index picked(std::span<const ir::Value> indices, const Index& index);
  Address address(const Place& place, const ir::Shape& shape, const Index& index);

  Context& context_;
  const Unrolling& unrolling_;
  ExpressionBuilder expressions_;
  Kernel kernel_;
  std::map<std::pair<const ir::Node*, Index>, ExprId> elements_;
};

}  // namespace tenfold::loops

#include "runtime/signature.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <numeric>

#include "graph/elementwise.h"
#include "graph/primitives.h"
#include "graph/traverse.h"
#include "support/strided.h"

namespace tenfold::runtime {
namespace {

/// Below this, copying costs less than any program would gain from another compile.
constexpr int64_t kSmallestViewed = 256;

/// Appends the dense parameter behind an argument, and returns the argument as a view of it.
ir::Value view_parameter(const ir::Type& type, const Layout& layout, const std::string& name,
                         ir::Values& parameters) {
  if (layout.order.empty()) return parameters.emplace_back(ir::parameter(type, name));
  ir::Type stored{type.dtype};
  for (const int64_t axis : layout.order) stored.shape.push_back(type.shape[axis]);
  ir::Region region = ir::whole(type.shape);
  for (size_t axis = 0; axis < region.size(); ++axis) {
    if (layout.reversed[axis]) region[axis] = {type.shape[axis] - 1, type.shape[axis], -1};
  }
  const ir::Value& dense = parameters.emplace_back(ir::parameter(stored, name));
  return slice(transpose(dense, inverse_of(layout.order)), region);
}

}  // namespace

Layout Layout::of(const ArrayView& argument) {
  if (argument.size() < kSmallestViewed || argument.is_dense() || !argument.strides) return {};
  Layout layout{std::vector<int64_t>(argument.rank())};
  std::iota(layout.order.begin(), layout.order.end(), 0);
  std::ranges::stable_sort(layout.order, std::greater(),
                           [&](int64_t axis) { return std::abs(argument.strides[axis]); });
  std::vector<int64_t> shape, strides;
  for (int axis = 0; axis < argument.rank(); ++axis) {
    layout.reversed.push_back(argument.strides[axis] < 0);
    shape.push_back(argument.shape[layout.order[axis]]);
    strides.push_back(std::abs(argument.strides[layout.order[axis]]));
  }
  return ArrayView{argument.data, argument.dtype, shape, strides.data()}.is_dense() ? layout
                                                                                    : Layout{};
}

Signature::Signature(std::span<const ArrayView> arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    kinds_.push_back({arguments[i].dtype, arguments[i].rank()});
    for (size_t axis = 0; axis < arguments[i].shape.size(); ++axis) {
      axes_.push_back({i, axis, arguments[i].shape[axis]});
    }
  }
}

Signature Signature::widened(std::span<const ArrayView> arguments) const {
  Signature wider = *this;
  std::map<std::array<int64_t, 3>, size_t> leaders;
  for (size_t i = 0; i < axes_.size(); ++i) {
    Axis& axis = wider.axes_[i];
    const int64_t seen = arguments[axis.argument].shape[axis.position];
    if (seen == axis.extent) continue;
    const std::array history{axis.extent, static_cast<int64_t>(axis.leader), seen};
    axis.leader = leaders.emplace(history, i).first->second;
    axis.extent = -1;
  }
  return wider;
}

bool Signature::fits(std::span<const ArrayView> arguments) const {
  if (arguments.size() != kinds_.size()) return false;
  for (size_t i = 0; i < kinds_.size(); ++i) {
    if (arguments[i].dtype != kinds_[i].dtype || arguments[i].rank() != kinds_[i].rank)
      return false;
  }
  const auto seen = [&](const Axis& axis) { return arguments[axis.argument].shape[axis.position]; };
  return std::ranges::all_of(axes_, [&](const Axis& axis) {
    return seen(axis) >= 0 &&
           seen(axis) == (axis.extent < 0 ? seen(axes_[axis.leader]) : axis.extent);
  });
}

ir::Graph Signature::specialise(const ir::Graph& graph, std::span<const Layout> layouts) const {
  std::vector<ir::Shape> shapes(kinds_.size());
  ir::Shape extents;
  for (const Axis& axis : axes_) {
    const bool leads = axis.leader == extents.size();
    extents.push_back(axis.extent >= 0 ? ir::Extent(axis.extent)
                      : leads          ? ir::symbolic_extent()
                                       : extents[axis.leader]);
    shapes[axis.argument].push_back(extents.back());
  }
  ir::Graph special;
  ir::Values arguments;
  for (size_t i = 0; i < kinds_.size(); ++i) {
    arguments.push_back(view_parameter({kinds_[i].dtype, shapes[i]}, layouts[i],
                                       graph.parameters[i]->payload<ir::ParameterName>().name,
                                       special.parameters));
  }
  special.results = inline_graph(graph, arguments);
  return special;
}

}  // namespace tenfold::runtime

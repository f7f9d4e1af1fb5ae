// Finds the matrix products that are spelled as sums.
#include <algorithm>
#include <array>
#include <numeric>

#include "graph/primitives.h"
#include "rewrite/algebra.h"

namespace tenfold::rewriting {
namespace {

using namespace ir;

/// With a shorter side, or less work, a fused loop is as fast as a library.
constexpr int64_t kShortestSide = 12, kFewestTerms = 1 << 14;

/// An operand of a broadcast product, as a stack of matrices. It has extent 1 on the other axes.
Value as_matrices(const Value& x, const std::array<const Axes*, 3>& groups) {
  Axes kept, order;
  Shape squeezed, merged;
  for (const Axes* group : groups) {
    kept.insert(kept.end(), group->begin(), group->end());
    int64_t size = 1;
    for (const int64_t axis : *group) size *= x.shape()[axis].constant();
    if (group != groups[0] || size > 1) merged.push_back(size);
  }
  Axes rising = kept;
  std::ranges::sort(rising);
  for (const int64_t axis : rising) squeezed.push_back(x.shape()[axis]);
  for (const int64_t axis : kept) order.push_back(std::ranges::find(rising, axis) - rising.begin());
  return reshape(transpose(reshape(x, squeezed), order), merged);
}

}  // namespace

/// `sum(a * b)`, where each operand has axes that the other lacks. A vectorised outer product that
/// is summed over its batch comes in this form.
Value sum_as_product(const Value& sum) {
  const Value& terms = sum.input(0);
  const auto extents = static_shape(terms.shape());
  const bool has_library = sum.dtype() == DType::Float32 || sum.dtype() == DType::Float64;
  if (!has_library || sum->attributes.combine != Combine::Add || terms.op() != Op::Mul ||
      !extents || *static_size(terms.shape()) == INT64_MAX) {
    return {};
  }
  const Value &a = terms.input(0), &b = terms.input(1);
  if (a.rank() == 0 || b.rank() == 0) return {};
  Axes batch, rows, depth, columns;
  for (int axis = 0; axis < terms.rank(); ++axis) {
    const bool in_a = a.extent(axis) != 1, in_b = b.extent(axis) != 1;
    const bool is_summed = sum.extent(axis) != terms.extent(axis);
    if (is_summed && in_a != in_b) return {};
    if (in_a || in_b) (is_summed ? depth : !in_b ? rows : !in_a ? columns : batch).push_back(axis);
  }
  int64_t work = 1;
  for (const Axes* group : {&rows, &depth, &columns}) {
    int64_t side = 1;
    for (const int64_t axis : *group) side *= (*extents)[axis];
    if (side < kShortestSide) return {};
    work *= side;
  }
  if (work < kFewestTerms || static_size(terms.shape()) == 0) return {};

  const Value product =
      matmul(as_matrices(a, {&batch, &rows, &depth}), as_matrices(b, {&batch, &depth, &columns}));
  Axes axes = batch;
  axes.insert(axes.end(), rows.begin(), rows.end());
  axes.insert(axes.end(), columns.begin(), columns.end());
  Shape apart;
  for (const int64_t axis : axes) apart.push_back(terms.shape()[axis]);
  Axes order(axes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int64_t i) { return axes[i]; });
  return reshape(transpose(reshape(product, apart), order), sum.shape());
}

}  // namespace tenfold::rewriting

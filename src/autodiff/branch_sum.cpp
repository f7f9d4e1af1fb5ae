#include "autodiff/branch_sum.h"

#include <algorithm>

#include "autodiff/algebra.h"
#include "graph/control.h"
#include "graph/elementwise.h"

namespace tenfold::autodiff {
namespace {

using namespace ir;

/// The shape of an update that adds to its base, in a form that can be computed outside the branch
/// and that fits the base even if the side does not run.
std::optional<Shape> patch_shape(const Value& x) {
  if (x.op() != Op::Update ||
      (x->attributes.combine != Combine::Add && !is_constant(x.input(0), 0))) {
    return std::nullopt;
  }
  Shape shape;
  for (const auto& [start, count, step] : region_of(*x.node())) {
    const Extent& length = x.shape()[shape.size()];
    const Value value = count.value();
    const bool fits =
        count == length || (value.op() == Op::Min && value.input(0) == length.value() &&
                            value.input(1).op() == Op::Constant);
    if (step != 1 || !(fits || count.is_constant())) return std::nullopt;
    shape.push_back(fits ? count : min(length, count));
  }
  return shape;
}

struct Layout {
  bool has_dense_part;
  std::vector<Shape> patches;
};

/// Appends the term's dense part, if any, then each patch's values and starts. The other side gives
/// zeros for a patch.
Layout hand_out(BranchTerm term, std::array<Values, 2>& results) {
  Layout layout;
  std::array<Values, 2> patches;
  for (const int side : {0, 1}) {
    Value& rest = term.sides[side];
    while (const auto shape = rest ? patch_shape(rest) : std::nullopt) {
      layout.patches.push_back(*shape);
      patches[side].push_back(assume_shape(rest.input(1), *shape));
      patches[side].insert(patches[side].end(), rest->inputs.begin() + 2, rest->inputs.end());
      patches[1 - side].push_back(zeros({rest.dtype(), *shape}));
      patches[1 - side].resize(patches[side].size(), int64_constant(0));
      rest = is_constant(rest.input(0), 0) ? Value() : rest.input(0);
    }
  }
  layout.has_dense_part = term.sides[0] || term.sides[1];
  for (const int side : {0, 1}) {
    if (layout.has_dense_part) results[side].push_back(or_zeros(term.sides[side], term.type));
    results[side].insert(results[side].end(), patches[side].begin(), patches[side].end());
  }
  return layout;
}

}  // namespace

Values add_taken_side(const Value& condition, const std::vector<BranchTerm>& terms) {
  std::array<Values, 2> sides;
  std::vector<Layout> layouts;
  for (const BranchTerm& term : terms) layouts.push_back(hand_out(term, sides));
  const Values taken = branch(condition, sides[0], sides[1]);

  Values totals;
  auto next = taken.begin();
  for (size_t i = 0; i < terms.size(); ++i) {
    Value total = layouts[i].has_dense_part ? add(terms[i].total, *next++) : terms[i].total;
    for (const Shape& shape : layouts[i].patches) {
      const Value& values = *next++;
      Region region = whole(shape);
      for (Range& range : region) range.start = Extent(*next++);
      total = update(or_zeros(total, terms[i].type), region, values, Combine::Add);
    }
    totals.push_back(total);
  }
  return totals;
}

}  // namespace tenfold::autodiff

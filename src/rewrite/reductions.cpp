// Moves work out of reductions, and reductions past the views and joins that would split loops.
#include <algorithm>

#include "graph/elementwise.h"
#include "graph/primitives.h"
#include "rewrite/algebra.h"

namespace tenfold::rewriting {
namespace {

using namespace ir;

class Reduction {
 public:
  explicit Reduction(const Value& node)
      : whole_(node), x_(node.input(0)), axes_(node->ints()), combine_(node->attributes.combine) {}

  Value simplify() const {
    // Without elements, these rules would turn the identity into something else.
    const bool has_elements = static_size(reduced_extents(x_)).value_or(0) > 0;
    switch (x_.op()) {
      case Op::Transpose: return past_transpose();
      case Op::Reshape: return past_reshape();
      case Op::Concat: return past_concat();
      case Op::Reduce: return x_->attributes.combine == combine_ ? merged() : Value();
      case Op::Broadcast: return has_elements ? past_broadcast() : Value();
      case Op::Select: return has_elements && is_invariant(x_.input(0)) ? past_select() : Value();
      case Op::Neg: return combine_ == Combine::Add && has_elements ? -of(x_.input(0)) : Value();
      default: return {};
    }
  }

 private:
  bool reduces(int64_t axis) const { return std::ranges::count(axes_, axis) > 0; }

  Shape reduced_extents(const Value& x) const {
    Shape extents;
    for (const int64_t axis : axes_) extents.push_back(x.shape()[axis]);
    return extents;
  }

  bool is_invariant(const Value& operand) const {
    return operand.rank() == 0 || static_size(reduced_extents(operand)) == 1;
  }

  /// The same reduction, of an operand of x.
  Value of(const Value& operand) const {
    return reduce(broadcast(operand, x_.shape()), combine_, axes_);
  }

  Value past_transpose() const {
    Axes axes;
    for (const int64_t axis : axes_) axes.push_back(x_->ints()[axis]);
    return transpose(reduce(x_.input(0), combine_, axes), x_->ints());
  }

  Value past_reshape() const {
    const Value& source = x_.input(0);
    if (static_size(whole_.shape()) == 1)
      return reshape(reduce_all(source, combine_), whole_.shape());
    const auto sources = unit_axis_map(source.shape(), x_.shape());
    if (!sources) return {};
    Axes axes;
    for (const int64_t axis : axes_) axes.push_back((*sources)[axis]);
    return reshape(reduce(source, combine_, axes), whole_.shape());
  }

  Value past_concat() const {
    if (!reduces(x_->ints()[0]) || x_->inputs.size() > 64) return {};
    Value total;
    for (const Value& piece : x_->inputs) {
      const Value part = reduce(piece, combine_, axes_);
      total = total ? elementwise(op_of(combine_), {total, part}) : part;
    }
    return total;
  }

  /// Only where the inner result is used up whole, since others may share it.
  Value merged() const {
    if (combine_ != Combine::And && combine_ != Combine::Or) return {};
    Axes axes = axes_;
    axes.insert(axes.end(), x_->ints().begin(), x_->ints().end());
    return reduce(x_.input(0), combine_, axes);
  }

  Value past_broadcast() const {
    const Value& source = x_.input(0);
    if (combine_ == Combine::Mul || combine_ == Combine::Xor || x_.dtype() == DType::Float16)
      return {};
    const Value total = reduce(source, combine_, axes_);
    if (combine_ != Combine::Add) return broadcast(total, whole_.shape());
    // Counted in the dtype, since the number of copies may not fit an int64.
    Value copies = constant(x_.dtype(), 1);
    for (const int64_t axis : axes_) {
      if (source.shape()[axis] == 1) copies = copies * cast(x_.shape()[axis].value(), x_.dtype());
    }
    return broadcast(total * copies, whole_.shape());
  }

  /// PyMC wraps most terms as `switch(all(condition), term, -inf)`.
  Value past_select() const {
    if (!is_invariant(x_.input(1)) && !is_invariant(x_.input(2))) return {};
    return broadcast(select(x_.input(0), of(x_.input(1)), of(x_.input(2))), whole_.shape());
  }

  const Value &whole_, &x_;
  const Axes& axes_;
  Combine combine_;
};

}  // namespace

Value simplify_reduction(const Value& x) { return Reduction(x).simplify(); }

}  // namespace tenfold::rewriting

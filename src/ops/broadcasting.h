// Broadcasting and promotion. Broadcasting is static, as in PyTensor: only an axis whose extent is
// the constant 1 stretches, and any other must match when the graph runs.
#pragma once

#include "ops/extents.h"

namespace tenfold::ops {

/// For each operand, the axes that its front end lets stretch.
using Stretchable = std::vector<std::vector<bool>>;

/// The shape that these broadcast to. It checks nothing.
Shape common_shape(const std::vector<Shape>& shapes);

/// The operands, checked against each other and so fit for `ir::elementwise`. Axes of extent 1 stay
/// so. With `stretchable`, an axis that is not marked must match even if its extent is 1.
Values align(const Values& operands, const std::string& operation,
             const Stretchable& stretchable = {});
/// `x` under a shape of its rank. No axis stretches, and the error says so where one would have to.
Value match_shape(const Value& x, const Shape& shape, const std::string& operation);
/// The operands, stretched to one shape.
Values broadcast_together(const Values& operands, const std::string& operation);
/// `x` stretched to a shape of no lower rank.
Value broadcast_to(const Value& x, const Shape& shape, const std::string& operation);

/// As NumPy broadcasts: an axis also stretches if its length turns out to be 1 at run time.
Value broadcast_at_run_time(const Value& x, const Shape& shape, const std::string& operation);
Values broadcast_together_at_run_time(const Values& operands, const std::string& operation);

/// NumPy's `promote_types`.
DType promote_types(DType a, DType b);
/// The operands, cast to the type that holds them all.
Values promote(const Values& operands);
/// The narrowest float that NumPy takes to hold an integer or a bool. Other types stay.
DType inexact_type(DType dtype);

/// `Eq`, `Ne`, `Lt` or `Le` of aligned operands of any dtypes. Integers compare exactly.
Value compare(ir::Op op, const Value& a, const Value& b);

}  // namespace tenfold::ops

#include "ops/broadcasting.h"

#include <algorithm>

#include "graph/elementwise.h"
#include "graph/print.h"
#include "support/text.h"

namespace tenfold::ops {
namespace {

Value with_rank(const Value& x, int rank, const std::string& operation) {
  if (x.rank() > rank) {
    fail(ErrorKind::Value, "{}: cannot broadcast {} to rank {}", operation, to_string(x.type()),
         rank);
  }
  return ir::expand_dims(x, all_axes(rank - x.rank()));
}

int highest_rank(const Values& operands) {
  int rank = 0;
  for (const Value& operand : operands) rank = std::max(rank, operand.rank());
  return rank;
}

/// Of two extents that must be equal, a constant says more.
void adopt(std::optional<Extent>& chosen, const Extent& extent) {
  if (!chosen || (extent.is_constant() && !chosen->is_constant())) chosen = extent;
}

/// `ir::conform` on one axis, with the reason when a length of 1 is what fails.
Value match_axis(const Value& x, int axis, const Extent& wanted, const std::string& operation) {
  if (x.extent(axis) == wanted) return x;
  const Value have = x.extent(axis).value(), want = wanted.value();
  const Value would_stretch = ir::ne(have, want) & (ir::eq(have, 1) | ir::eq(want, 1));
  const Value checked =
      guard(x, ~would_stretch,
            {text("{}: Runtime broadcasting not allowed: axis {} has lengths ", operation, axis),
             " and ", ", and only an axis whose type gives it length 1 can stretch"},
            {have, want});
  Shape shape = x.shape();
  shape[axis] = wanted;
  return ir::conform(checked, shape, operation);
}

std::vector<Shape> shapes_of(const Values& operands) {
  std::vector<Shape> shapes;
  for (const Value& operand : operands) shapes.push_back(operand.shape());
  return shapes;
}

DType signed_type(size_t bytes) {
  if (bytes > 8) return DType::Float64;
  return bytes == 2 ? DType::Int16 : bytes == 4 ? DType::Int32 : DType::Int64;
}

}  // namespace

Shape common_shape(const std::vector<Shape>& shapes) {
  Shape common;
  for (size_t back = 1;; ++back) {
    std::optional<Extent> chosen;
    bool exists = false;
    for (const Shape& shape : shapes) {
      if (shape.size() < back) continue;
      exists = true;
      if (shape[shape.size() - back] != 1) adopt(chosen, shape[shape.size() - back]);
    }
    if (!exists) return common;
    common.insert(common.begin(), chosen.value_or(1));
  }
}

Values align(const Values& operands, const std::string& operation, const Stretchable& stretchable) {
  const int rank = highest_rank(operands);
  Values aligned = operands;
  for (int back = rank; back > 0; --back) {
    const auto must_match = [&](size_t i) {
      const int axis = operands[i].rank() - back;
      if (axis < 0) return false;
      return operands[i].extent(axis) != 1 || (!stretchable.empty() && !stretchable.at(i).at(axis));
    };
    std::optional<Extent> chosen;
    for (size_t i = 0; i < operands.size(); ++i) {
      if (must_match(i)) adopt(chosen, operands[i].extent(operands[i].rank() - back));
    }
    for (size_t i = 0; chosen && i < operands.size(); ++i) {
      if (!must_match(i)) continue;
      aligned[i] = match_axis(aligned[i], operands[i].rank() - back, *chosen, operation);
    }
  }
  return aligned;
}

Value match_shape(const Value& x, const Shape& shape, const std::string& operation) {
  Value matched = x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    matched = match_axis(matched, axis, shape.at(axis), operation);
  }
  return matched;
}

Values broadcast_together(const Values& operands, const std::string& operation) {
  Values aligned = align(operands, operation);
  const Shape shape = common_shape(shapes_of(aligned));
  for (Value& operand : aligned) operand = ir::broadcast(operand, shape);
  return aligned;
}

Value broadcast_to(const Value& x, const Shape& shape, const std::string& operation) {
  Value fitted = with_rank(x, static_cast<int>(shape.size()), operation);
  for (int axis = 0; axis < fitted.rank(); ++axis) {
    if (fitted.extent(axis) != 1) fitted = match_axis(fitted, axis, shape[axis], operation);
  }
  return ir::broadcast(fitted, shape);
}

Value broadcast_at_run_time(const Value& x, const Shape& shape, const std::string& operation) {
  Value fitted = with_rank(x, static_cast<int>(shape.size()), operation);
  for (int axis = 0; axis < fitted.rank(); ++axis) {
    const Extent length = fitted.extent(axis);
    if (length == 1 || length == shape[axis]) continue;
    Shape narrow = fitted.shape(), wide = fitted.shape();
    narrow[axis] = 1;
    wide[axis] = shape[axis];
    // The branch folds away as soon as the lengths are known, or known to be equal.
    const Value stretches = ir::eq(length.value(), 1) & ir::ne(length.value(), shape[axis].value());
    fitted = ir::branch(stretches, {ir::broadcast(ir::conform(fitted, narrow, operation), wide)},
                        {ir::conform(fitted, wide, operation)})[0];
  }
  return ir::broadcast(fitted, shape);
}

Values broadcast_together_at_run_time(const Values& operands, const std::string& operation) {
  Shape shape(highest_rank(operands), 1);
  for (const Value& operand : operands) {
    auto common = shape.end() - operand.rank();
    for (const Extent& extent : operand.shape()) {
      if (extent != 1) {
        *common = Extent(ir::select(ir::eq(common->value(), 1), extent.value(), common->value()));
      }
      ++common;
    }
  }
  Values stretched;
  for (const Value& operand : operands) {
    stretched.push_back(broadcast_at_run_time(operand, shape, operation));
  }
  return stretched;
}

DType inexact_type(DType dtype) {
  if (dtype != DType::Bool && !is_integer(dtype)) return dtype;
  const size_t bytes = size_of(dtype);
  return bytes == 1 ? DType::Float16 : bytes == 2 ? DType::Float32 : DType::Float64;
}

DType promote_types(DType a, DType b) {
  if (a > b) std::swap(a, b);
  if (a == b) return b;
  if (b == DType::Object) fail(ErrorKind::Type, "an object does not combine with {}", name_of(a));
  if (a == DType::Bool) return b;
  if (is_signed(a) && is_unsigned(b)) return signed_type(std::max(size_of(a), 2 * size_of(b)));
  if (is_integer(b)) return b;
  if (is_float(b)) return std::max(inexact_type(a), b);
  return inexact_type(a) == DType::Float64 ? DType::Complex128 : b;
}

Values promote(const Values& operands) {
  if (operands.empty()) return {};
  // Pairwise promotion depends on the order: int8 and uint8 need float32, but each fits in float16.
  DType dtype = std::ranges::max(operands, {}, &Value::dtype).dtype();
  for (const Value& operand : operands) dtype = promote_types(dtype, operand.dtype());
  Values promoted;
  for (const Value& operand : operands) promoted.push_back(ir::cast(operand, dtype));
  return promoted;
}

Value compare(ir::Op op, const Value& a, const Value& b) {
  const bool integers = is_integer(a.dtype()) && is_integer(b.dtype());
  if (!integers || is_integer(promote_types(a.dtype(), b.dtype()))) {
    return ir::elementwise(op, promote({a, b}));
  }
  // No integer type holds both uint64 and a signed type, so a negative operand decides alone.
  const bool left_is_signed = is_signed(a.dtype());
  const bool if_negative = op == ir::Op::Ne || (op != ir::Op::Eq && left_is_signed);
  return ir::select((left_is_signed ? a : b) < 0, ir::bool_constant(if_negative),
                    ir::elementwise(op, {ir::cast(a, DType::UInt64), ir::cast(b, DType::UInt64)}));
}

}  // namespace tenfold::ops

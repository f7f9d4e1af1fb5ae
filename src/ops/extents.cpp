#include "ops/extents.h"

#include <algorithm>
#include <numeric>

#include "graph/elementwise.h"
#include "graph/print.h"
#include "support/text.h"

namespace tenfold::ops {
namespace {

using ir::Op;

/// Shape arithmetic is shallow. Anything deeper is just checked at run time.
constexpr int kMaxProofDepth = 8;

bool is_nonnegative(const Value& x, int depth) {
  if (depth == 0) return false;
  const auto operand = [&](size_t i) { return is_nonnegative(x.input(i), depth - 1); };
  switch (x.op()) {
    case Op::Constant: return x->ints()[0] >= 0;
    // Of the parameters, only those made by `symbolic_extent` have ints.
    case Op::Parameter: return !x->ints().empty();
    case Op::ResultExtent: return true;
    case Op::Check: return operand(0);
    case Op::Max: return operand(1) || operand(0);
    case Op::Select: return operand(1) && operand(2);
    case Op::Min:
    case Op::Add:
    case Op::Mul:
    case Op::Div: return operand(1) && operand(0);
    default: return false;
  }
}

std::optional<int64_t> upper_bound(const Value& x, int depth) {
  if (x.op() == Op::Constant) return x->ints()[0];
  if (depth == 0) return std::nullopt;
  if (x.op() == Op::Check) return upper_bound(x.input(0), depth - 1);
  if (x.op() != Op::Min && x.op() != Op::Max && x.op() != Op::Add) return std::nullopt;
  const auto a = upper_bound(x.input(0), depth - 1), b = upper_bound(x.input(1), depth - 1);
  if (x.op() == Op::Min) return a && b ? std::min(a, b) : a ? a : b;
  if (!a || !b) return std::nullopt;
  if (x.op() == Op::Max) return std::max(a, b);
  int64_t sum = 0;
  return __builtin_add_overflow(*a, *b, &sum) ? std::nullopt : std::optional(sum);
}

}  // namespace

int normalize_axis(int64_t axis, int rank, const std::string& operation) {
  if (axis < -rank || axis >= rank) {
    fail(ErrorKind::Value, "{}: axis {} is out of bounds for rank {}", operation, axis, rank);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Axes normalize_axes(const Axes& axes, int rank, const std::string& operation) {
  Axes rising;
  for (const int64_t axis : axes) rising.push_back(normalize_axis(axis, rank, operation));
  std::ranges::sort(rising);
  if (std::ranges::adjacent_find(rising) != rising.end()) {
    fail(ErrorKind::Value, "{}: an axis is repeated in {}", operation, to_string(axes));
  }
  return rising;
}

Axes all_axes(int rank) {
  Axes axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Value as_integer(const Value& x, const std::string& operation) {
  if (x.rank() != 0 || !is_integer(x.dtype())) {
    fail(ErrorKind::Type, "{}: needs an integer of rank 0, but got {}", operation,
         to_string(x.type()));
  }
  return ir::cast(x, DType::Int64);
}

bool is_nonnegative(const Value& x) { return is_nonnegative(x, kMaxProofDepth); }

std::optional<int64_t> upper_bound(const Value& x) { return upper_bound(x, kMaxProofDepth); }

Extent at_least_zero(const Extent& n) { return is_nonnegative(n.value()) ? n : ir::max(n, 0); }

Extent steps_over(const Extent& distance, const Extent& step) {
  if (step == 1) return distance;
  // Unlike `(distance + step - 1) / step`, this cannot overflow.
  const Value whole = (distance.value() - 1) / step.value() + 1;
  return at_least_zero(Extent(ir::select(distance.value() > 0, whole, 0)));
}

Extent checked_extent(const Value& length, const std::string& operation) {
  const Value n = as_integer(length, operation);
  if (is_nonnegative(n)) return Extent(n);
  return Extent(guard(ir::max(n, 0), n >= 0,
                      {operation + ": negative dimensions are not allowed, but got ", ""}, {n}));
}

Shape checked_shape(const Values& lengths, const std::string& operation) {
  Shape shape;
  for (const Value& length : lengths) shape.push_back(checked_extent(length, operation));
  return shape;
}

Value shape_vector(const Value& x) {
  if (x.rank() == 0) return ir::zeros({DType::Int64, {0}});
  Values pieces;
  for (const Extent& extent : x.shape()) pieces.push_back(ir::reshape(extent.value(), {1}));
  return ir::concat(pieces, 0);
}

Values elements_of(const Value& vector, int64_t count, const std::string& operation) {
  const Value checked = ir::conform(vector, {count}, operation);
  Values elements;
  for (int64_t i = 0; i < count; ++i) {
    elements.push_back(ir::reshape(ir::slice(checked, 0, {i, 1}), {}));
  }
  return elements;
}

Value guard(const Value& x, const Value& condition, std::vector<std::string> message,
            const Values& details) {
  return ir::check(x, condition, ir::CheckKind::Guard, {ErrorKind::Value, std::move(message)},
                   details);
}

}  // namespace tenfold::ops

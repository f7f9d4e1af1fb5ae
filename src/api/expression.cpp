#include "api/expression.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "graph/elementwise.h"
#include "graph/print.h"
#include "ops/broadcasting.h"
#include "support/text.h"

namespace tenfold::api {
namespace {

using ir::Scalar;
using ir::Value;
using ir::Values;

bool holds_integer(DType dtype, const Scalar& number) {
  const bool is_huge = number.dtype == uint64 && number.bits < 0;
  if (is_huge || (is_unsigned(dtype) && number.bits < 0)) return dtype == number.dtype;
  return Scalar::of_integer(dtype, number.bits).bits == number.bits;
}

Value narrowed(const Value& x) {
  const auto number = ir::uniform_value(x);
  if (!number || x.dtype() == boolean) return x;
  if (is_float(x.dtype())) {
    const double value = number->to_double();
    const bool fits = std::isnan(value) || Scalar::of(float32, value).to_double() == value;
    return fits ? ir::cast(x, float32) : x;
  }
  for (const DType dtype : {int8, int16, int32}) {
    if (holds_integer(dtype, *number)) return ir::cast(x, dtype);
  }
  return x;
}

}  // namespace

Value value_or_null(const Tensor& x) { return x.has_value() ? value_of(x) : Value(); }

Values values_of(const Tensors& tensors) {
  Values values;
  for (const Tensor& tensor : tensors) values.push_back(value_of(tensor));
  return values;
}

Tensor wrap(Value value) {
  return Tensor(std::make_shared<Expression>(Expression{std::move(value)}));
}

Tensors wrap_all(const Values& values) {
  Tensors tensors;
  for (const Value& value : values) tensors.push_back(wrap(value));
  return tensors;
}

Tensors build_all(const char* name, const Tensors& operands, const std::function<Values()>& make) {
  try {
    const Values results = make();
    // An assertion that cannot hold may be meant for a branch that is not taken.
    const auto is_doomed = [](const Tensor& x) {
      return x.has_value() && value_of(x)->certain_failure != nullptr;
    };
    if (std::ranges::none_of(operands, is_doomed)) {
      for (const Value& result : results) ir::throw_if_certain_to_fail(result);
    }
    return wrap_all(results);
  } catch (const Error& error) {
    const auto type_of = [](const Tensor& x) {
      return x.has_value() ? to_string(value_of(x).type()) : "nothing";
    };
    fail(error.kind(), "{}; in {}({})", error.what(), name, join(operands, type_of));
  }
}

Tensor build(const char* name, const Tensors& operands, const std::function<Value()>& make) {
  return build_all(name, operands, [&] { return Values{make()}; })[0];
}

Values narrow_numbers(const Tensors& operands) {
  const auto is_number = [](const Tensor& x) { return x.expression().is_number; };
  const bool meets_tensor = !std::ranges::all_of(operands, is_number);
  Values values;
  for (const Tensor& x : operands) {
    values.push_back(meets_tensor && is_number(x) ? narrowed(value_of(x)) : value_of(x));
  }
  return values;
}

Values promote(const Tensors& operands) { return ops::promote(narrow_numbers(operands)); }

Value as_float(const Value& x) {
  return is_discrete(x.dtype()) ? ir::cast(x, std::max(ops::inexact_type(x.dtype()), float32)) : x;
}

Value widen(const Tensor& x, DType dtype, const char* what) {
  const bool is_number = x.expression().is_number;
  const DType own = (is_number ? narrowed(value_of(x)) : value_of(x)).dtype();
  const bool may_round = is_number && is_float(dtype) && !is_complex(own);
  if (!may_round && ops::promote_types(own, dtype) != dtype) {
    fail(ErrorKind::Type, "{} must be {}, but is {}", what, name_of(dtype), name_of(x.dtype()));
  }
  return ir::cast(value_of(x), dtype);
}

ir::Axes axes_of(const Axes& axes, int rank, const char* name) {
  return axes.list ? ops::normalize_axes(*axes.list, rank, name) : ops::all_axes(rank);
}

ArrayView checked_view(const Argument& data) {
  const ArrayView view = data.view();
  if (view.dtype == DType::Object ||
      std::ranges::any_of(view.shape, [](int64_t n) { return n < 0; }) ||
      (!view.data && view.size() != 0)) {
    fail(ErrorKind::Value, "there are no {} elements of shape {} to read", name_of(view.dtype),
         to_string(view.shape));
  }
  return view;
}

ArrayView convert_number(const Argument& number, DType dtype, std::complex<double>& storage) {
  const ArrayView view = number.view();
  if (view.dtype == dtype || is_complex(view.dtype) || dtype == boolean) return view;
  const Scalar value = Scalar::load(view.dtype, view.data);
  if (is_discrete(dtype)) {
    if (!is_discrete(view.dtype) || !holds_integer(dtype, value)) return view;
    Scalar::of_integer(dtype, value.bits).store(&storage);
  } else {
    storage = 0;
    Scalar::of(ir::real_type(dtype), value.to_double()).store(&storage);
  }
  return {&storage, dtype};
}

}  // namespace tenfold::api

namespace tenfold {

void Argument::require_size(int64_t size) const {
  const std::span<const int64_t> shape = view().shape;
  int64_t product = 1;
  const bool is_valid = std::ranges::all_of(
      shape, [&](int64_t n) { return n >= 0 && !__builtin_mul_overflow(product, n, &product); });
  if (!is_valid || product != size) {
    fail(ErrorKind::Value, "{} elements cannot have shape {}", size, to_string(shape));
  }
}

}  // namespace tenfold

#include "tenfold/tensor.h"

#include "api/expression.h"
#include "graph/elementwise.h"
#include "graph/print.h"
#include "support/text.h"
#include "tenfold/function.h"
#include "tenfold/shaping.h"

namespace tenfold {
namespace {

using api::value_of;
using api::value_or_null;

ops::Index convert(const Index& index) {
  if (const auto& range = index.range) {
    return ops::Slice{value_or_null(range->start), value_or_null(range->stop),
                      value_or_null(range->step)};
  }
  if (!index.marker) return value_of(index.positions);
  return index.marker == newaxis ? ops::Index(ops::NewAxis()) : ops::Index(ops::Ellipsis());
}

Tensor assign(const char* name, const Tensor& part, const Tensor& values, ir::Combine combine) {
  return api::build(name, {part, values}, [&] {
    const api::Expression& target = part.expression();
    if (!target.base) fail(ErrorKind::Type, "{}: needs the result of indexing", name);
    return ops::assign(target.base, target.indices, value_of(values), combine);
  });
}

}  // namespace

Tensor Tensor::from_number(const Argument& number) {
  const DType own = number.view().dtype;
  const ir::Value value = value_of(constant(number));
  // Like Python's integers, C++'s have no width of their own here.
  const ir::Value wide = is_integer(own) && own != uint64 ? ir::cast(value, int64) : value;
  const bool is_small_size = own == uint64 && wide->ints()[0] >= 0;
  return Tensor(std::make_shared<api::Expression>(
      api::Expression{is_small_size ? ir::cast(wide, int64) : wide, true}));
}

const api::Expression& Tensor::expression() const {
  if (!expression_) fail(ErrorKind::Type, "a tensor is used before it has been given a value");
  return *expression_;
}

DType Tensor::dtype() const { return value_of(*this).dtype(); }
int Tensor::ndim() const { return value_of(*this).rank(); }

std::vector<int64_t> Tensor::static_shape() const {
  std::vector<int64_t> lengths;
  for (const ir::Extent& extent : value_of(*this).shape()) {
    lengths.push_back(extent.is_constant() ? extent.constant() : unknown);
  }
  return lengths;
}

Tensor Tensor::shape(int axis) const {
  return api::wrap(value_of(*this).extent(ops::normalize_axis(axis, ndim(), "shape")).value());
}

Tensors Tensor::shape() const {
  Tensors lengths;
  for (int axis = 0; axis < ndim(); ++axis) lengths.push_back(shape(axis));
  return lengths;
}

Tensor Tensor::size() const { return api::wrap(ir::size_of(value_of(*this).shape()).value()); }
Tensor Tensor::T() const { return transpose(*this); }
Tensor Tensor::operator[](const Index& index) const { return at({index}); }

Tensor Tensor::at(const std::vector<Index>& indices) const {
  api::Expression part{.base = value_of(*this)};
  Tensors operands{*this};
  for (const Index& index : indices) {
    part.indices.push_back(convert(index));
    if (index.positions.has_value()) operands.push_back(index.positions);
  }
  part.value = value_of(
      api::build("subtensor", operands, [&] { return ops::index(part.base, part.indices); }));
  return Tensor(std::make_shared<api::Expression>(std::move(part)));
}

Tensor Tensor::set(const Tensor& values) const {
  return assign("set_subtensor", *this, values, ir::Combine::Set);
}

Tensor Tensor::inc(const Tensor& values) const {
  return assign("inc_subtensor", *this, values, ir::Combine::Add);
}

Array Tensor::eval() const { return function({}, {*this})()[0]; }

std::string to_string(const Tensor& x) { return to_string(ir::Graph{{}, {value_of(x)}}); }

Tensor tensor(const std::string& name, DType dtype, const std::vector<int64_t>& static_shape) {
  if (dtype == DType::Object) fail(ErrorKind::Type, "{} must hold numbers", in_quotes(name));
  ir::Type type{dtype};
  for (const int64_t length : static_shape) {
    if (length < unknown) {
      fail(ErrorKind::Value, "{} cannot have shape {}", in_quotes(name), to_string(static_shape));
    }
    type.shape.push_back(length == unknown ? ir::symbolic_extent("the shape of " + name) : length);
  }
  return api::wrap(ir::parameter(type, name));
}

Tensor scalar(const std::string& name, DType dtype) { return tensor(name, dtype, {}); }
Tensor vector(const std::string& name, DType dtype) { return tensor(name, dtype, {unknown}); }
Tensor matrix(const std::string& name, DType dtype) {
  return tensor(name, dtype, {unknown, unknown});
}
Tensor tensor3(const std::string& name, DType dtype) {
  return tensor(name, dtype, {unknown, unknown, unknown});
}

Tensor constant(const Argument& data) {
  return api::wrap(ir::constant(Array::copy_of(api::checked_view(data))));
}

}  // namespace tenfold

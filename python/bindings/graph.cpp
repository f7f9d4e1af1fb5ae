// Values, leaves and elementwise operations.
#include <nanobind/stl/variant.h>

#include <array>

#include "bindings/boundary.h"
#include "bindings/interpreter.h"
#include "graph/elementwise.h"
#include "graph/print.h"
#include "ops/broadcasting.h"
#include "support/text.h"

namespace tenfold::python {
namespace {

using ir::Op;
using ir::Value;
using ir::Values;

/// Smaller constants are copied.
constexpr int64_t kSharedElements = 1 << 16;

Value parameter(const Boundary& type, const std::string& name) {
  ir::Shape shape;
  for (const auto& length : type.shape) {
    shape.push_back(length ? ir::Extent(*length) : ir::symbolic_extent());
  }
  return ir::parameter({type.dtype, shape}, name);
}

Value constant(nb::handle data, const Boundary& type) {
  const auto argument = std::shared_ptr<Argument>(new Argument, [](Argument* held) {
    if (!nb::is_alive()) return;
    const nb::gil_scoped_acquire gil;
    delete held;
  });
  const ArrayView view = argument->bind(data, type);
  // Integers may be indices, checked only once. A later write to them must not reach compiled code.
  const bool may_share = is_float(view.dtype) && view.size() >= kSharedElements;
  if (may_share && view.is_dense()) {
    return ir::constant(
        Array(view.dtype, {view.shape.begin(), view.shape.end()}, view.data, argument));
  }
  // A gradient holds the transpose of each design matrix, as a view of the same memory.
  if (may_share && view.rank() == 2) {
    std::vector<int64_t> shape{view.shape[1], view.shape[0]};
    const std::array strides{view.strides[1], view.strides[0]};
    if (ArrayView{view.data, view.dtype, shape, strides.data()}.is_dense()) {
      return transpose(ir::constant(Array(view.dtype, std::move(shape), view.data, argument)),
                       {1, 0});
    }
  }
  return ir::constant(Array::copy_of(view));
}

/// Checks a translation's result against the type that PyTensor declares, and takes on its lengths.
Value as_declared(const Value& x, const Boundary& type, const std::string& operation) {
  if (x.dtype() != type.dtype || x.rank() != std::ssize(type.shape)) {
    fail(ErrorKind::Type, "{} must give {} of rank {}, but its translation gives {}", operation,
         name_of(type.dtype), type.shape.size(), to_string(x.type()));
  }
  ir::Shape shape = x.shape();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (type.shape[axis]) shape[axis] = *type.shape[axis];
  }
  return shape == x.shape() ? x : ir::conform(x, shape, operation);
}

Value compute(Op op, const Values& operands, std::optional<DType> dtype) {
  if (operands.empty()) fail(ErrorKind::Type, "{} needs operands", name_of(op));
  Values aligned = ops::align(operands, std::string(name_of(op)));
  if (is_comparison(op) && aligned.size() == 2) return ops::compare(op, aligned[0], aligned[1]);
  if (dtype) aligned.push_back(ir::constant(*dtype, 0));
  aligned = ops::promote(aligned);
  aligned.resize(operands.size());
  Value result = aligned[0];
  if (is_commutative(op) && !is_comparison(op)) {
    for (size_t i = 1; i < aligned.size(); ++i) result = ir::elementwise(op, {result, aligned[i]});
  } else {
    result = ir::elementwise(op, aligned);
  }
  return dtype ? ir::cast(result, *dtype) : result;
}

Value where(const Value& condition, const Value& if_true, const Value& if_false) {
  const Values aligned = ops::align({condition, if_true, if_false}, "switch");
  const Values sides = ops::promote({aligned[1], aligned[2]});
  return ir::select(ir::cast(aligned[0], DType::Bool), sides[0], sides[1]);
}

using Number = std::variant<int64_t, double, Value>;

/// A Python number takes the dtype of the other operand, as in NumPy.
Value beside(const Number& number, const Value& other) {
  if (const auto* value = std::get_if<Value>(&number)) return *value;
  if (const auto* whole = std::get_if<int64_t>(&number)) {
    const Value wide = ir::int64_constant(*whole);
    return other.dtype() == DType::Bool ? wide : ir::cast(wide, other.dtype());
  }
  const DType dtype = other.dtype() < DType::Float16 ? DType::Float64 : other.dtype();
  return ir::constant(dtype, std::get<double>(number));
}

void def_operator(nb::class_<Value>& values, Op op, const char* name, const char* reflected) {
  const auto apply = [op](const Value& a, const Value& b) {
    const bool divides_integers = op == Op::Div && std::max(a.dtype(), b.dtype()) < DType::Float16;
    return compute(op, {a, b}, divides_integers ? std::optional(DType::Float64) : std::nullopt);
  };
  values.def(
      name, [apply](const Value& a, const Number& b) { return apply(a, beside(b, a)); },
      nb::is_operator());
  values.def(
      reflected, [apply](const Value& a, const Number& b) { return apply(beside(b, a), a); },
      nb::is_operator());
}

void bind_value(nb::module_& module) {
  nb::class_<Value> values(module, "Value", "A tensor in a graph. Operators are NumPy's.");
  values.def("__init__", [](Value* self, int64_t n) { new (self) Value(ir::int64_constant(n)); })
      .def_prop_ro("dtype", &Value::dtype)
      .def_prop_ro("ndim", &Value::rank)
      .def_prop_ro("shape", &Value::shape)
      .def("astype", &ir::cast)
      .def("__neg__", [](const Value& x) { return -x; })
      .def("__invert__", [](const Value& x) { return ~x; })
      .def("__bool__",
           [](const Value&) -> bool {
             fail(ErrorKind::Type,
                  "a value has no truth until the graph runs; use where or branch");
           })
      .def("__repr__", [](const Value& x) { return to_string(x.type()); });
  nb::implicitly_convertible<nb::int_, Value>();
  def_operator(values, Op::Add, "__add__", "__radd__");
  def_operator(values, Op::Sub, "__sub__", "__rsub__");
  def_operator(values, Op::Mul, "__mul__", "__rmul__");
  def_operator(values, Op::Div, "__truediv__", "__rtruediv__");
  def_operator(values, Op::FloorDiv, "__floordiv__", "__rfloordiv__");
  def_operator(values, Op::Mod, "__mod__", "__rmod__");
  def_operator(values, Op::Pow, "__pow__", "__rpow__");
  def_operator(values, Op::And, "__and__", "__rand__");
  def_operator(values, Op::Or, "__or__", "__ror__");
  def_operator(values, Op::Lt, "__lt__", "__gt__");
  def_operator(values, Op::Le, "__le__", "__ge__");
}

}  // namespace

void bind_graph(nb::module_& module) {
  bind_value(module);
  module.def("parameter", &parameter);
  module.def("constant", &constant, nb::arg("data").none(), nb::arg("type"));
  module.def("number", [](DType dtype, double value) { return ir::constant(dtype, value); });
  module.def("as_declared", &as_declared);
  module.def(
      "elementwise",
      [](const std::string& name, const Values& operands, std::optional<DType> dtype) {
        return compute(ir::op_named(name), operands, dtype);
      },
      nb::arg("name"), nb::arg("operands"), nb::arg("dtype") = nb::none());
  module.def("where", &where);
}

}  // namespace tenfold::python

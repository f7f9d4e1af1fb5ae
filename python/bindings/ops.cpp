// The functions of src/ops. Lengths are values, or ints.
#include "bindings/bindings.h"
#include "graph/elementwise.h"
#include "ops/broadcasting.h"
#include "ops/creation.h"
#include "ops/indexing.h"
#include "ops/positions.h"
#include "ops/products.h"
#include "ops/reductions.h"
#include "ops/shapes.h"
#include "support/text.h"

namespace tenfold::python {
namespace {

using namespace nb::literals;
using ir::Axes;
using ir::Combine;
using ir::Value;
using ir::Values;

Combine combine_named(const std::string& name) {
  for (auto i = 0; i <= static_cast<int>(Combine::Xor); ++i) {
    if (name_of(static_cast<Combine>(i)) == name) return static_cast<Combine>(i);
  }
  fail(ErrorKind::Value, "there is no way to combine values that is named {}", in_quotes(name));
}

ops::OutOfRange mode_named(const std::string& name) {
  if (name == "raise") return ops::OutOfRange::Raise;
  if (name == "wrap") return ops::OutOfRange::Wrap;
  if (name == "clip") return ops::OutOfRange::Clip;
  fail(ErrorKind::Value, "the mode must be raise, wrap or clip, but got {}", in_quotes(name));
}

Value value_or_null(nb::handle given) {
  if (given.is_none()) return {};
  Value value;
  if (!nb::try_cast(given, value)) {
    fail(ErrorKind::Type, "needs a value or an int, but got {}", nb::repr(given).c_str());
  }
  return value;
}

ops::Indices indices_of(const nb::tuple& entries) {
  ops::Indices indices;
  for (const nb::handle entry : entries) {
    if (entry.is_none()) {
      indices.emplace_back(ops::NewAxis{});
    } else if (entry.is(nb::ellipsis())) {
      indices.emplace_back(ops::Ellipsis{});
    } else if (nb::isinstance<nb::slice>(entry)) {
      const auto part = [&](const char* name) { return value_or_null(nb::getattr(entry, name)); };
      indices.emplace_back(ops::Slice{part("start"), part("stop"), part("step")});
    } else {
      indices.emplace_back(value_or_null(entry));
    }
  }
  return indices;
}

void bind_broadcasting(nb::module_& module) {
  module.def("align", &ops::align, "operands"_a, "operation"_a,
             "stretchable"_a = ops::Stretchable{});
  module.def("broadcast_together", &ops::broadcast_together);
  module.def("broadcast_together_at_run_time", &ops::broadcast_together_at_run_time);
  module.def("match_shape", &ops::match_shape);
  module.def("broadcast_to", &ops::broadcast_to);
  module.def("broadcast_at_run_time", &ops::broadcast_at_run_time);
  module.def("common_shape", [](const Values& operands) {
    std::vector<ir::Shape> shapes;
    for (const Value& operand : operands) shapes.push_back(operand.shape());
    return ops::common_shape(shapes);
  });
}

void bind_shapes(nb::module_& module) {
  module.def("shape_vector", &ops::shape_vector);
  module.def("elements_of", &ops::elements_of);
  module.def("reshape", &ops::reshape_to);
  module.def("flatten", &ops::flatten);
  module.def("dimshuffle", &ops::dimshuffle);
  module.def("specify_shape", [](const Value& x, const nb::tuple& given) {
    Values lengths;
    for (const nb::handle length : given) lengths.push_back(value_or_null(length));
    return ops::specify_shape(x, lengths, ErrorKind::Assertion);
  });
  module.def("concatenate", &ops::concatenate);
  module.def("stack", &ops::stack);
  module.def("split", &ops::split);
  module.def("repeat", &ops::repeat);
  module.def("diagonal", &ops::diagonal);
  module.def("embed_diagonal", &ops::embed_diagonal);
  module.def("alloc", &ops::alloc);
  module.def("arange", &ops::arange);
  module.def("eye", &ops::eye);
  module.def("bartlett", &ops::bartlett);
}

void bind_indexing(nb::module_& module) {
  module.def("index", [](const Value& x, const nb::tuple& indices) {
    return ops::index(x, indices_of(indices), ops::Stretch::AtRunTime);
  });
  module.def("assign", [](const Value& x, const nb::tuple& indices, const Value& values,
                          const std::string& combine) {
    return ops::assign(x, indices_of(indices), values, combine_named(combine),
                       ops::Stretch::AtRunTime);
  });
  module.def("take_along_axis", &ops::take_along_axis);
  module.def("permute_rows", &ops::permute_rows);
  module.def("unravel_index", &ops::unravel_index);
  module.def("ravel_multi_index", [](const Values& coordinates, const Values& lengths,
                                     const std::string& mode, bool row_major) {
    return ops::ravel_multi_index(coordinates, lengths, mode_named(mode), row_major);
  });
  module.def("choose", [](const Value& selector, const Value& choices, const std::string& mode) {
    return ops::choose(selector, choices, mode_named(mode));
  });
  module.def(
      "fill_diagonal",
      [](const Value& x, const Value& scalar, const std::optional<Value>& offset) {
        return offset ? ops::fill_diagonal(x, scalar, *offset) : ops::fill_diagonal(x, scalar);
      },
      "x"_a, "scalar"_a, "offset"_a = nb::none());
}

void bind_reductions(nb::module_& module) {
  module.def(
      "reduce",
      [](const Value& x, const std::string& name, const Axes& axes, bool allow_empty) {
        const Combine combine = combine_named(name);
        if (!allow_empty) return ops::reduce_axes(x, combine, axes);
        const Axes reduced = ops::normalize_axes(axes, x.rank(), name);
        return ir::squeeze(ir::reduce(x, combine, reduced), reduced);
      },
      "x"_a, "combine"_a, "axes"_a, "allow_empty"_a = false);
  module.def("argmax", [](const Value& x, const Axes& axes) { return ops::argmax_axes(x, axes); });
  module.def("accumulate", [](const Value& x, const std::string& combine, int64_t axis) {
    return ops::accumulate(x, combine_named(combine), axis);
  });
  module.def("dot", &ops::dot);
  module.def("matmul", &ops::matrix_product);
}

}  // namespace

void bind_ops(nb::module_& module) {
  bind_broadcasting(module);
  bind_shapes(module);
  bind_indexing(module);
  bind_reductions(module);
}

}  // namespace tenfold::python

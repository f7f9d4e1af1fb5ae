// What every file of bindings shares. A dtype is its name in Python, and an extent is an int or a
// value.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "graph/node.h"

namespace tenfold::python {

namespace nb = nanobind;

// One for each file, called from module.cpp.
void bind_boundary(nb::module_& module);
void bind_graph(nb::module_& module);
void bind_ops(nb::module_& module);
void bind_library(nb::module_& module);
void bind_sparse(nb::module_& module);
void bind_solvers(nb::module_& module);
void bind_control(nb::module_& module);
void bind_cuda(nb::module_& module);
void bind_function(nb::module_& module);
void bind_vm(nb::module_& module);
void bind_sampling(nb::module_& module);
void bind_inspection(nb::module_& module);

}  // namespace tenfold::python

namespace nanobind::detail {

template <>
struct type_caster<tenfold::DType> {
  NB_TYPE_CASTER(tenfold::DType, const_name("str"))

  bool from_python(handle source, uint32_t, cleanup_list*) noexcept {
    if (!PyUnicode_Check(source.ptr())) return false;
    try {
      value = tenfold::dtype_named(borrow<str>(source).c_str());
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }
  static handle from_cpp(tenfold::DType dtype, rv_policy, cleanup_list*) noexcept {
    const std::string_view name = name_of(dtype);
    return PyUnicode_FromStringAndSize(name.data(), std::ssize(name));
  }
};

template <>
struct type_caster<tenfold::ir::Extent> {
  NB_TYPE_CASTER(tenfold::ir::Extent, const_name("int | Value"))

  bool from_python(handle source, uint32_t, cleanup_list*) noexcept {
    if (int64_t number = 0; try_cast(source, number)) {
      value = number;
      return true;
    }
    tenfold::ir::Value symbol;
    if (!try_cast(source, symbol) || symbol.type() != tenfold::ir::Type{tenfold::DType::Int64}) {
      return false;
    }
    value = tenfold::ir::Extent(symbol);
    return true;
  }
  static handle from_cpp(const tenfold::ir::Extent& extent, rv_policy,
                         cleanup_list* cleanup) noexcept {
    if (extent.is_constant()) return PyLong_FromLongLong(extent.constant());
    return make_caster<tenfold::ir::Value>::from_cpp(extent.symbol(), rv_policy::copy, cleanup);
  }
};

}  // namespace nanobind::detail

// The only file that uses NumPy's C API.
#include "bindings/boundary.h"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "bindings/device_arrays.h"
#include "bindings/interpreter.h"
#include "bindings/spare_blocks.h"
#include "host/list.h"
#include "support/memory.h"
#include "support/text.h"

namespace tenfold::python {
namespace {

static_assert(sizeof(npy_intp) == sizeof(int64_t));

/// In the order of `DType`.
constexpr std::array kTypeNumbers{
    NPY_BOOL,   NPY_INT8,   NPY_INT16,   NPY_INT32,   NPY_INT64,   NPY_UINT8,     NPY_UINT16,
    NPY_UINT32, NPY_UINT64, NPY_FLOAT16, NPY_FLOAT32, NPY_FLOAT64, NPY_COMPLEX64, NPY_COMPLEX128};
std::array<PyArray_Descr*, kTypeNumbers.size()> descriptors;

PyArray_Descr* descriptor_of(DType dtype) { return descriptors[static_cast<size_t>(dtype)]; }

/// For the functions of NumPy that take over a reference.
PyArray_Descr* new_descriptor(DType dtype) {
  Py_INCREF(reinterpret_cast<PyObject*>(descriptor_of(dtype)));
  return descriptor_of(dtype);
}

PyArrayObject* as_array(nb::handle array) { return reinterpret_cast<PyArrayObject*>(array.ptr()); }

nb::object checked(void* created) {
  if (!created) throw nb::python_error();
  return nb::steal(static_cast<PyObject*>(created));
}

/// While one lives, new arrays take their memory from spare blocks, and will return it there.
class UsingSpareBlocks {
 public:
  UsingSpareBlocks() : previous_(checked(PyDataMem_SetHandler(capsule))) {}
  UsingSpareBlocks(const UsingSpareBlocks&) = delete;
  UsingSpareBlocks& operator=(const UsingSpareBlocks&) = delete;
  ~UsingSpareBlocks() {
    const nb::error_scope pending;
    Py_XDECREF(PyDataMem_SetHandler(previous_.ptr()));
  }

  static void initialise() {
    static PyDataMem_Handler handler{
        "tenfold",
        1,
        {nullptr, [](void*, size_t bytes) { return take_block(bytes); },
         [](void*, size_t count, size_t size) { return std::calloc(count, size); },
         [](void*, void* block, size_t bytes) { return std::realloc(block, bytes); },
         [](void*, void* block, size_t bytes) { return_block(block, bytes); }}};
    capsule = nb::capsule(&handler, "mem_handler").release().ptr();
  }

 private:
  static inline PyObject* capsule = nullptr;
  nb::object previous_;
};

/// Whatever the byte order.
DType dtype_of_array(nb::handle array) {
  const PyArray_Descr* given = PyArray_DESCR(as_array(array));
  for (size_t i = descriptors.size(); i-- > 0;) {
    if (given->kind == descriptors[i]->kind && given->elsize == descriptors[i]->elsize) {
      return static_cast<DType>(i);
    }
  }
  fail(ErrorKind::Type, "an array of dtype {} is not supported",
       nb::str(nb::getattr(array, "dtype")).c_str());
}

nb::object converted(nb::handle value, DType dtype) {
  return checked(PyArray_FromAny(value.ptr(), new_descriptor(dtype), 0, 0, 0, nullptr));
}

/// Another library's array of this dtype, such as MLX's, seen without a copy. Otherwise null.
nb::object viewed_buffer(nb::handle value, DType dtype) {
  if (!PyObject_CheckBuffer(value.ptr())) return {};
  nb::object array = checked(PyArray_FromAny(value.ptr(), nullptr, 0, 0, 0, nullptr));
  return PyArray_EquivTypes(PyArray_DESCR(as_array(array)), descriptor_of(dtype)) ? array
                                                                                  : nb::object();
}

/// Stores a number that needs no conversion. Returns whether it is one.
bool store_scalar(nb::handle value, DType dtype, void* destination) {
  if (Py_TYPE(value.ptr()) == descriptor_of(dtype)->typeobj) {
    PyArray_ScalarAsCtype(value.ptr(), destination);
    return true;
  }
  if (dtype == DType::Float64 && PyFloat_CheckExact(value.ptr())) {
    const double number = PyFloat_AsDouble(value.ptr());
    std::memcpy(destination, &number, sizeof number);
    return true;
  }
  if (int64_t number = 0;
      dtype == DType::Int64 && PyLong_CheckExact(value.ptr()) && nb::try_cast(value, number)) {
    std::memcpy(destination, &number, sizeof number);
    return true;
  }
  return false;
}

Array copy_from_python(nb::handle value, const Boundary& type) {
  Argument argument;
  const ArrayView view = argument.bind(value, type);
  if (view.dtype != type.dtype || view.shape.size() != type.shape.size()) {
    fail(ErrorKind::Type, "an item of a list must be {} of rank {}, but is {} of rank {}",
         name_of(type.dtype), type.shape.size(), name_of(view.dtype), view.rank());
  }
  return Array::copy_of(view);
}

Object list_from_python(nb::handle value, const Boundary& type) {
  std::vector<Array> items;
  if (type.build_record) {
    for (const Boundary& part : type.items) items.push_back(copy_from_python(value, part));
  } else {
    for (const nb::handle item : value) items.push_back(copy_from_python(item, type.items[0]));
  }
  return std::make_shared<host::List>(std::move(items));
}

nb::object list_to_python(const Object& list, const Boundary& type) {
  nb::list items;
  for (const Array& item : host::List::of(list).items()) {
    items.append(copy_to_python(item.view(), type.items.at(type.build_record ? items.size() : 0)));
  }
  return type.build_record ? shared_object(type.build_record)(items) : nb::object(items);
}

}  // namespace

ArrayView Argument::bind(nb::handle value, const Boundary& type) {
  if (type.dtype == DType::Object) {
    object_ = type.items.empty() ? type.kind.from_python(value) : list_from_python(value, type);
    return {&object_, DType::Object};
  }
  if (PyArray_Check(value.ptr())) {
    array_ = nb::borrow(value);
  } else if (store_scalar(value, type.dtype, scalar_)) {
    return {scalar_, type.dtype};
  } else if (type.is_on_device && is_device_array(value)) {
    return view_device_array(value, object_);
  } else if (array_ = viewed_buffer(value, type.dtype); !array_.is_valid()) {
    array_ =
        converted(type.filter ? shared_object(type.filter)(value) : nb::borrow(value), type.dtype);
  }
  DType dtype = type.dtype;
  if (PyArray_DESCR(as_array(array_)) != descriptor_of(dtype)) {
    dtype = dtype_of_array(array_);
    if (PyArray_ISBYTESWAPPED(as_array(array_))) array_ = converted(array_, dtype);
  }
  return view_array(dtype);
}

void Argument::isolate(ArrayView& view) {
  if (!array_.is_valid() || view.shape.empty()) return;
  array_ = checked(PyArray_View(as_array(array_), nullptr, &PyArray_Type));
  view = view_array(view.dtype);
}

ArrayView Argument::view_array(DType dtype) const {
  PyArrayObject* array = as_array(array_);
  return {PyArray_DATA(array),
          dtype,
          {reinterpret_cast<const int64_t*>(PyArray_DIMS(array)),
           static_cast<size_t>(PyArray_NDIM(array))},
          reinterpret_cast<const int64_t*>(PyArray_STRIDES(array))};
}

bool needs_no_filter(nb::handle value, const Boundary& type) {
  if (!type.items.empty() && !type.build_record && PyList_CheckExact(value.ptr())) {
    for (const nb::handle item : nb::borrow<nb::list>(value)) {
      if (!needs_no_filter(item, type.items[0])) return false;
    }
    return true;
  }
  if (type.dtype == DType::Object || type.is_scalar) return false;
  if (!PyArray_CheckExact(value.ptr())) {
    alignas(8) std::array<std::byte, 16> unused{};
    return (type.shape.empty() && store_scalar(value, type.dtype, unused.data())) ||
           (type.is_on_device && is_device_array(value));
  }
  const auto fits = [](npy_intp length, const std::optional<int64_t>& declared) {
    return length == declared.value_or(length);
  };
  PyArrayObject* array = as_array(value);
  const std::span lengths(PyArray_DIMS(array), PyArray_NDIM(array));
  return PyArray_DESCR(array) == descriptor_of(type.dtype) &&
         std::ranges::equal(lengths, type.shape, fits);
}

nb::object new_array(DType dtype, std::span<const int64_t> shape, void*& data) {
  // NumPy would call a size that overflows a value error. This makes it a memory error.
  const size_t bytes = bytes_for(dtype, shape);
  require_room(bytes);
  std::optional<UsingSpareBlocks> spares;
  if (bytes >= kSmallestSpare) spares.emplace();
  PyObject* created = PyArray_NewFromDescr(
      &PyArray_Type, new_descriptor(dtype), static_cast<int>(shape.size()),
      reinterpret_cast<const npy_intp*>(shape.data()), nullptr, nullptr, 0, nullptr);
  if (!created) throw nb::python_error();
  data = PyArray_DATA(as_array(created));
  return nb::steal(created);
}

void transpose_in_place(nb::handle array, std::span<const int64_t> order) {
  for (npy_intp* values : {PyArray_DIMS(as_array(array)), PyArray_STRIDES(as_array(array))}) {
    std::array<npy_intp, NPY_MAXDIMS> before;
    std::copy_n(values, order.size(), before.begin());
    for (size_t i = 0; i < order.size(); ++i) values[i] = before[order[i]];
  }
  PyArray_UpdateFlags(as_array(array), NPY_ARRAY_C_CONTIGUOUS | NPY_ARRAY_F_CONTIGUOUS);
}

nb::object scalar_of(nb::handle array) {
  return checked(PyArray_ToScalar(PyArray_DATA(as_array(array)), as_array(array)));
}

nb::object copy_to_python(const ArrayView& view, const Boundary& type) {
  if (type.dtype == DType::Object) {
    const Object& object = *static_cast<Object*>(view.data);
    return type.items.empty() ? type.kind.to_python(object) : list_to_python(object, type);
  }
  void* data = nullptr;
  const nb::object array = new_array(view.dtype, view.shape, data);
  view.copy_to(data);
  return type.is_scalar ? scalar_of(array) : array;
}

void bind_boundary(nb::module_& module) {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
  for (size_t i = 0; i < descriptors.size(); ++i) {
    descriptors[i] = PyArray_DescrFromType(kTypeNumbers[i]);
  }

  UsingSpareBlocks::initialise();

  const nb::class_<ObjectKind> kind(module, "ObjectKind", "How a host object is converted.");
  module.attr("PYTHON_OBJECT") =
      ObjectKind{share, [](const Object& object) { return nb::borrow(shared_object(object)); }};

  nb::class_<Boundary>(module, "Boundary", "The type of an input or an output.")
      .def_static(
          "tensor",
          [](DType dtype, std::vector<std::optional<int64_t>> shape,
             const std::optional<nb::callable>& filter, bool is_scalar) {
            if (dtype == DType::Object) fail(ErrorKind::Type, "a tensor must hold numbers");
            return Boundary{dtype, std::move(shape), is_scalar, filter ? share(*filter) : nullptr};
          },
          nb::arg("dtype"), nb::arg("shape"), nb::arg("filter") = nb::none(),
          nb::arg("is_scalar") = false)
      .def_static("host_object", [](const ObjectKind& kind) { return Boundary{.kind = kind}; })
      .def_static("list_of", [](const Boundary& item) { return Boundary{.items = {item}}; })
      .def_static("record",
                  [](std::vector<Boundary> parts, const nb::callable& build) {
                    if (parts.empty()) fail(ErrorKind::Value, "a record needs at least one part");
                    return Boundary{.items = std::move(parts), .build_record = share(build)};
                  })
      .def_ro("dtype", &Boundary::dtype)
      .def_ro("shape", &Boundary::shape)
      .def_prop_ro("is_python_object",
                   [](const Boundary& type) { return type.kind.from_python == share; });
}

}  // namespace tenfold::python

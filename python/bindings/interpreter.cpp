#include "bindings/interpreter.h"

#include <atomic>
#include <unordered_map>

#include "host/blas.h"
#include "support/interrupt.h"

namespace tenfold::python {
namespace {

PyObject* exception_class(const Error& error) {
  if (error.tag()) return shared_object(error.tag()).ptr();
  switch (error.kind()) {
    case ErrorKind::Type: return PyExc_TypeError;
    case ErrorKind::Value: return PyExc_ValueError;
    case ErrorKind::Index: return PyExc_IndexError;
    case ErrorKind::Assertion: return PyExc_AssertionError;
    case ErrorKind::Memory: return PyExc_MemoryError;
    case ErrorKind::Unsupported: return PyExc_NotImplementedError;
    default: return PyExc_RuntimeError;
  }
}

void check_signals() {
  if (!nb::is_alive()) return;
  const nb::gil_scoped_acquire gil;
  // A call that was expected to be short still holds the GIL. Other threads get their turn here.
  PyEval_RestoreThread(PyEval_SaveThread());
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

using BlasTable = std::unordered_map<std::string, void*>;
std::atomic<const BlasTable*> blas_table{nullptr};

void load_blas() {
  const nb::gil_scoped_acquire gil;
  BlasTable table;
  for (const char* name : {"scipy.linalg.cython_blas", "scipy.linalg.cython_lapack"}) {
    const auto routines = nb::cast<nb::dict>(nb::module_::import_(name).attr("__pyx_capi__"));
    for (const auto [routine, capsule] : routines) {
      table[nb::cast<std::string>(routine)] = nb::borrow<nb::capsule>(capsule).data();
    }
  }
  if (!blas_is_loaded()) blas_table = new BlasTable(std::move(table));
}

void* scipy_routine(const char* name) {
  if (!blas_is_loaded()) load_blas();
  const BlasTable& table = *blas_table;
  const auto found = table.find(name);
  return found == table.end() ? nullptr : found->second;
}

}  // namespace

void connect_interpreter() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error&) {
      raise_current_exception();
    }
  });
  set_interrupt_hook(check_signals);
  host::set_blas_provider(scipy_routine);
}

void raise_current_exception() noexcept {
  try {
    throw;
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const Error& error) {
    PyErr_Format(exception_class(error), "%s", error.what());
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_Format(PyExc_RuntimeError, "%s", error.what());
  } catch (...) {
    PyErr_SetString(PyExc_RuntimeError, "an unknown exception was thrown in Tenfold");
  }
}

Object share(nb::handle object) {
  return {object.inc_ref().ptr(), [](void* pointer) {
            if (!nb::is_alive()) return;
            const nb::gil_scoped_acquire gil;
            Py_DECREF(static_cast<PyObject*>(pointer));
          }};
}

bool blas_is_loaded() { return blas_table.load() != nullptr; }

}  // namespace tenfold::python

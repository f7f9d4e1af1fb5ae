// What the library needs from the interpreter: exceptions, Ctrl-C, SciPy's BLAS and ownership.
#pragma once

#include "bindings/bindings.h"
#include "tenfold/error.h"

namespace tenfold::python {

void connect_interpreter();

/// Sets Python's error from the C++ exception that is being handled.
void raise_current_exception() noexcept;

/// A reference that any thread may drop, with or without the GIL.
Object share(nb::handle object);
/// The inverse of `share`.
inline nb::handle shared_object(const Object& object) {
  return static_cast<PyObject*>(object.get());
}

/// Until this holds, code that may call BLAS must run without the GIL, since whichever thread calls
/// first takes the GIL to import SciPy.
bool blas_is_loaded();

}  // namespace tenfold::python

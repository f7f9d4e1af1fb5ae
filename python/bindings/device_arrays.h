// Arrays in a GPU's memory, which cross through DLPack. All of this needs the GIL.
#pragma once

#include <optional>
#include <span>

#include "bindings/bindings.h"
#include "tenfold/array.h"

namespace tenfold::python {

bool is_device_array(nb::handle value);

/// A dense array is seen where it lies, and any other in a copy on the host. `owner` keeps either.
ArrayView view_device_array(nb::handle value, Object& owner);

/// An array with unset elements, and where they are.
nb::object new_device_array(int device, DType dtype, std::span<const int64_t> shape, void*& data);

}  // namespace tenfold::python

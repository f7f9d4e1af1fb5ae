#include "tenfold/array.h"

#include <cstring>

#include "support/memory.h"
#include "support/strided.h"
#include "support/text.h"

namespace tenfold {

int64_t ArrayView::size() const {
  uint64_t count = 1;
  for (const int64_t extent : shape) count *= static_cast<uint64_t>(extent);
  return static_cast<int64_t>(count);
}

bool ArrayView::is_dense() const {
  auto expected = static_cast<int64_t>(size_of(dtype));
  const auto alignment = static_cast<uintptr_t>(expected > 8 ? 8 : expected);
  bool dense = (reinterpret_cast<uintptr_t>(data) & (alignment - 1)) == 0;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 0) return true;
    if (strides && shape[axis] != 1 && strides[axis] != expected) dense = false;
    expected *= shape[axis];
  }
  return dense;
}

void ArrayView::copy_to(void* destination) const {
  const size_t element_size = size_of(dtype);
  if (dtype == DType::Object) {
    *static_cast<Object*>(destination) = *static_cast<const Object*>(data);
  } else if (!strides || is_dense()) {
    if (size() > 0) std::memcpy(destination, data, size() * element_size);
  } else {
    const auto dense = dense_strides(shape, static_cast<int64_t>(element_size));
    copy_strided(shape, element_size, data, strides, destination, dense.data());
  }
}

Array::Array(DType dtype, std::vector<int64_t> shape) : dtype_(dtype), shape_(std::move(shape)) {
  if (dtype == DType::Object) {
    owner_ = std::make_shared<Object>();
  } else {
    owner_ = allocate(bytes_for(dtype, shape_));
  }
  data_ = owner_.get();
}

Array::Array(DType dtype, std::vector<int64_t> shape, void* data, Object owner)
    : dtype_(dtype), shape_(std::move(shape)), data_(data), owner_(std::move(owner)) {}

Array Array::copy_of(const ArrayView& view) {
  Array copy(view.dtype, {view.shape.begin(), view.shape.end()});
  view.copy_to(copy.raw());
  return copy;
}

Array Array::of_object(Object object) { return copy_of({&object, DType::Object}); }

Array Array::reshaped(std::vector<int64_t> shape) const {
  if (bytes_for(dtype_, shape) != bytes()) {
    fail(ErrorKind::Value, "cannot reshape {} to {}", to_string(shape_), to_string(shape));
  }
  return {dtype_, std::move(shape), data_, owner_};
}

void* Array::checked_data(DType wanted, bool single) const {
  if (wanted != dtype_) {
    fail(ErrorKind::Type, "the array holds {}, not {}", name_of(dtype_), name_of(wanted));
  }
  if (single && size() != 1) {
    fail(ErrorKind::Value, "item() needs one element, but the shape is {}", to_string(shape_));
  }
  return data_;
}

}  // namespace tenfold

// Walking arrays of any strides.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace tenfold {

/// The order of axes that undoes `order`.
std::vector<int64_t> inverse_of(std::span<const int64_t> order);

/// Calls `visit(index)` for each index of `shape`, in row-major order.
template <class Visit>
void for_each_index(std::span<const int64_t> shape, const Visit& visit) {
  for (const int64_t extent : shape) {
    if (extent == 0) return;
  }
  std::vector<int64_t> index(shape.size(), 0);
  while (true) {
    visit(std::span<const int64_t>(index));
    size_t axis = shape.size();
    while (axis > 0 && ++index[axis - 1] == shape[axis - 1]) index[--axis] = 0;
    if (axis == 0) return;
  }
}

inline int64_t offset_of(std::span<const int64_t> index, const int64_t* strides) {
  int64_t offset = 0;
  for (size_t axis = 0; axis < index.size(); ++axis) offset += index[axis] * strides[axis];
  return offset;
}

/// Copies plain elements. Strides are in bytes, and neither side need be aligned.
void copy_strided(std::span<const int64_t> shape, size_t element_size, const void* source,
                  const int64_t* source_strides, void* destination,
                  const int64_t* destination_strides);

}  // namespace tenfold

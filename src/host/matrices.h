#pragma once

#include <cstdint>

#include "tenfold/array.h"

namespace tenfold::host {

/// A dense stack of row-major matrices. BLAS, being column-major, sees each one transposed.
template <class T>
struct Matrices {
  Matrices(void* elements, std::span<const int64_t> shape)
      : data(static_cast<T*>(elements)), rows(shape[shape.size() - 2]), columns(shape.back()) {
    for (const int64_t extent : shape.first(shape.size() - 2)) count *= extent;
  }
  explicit Matrices(const ArrayView& view) : Matrices(view.data, view.shape) {}

  int64_t area() const { return rows * columns; }
  T* operator[](int64_t i) const { return data + i * area(); }

  T* data;
  int64_t rows;
  int64_t columns;
  int64_t count = 1;
};

}  // namespace tenfold::host

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tenfold/dtype.h"
#include "tenfold/error.h"

namespace tenfold {

/// Borrowed elements and a borrowed shape. For `DType::Object`, `data` points to one `Object`.
struct ArrayView {
  void* data = nullptr;
  DType dtype = DType::Float64;
  std::span<const int64_t> shape;
  /// In bytes, of any sign. Null means dense: row-major, with no gaps.
  const int64_t* strides = nullptr;

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t size() const;
  /// Row-major with no gaps, and aligned for its dtype.
  bool is_dense() const;
  /// Writes the elements, in row-major order, to `destination`.
  void copy_to(void* destination) const;
};

/// Dense elements in host memory. Copies share them.
class Array {
 public:
  Array() = default;
  /// Allocates, and leaves the elements unset.
  Array(DType dtype, std::vector<int64_t> shape);
  /// Wraps dense memory, which `owner` keeps alive. With no owner, the caller does.
  Array(DType dtype, std::vector<int64_t> shape, void* data, Object owner);
  static Array copy_of(const ArrayView& view);
  static Array of_object(Object object);

  DType dtype() const { return dtype_; }
  const std::vector<int64_t>& shape() const { return shape_; }
  int rank() const { return static_cast<int>(shape_.size()); }
  int64_t size() const { return view().size(); }
  size_t bytes() const { return static_cast<size_t>(size()) * size_of(dtype_); }
  ArrayView view() const { return {data_, dtype_, shape_}; }
  /// The same elements under another shape of equal size.
  Array reshaped(std::vector<int64_t> shape) const;

  void* raw() const { return data_; }
  /// Throws unless the elements are of type T.
  template <class T>
  T* data() const {
    return static_cast<T*>(checked_data(dtype_of<T>(), false));
  }
  /// Throws unless there is one element, of type T.
  template <class T>
  T item() const {
    return *static_cast<T*>(checked_data(dtype_of<T>(), true));
  }

 private:
  void* checked_data(DType wanted, bool single) const;

  DType dtype_ = DType::Float64;
  std::vector<int64_t> shape_;
  void* data_ = nullptr;
  Object owner_;
};

}  // namespace tenfold

// The caller's memory, as a function reads and writes it. Nothing here allocates or owns.
#pragma once

#include <array>
#include <cstring>
#include <initializer_list>
#include <iterator>

#include "tenfold/array.h"

namespace tenfold {

template <class T>
concept Element = (std::is_arithmetic_v<T> && !std::is_same_v<T, long double>) ||
                  std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;

/// A `std::vector`, a `std::array`, a `std::span` or the like.
template <class T>
concept Elements = requires(T& elements) {
  std::size(elements);
  requires Element<std::remove_cvref_t<decltype(*std::data(elements))>>;
};

/// A view that keeps a short shape in itself.
class Buffer {
 public:
  /// Valid while this object is.
  ArrayView view() const {
    return own_rank_ < 0 ? view_
                         : ArrayView{view_.data, view_.dtype, std::span(shape_).first(own_rank_)};
  }

 protected:
  explicit Buffer(const ArrayView& view) : view_(view) {}
  template <Element T>
  Buffer(const T* data, std::initializer_list<int64_t> shape)
      : view_{const_cast<T*>(data), dtype_of<T>(), {}} {
    if (shape.size() > shape_.size()) {
      throw Error(ErrorKind::Value, "pass data of more than 8 axes as an ArrayView");
    }
    own_rank_ = 0;
    for (const int64_t extent : shape) shape_[own_rank_++] = extent;
  }

 private:
  ArrayView view_;
  std::array<int64_t, 8> shape_{};
  int own_rank_ = -1;
};

/// A value for an input. A number is copied, and anything else is borrowed.
class Argument : public Buffer {
 public:
  template <Element T>
  Argument(T number) : Buffer(static_cast<T*>(nullptr), {}), is_number_(true) {
    std::memcpy(number_.data(), &number, sizeof number);
  }
  /// A vector.
  template <Elements Range>
  Argument(const Range& elements)
      : Buffer(std::data(elements), {static_cast<int64_t>(std::size(elements))}) {}
  /// Row-major elements under a shape, which must have as many.
  template <Elements Range>
  Argument(const Range& elements, std::initializer_list<int64_t> shape)
      : Buffer(std::data(elements), shape) {
    require_size(static_cast<int64_t>(std::size(elements)));
  }
  Argument(const Array& array) : Buffer(array.view()) {}
  Argument(const ArrayView& view) : Buffer(view) {}

  bool is_number() const { return is_number_; }
  ArrayView view() const {
    ArrayView view = Buffer::view();
    if (is_number_) view.data = const_cast<double*>(number_.data());
    return view;
  }

 private:
  void require_size(int64_t size) const;

  std::array<double, 2> number_{};
  bool is_number_ = false;
};

/// Dense memory for an output, of the output's dtype. A number or a flat range needs only the right
/// number of elements; an array needs the right shape.
class Destination : public Buffer {
 public:
  template <Element T>
    requires(!std::is_const_v<T>)
  Destination(T& number) : Buffer(&number, {1}) {}
  template <Elements Range>
    requires(!std::is_const_v<std::remove_pointer_t<decltype(std::data(std::declval<Range&>()))>>)
  Destination(Range&& elements)
      : Buffer(std::data(elements), {static_cast<int64_t>(std::size(elements))}) {}
  Destination(const Array& array) : Buffer(array.view()), is_flat_(false) {}
  Destination(const ArrayView& view) : Buffer(view), is_flat_(false) {}

  bool is_flat() const { return is_flat_; }

 private:
  bool is_flat_ = true;
};

}  // namespace tenfold

// How values cross between Python and compiled code. All of this needs the GIL.
#pragma once

#include <span>

#include "bindings/bindings.h"
#include "tenfold/array.h"

namespace tenfold::python {

/// Converts one kind of host object, such as a random generator. Compiled code never changes an
/// object. A module of bindings offers a kind as `module.attr("NAME") = ObjectKind{...}`.
struct ObjectKind {
  Object (*from_python)(nb::handle);
  nb::object (*to_python)(const Object&);
  /// Gives a Python value that is about to be dropped the state of an object, where that is cheaper
  /// than a new value. Returns whether it did. May be null.
  bool (*overwrite)(nb::handle, const Object&) = nullptr;
};

/// The type of an input or an output, as Python sees it.
struct Boundary {
  DType dtype = DType::Object;
  /// A length that is left out may be any.
  std::vector<std::optional<int64_t>> shape;
  /// Whether Python gets a NumPy scalar in place of an array.
  bool is_scalar = false;
  /// Makes an array of this type from any other Python value, or raises. Null leaves it to NumPy.
  Object filter;
  /// For `DType::Object`.
  ObjectKind kind{};
  /// For an output that is to be an MLX array: makes one of a NumPy array or a number.
  Object new_mlx_array;
  /// An input may be an array on a GPU; an output is one.
  bool is_on_device = false;
  /// For a `host::List`, which has no `kind`: the type of every item, or that of each of a record.
  std::vector<Boundary> items;
  /// For a record: makes the Python value of a list of its items. Each item's filter reads its own
  /// from that value.
  Object build_record;
};

/// A Python value, viewed for compiled code. It keeps the value alive.
class Argument {
 public:
  Argument() = default;
  Argument(const Argument&) = delete;
  Argument& operator=(const Argument&) = delete;

  /// An array is viewed as it is, whatever its dtype and rank. Other values are converted.
  ArrayView bind(nb::handle value, const Boundary& type);
  /// Moves the view to an array object of its own, whose shape other threads cannot change.
  void isolate(ArrayView& view);

 private:
  ArrayView view_array(DType dtype) const;

  nb::object array_;
  Object object_;
  alignas(8) std::byte scalar_[16];
};

/// Whether a value is plainly of a tensor or list type, so that its filter would change nothing.
bool needs_no_filter(nb::handle value, const Boundary& type);

/// An array with unset elements, and where they are.
nb::object new_array(DType dtype, std::span<const int64_t> shape, void*& data);
/// Makes axis i of a new array what was its axis `order[i]`. Nothing else may have seen the array.
void transpose_in_place(nb::handle array, std::span<const int64_t> order);
/// The one element of an array of rank 0.
nb::object scalar_of(nb::handle array);

nb::object copy_to_python(const ArrayView& view, const Boundary& type);

}  // namespace tenfold::python

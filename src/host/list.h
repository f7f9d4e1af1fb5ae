// Lists of arrays, which may differ in shape. A graph holds a list as one opaque object.
#pragma once

#include "host/routines.h"

namespace tenfold::host {

/// Immutable. An item is a tensor or an object, such as another list.
class List {
 public:
  explicit List(std::vector<Array> items);
  /// The list that a routine's input or a graph's result holds.
  static const List& of(const Object& object) { return *static_cast<const List*>(object.get()); }

  std::span<const Array> items() const;
  /// A list that only ever grows at its end takes time in proportion to what is added.
  List followed_by(const List& more) const;

 private:
  struct Store;

  std::shared_ptr<Store> store_;
  size_t size_;
};

// ops/list.h describes the inputs and results of these.
RoutinePointer make_list_routine();
RoutinePointer list_length_routine();
RoutinePointer list_item_routine(DType dtype, int rank);
RoutinePointer take_items_routine();
RoutinePointer join_lists_routine();

}  // namespace tenfold::host

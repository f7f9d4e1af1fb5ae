#include "host/list.h"

#include <algorithm>
#include <atomic>

#include "support/text.h"

namespace tenfold::host {

/// Each list that shares a store is a prefix of it. Only the longest may claim the spare slots.
struct List::Store {
  Store(std::vector<Array> all, size_t in_use) : slots(std::move(all)), claimed(in_use) {}

  std::vector<Array> slots;
  std::atomic<size_t> claimed;
};

List::List(std::vector<Array> items) : size_(items.size()) {
  store_ = std::make_shared<Store>(std::move(items), size_);
}

std::span<const Array> List::items() const { return std::span(store_->slots).first(size_); }

List List::followed_by(const List& more) const {
  List longer = *this;
  longer.size_ += more.size_;
  size_t end = size_;
  if (longer.size_ > store_->slots.size() ||
      !store_->claimed.compare_exchange_strong(end, longer.size_)) {
    std::vector<Array> slots(longer.size_ + longer.size_ / 2);
    std::ranges::copy(items(), slots.begin());
    longer.store_ = std::make_shared<Store>(std::move(slots), longer.size_);
  }
  std::ranges::copy(more.items(), longer.store_->slots.data() + size_);
  return longer;
}

namespace {

const List& list_in(const ArrayView& input) {
  return List::of(*static_cast<const Object*>(input.data));
}

void give(List list, ir::Results& results) {
  *static_cast<Object*>(results.allocate(0, DType::Object, {})) =
      std::make_shared<List>(std::move(list));
}

const Array& item_at(const List& list, int64_t position) {
  const int64_t length = std::ssize(list.items());
  if (position < -length || position >= length) {
    fail(ErrorKind::Index, "list index {} is out of range for {} items", position, length);
  }
  return list.items()[position < 0 ? position + length : position];
}

}  // namespace

RoutinePointer make_list_routine() {
  return make_routine("make_list", [](Inputs inputs, ir::Results& results) {
    std::vector<Array> items(inputs.size());
    std::ranges::transform(inputs, items.begin(), Array::copy_of);
    give(List(std::move(items)), results);
  });
}

RoutinePointer list_length_routine() {
  return make_routine("list_length", [](Inputs inputs, ir::Results& results) {
    *static_cast<int64_t*>(results.allocate(0, DType::Int64, {})) =
        std::ssize(list_in(inputs[0]).items());
  });
}

RoutinePointer list_item_routine(DType dtype, int rank) {
  const std::string name = text("list_item {} {}", name_of(dtype), rank);
  return make_routine(name, [=](Inputs inputs, ir::Results& results) {
    const Array& item = item_at(list_in(inputs[0]), *static_cast<const int64_t*>(inputs[1].data));
    if (item.dtype() != dtype || item.rank() != rank) {
      fail(ErrorKind::Type, "a list holds {} of rank {}, where {} of rank {} is needed",
           name_of(item.dtype()), item.rank(), name_of(dtype), rank);
    }
    item.view().copy_to(results.allocate(0, dtype, item.shape()));
  });
}

RoutinePointer take_items_routine() {
  return make_routine("take_items", [](Inputs inputs, ir::Results& results) {
    const auto* positions = static_cast<const int64_t*>(inputs[1].data);
    std::vector<Array> items(inputs[1].size());
    for (Array& item : items) item = item_at(list_in(inputs[0]), *positions++);
    give(List(std::move(items)), results);
  });
}

RoutinePointer join_lists_routine() {
  return make_routine("join_lists", [](Inputs inputs, ir::Results& results) {
    give(list_in(inputs[0]).followed_by(list_in(inputs[1])), results);
  });
}

}  // namespace tenfold::host

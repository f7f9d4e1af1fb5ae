#include "loops/storage.h"

#include "support/memory.h"
#include "support/strided.h"

namespace tenfold::loops {
namespace {

/// A vector that straddles two cache lines loads at half the speed, until memory is the limit.
constexpr size_t kLargestAlignedCopy = size_t{8} << 20;

/// An odd number of cache lines, so that streams side by side fall in different cache sets.
int64_t pitch_for(int64_t bytes) { return static_cast<int64_t>(align_up(bytes) | kAlignment); }

}  // namespace

Storage* Context::new_temporary(const ir::Type& type) {
  const auto size = static_size(type.shape);
  Storage* storage = new_storage(type);
  storage->buffer = program.add_temporary(type.dtype, size);
  storage->must_be_row_major = true;
  storage->is_unallocated = !size;
  return storage;
}

Storage* Context::constant_storage(const ir::Node& constant, ir::Axes order, bool pads) {
  Storage*& storage = constants[{&constant, order, pads}];
  if (storage) return storage;
  storage = new_temporary(constant.type);
  storage->order = order;

  Array data = constant_data(constant);
  const auto element = static_cast<int64_t>(size_of(data.dtype()));
  const bool is_small = data.bytes() <= kLargestAlignedCopy;
  const bool is_aligned = reinterpret_cast<uintptr_t>(data.raw()) % kAlignment == 0;
  if (!order.empty() || (is_small && data.rank() > 0 && (pads || !is_aligned))) {
    for (auto axis = std::ssize(order); axis < data.rank(); ++axis) order.push_back(axis);
    const auto strides = dense_strides(data.shape(), element);
    std::vector<int64_t> shape, source_strides;
    for (const int64_t axis : order) {
      shape.push_back(data.shape()[axis]);
      source_strides.push_back(strides[axis]);
    }
    std::vector<int64_t> padded = shape;
    if (pads) padded.back() = storage->pitch = pitch_for(shape.back() * element) / element;
    const Array copy(data.dtype(), padded);
    copy_strided(shape, element, data.raw(), source_strides.data(), copy.raw(),
                 dense_strides(padded, element).data());
    data = copy;
  }
  program.buffers[storage->buffer] = {Buffer::Kind::Constant, data.dtype(), data.size(), 0, data};
  return storage;
}

}  // namespace tenfold::loops

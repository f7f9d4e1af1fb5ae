#include "loops/storage.h"

#include "support/memory.h"

namespace tenfold::loops {

Storage* Context::new_temporary(const ir::Type& type) {
  const auto size = static_size(type.shape);
  Storage* storage = new_storage(type);
  storage->buffer = program.add_temporary(type.dtype, size);
  storage->must_be_row_major = true;
  storage->is_unallocated = !size;
  return storage;
}

Storage* Context::constant_storage(const ir::Node& constant, const ir::Axes& order) {
  Storage*& storage = constants[{&constant, order}];
  if (storage) return storage;
  Array data = constant_data(constant);
  if (!order.empty()) {
    const auto strides = dense_strides(data.shape(), static_cast<int64_t>(size_of(data.dtype())));
    std::vector<int64_t> moved_shape, moved_strides;
    for (const int64_t axis : order) {
      moved_shape.push_back(data.shape()[axis]);
      moved_strides.push_back(strides[axis]);
    }
    data = Array::copy_of({data.raw(), data.dtype(), moved_shape, moved_strides.data()});
  }
  storage = new_temporary(constant.type);
  storage->order = order;
  Buffer& buffer = program.buffers[storage->buffer];
  buffer.kind = Buffer::Kind::Constant;
  buffer.data = std::move(data);
  return storage;
}

}  // namespace tenfold::loops

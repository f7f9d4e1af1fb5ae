#include "support/strided.h"

#include <cstring>

namespace tenfold {

std::vector<int64_t> inverse_of(std::span<const int64_t> order) {
  std::vector<int64_t> inverse(order.size());
  for (size_t i = 0; i < order.size(); ++i) inverse[order[i]] = static_cast<int64_t>(i);
  return inverse;
}

namespace {

template <size_t Size>
void copy_row(int64_t count, const std::byte* from, int64_t from_stride, std::byte* to,
              int64_t to_stride) {
  constexpr auto kDense = static_cast<int64_t>(Size);
  if (from_stride == kDense && to_stride == kDense) {
    std::memcpy(to, from, count * Size);
    return;
  }
  for (int64_t i = 0; i < count; ++i) std::memcpy(to + i * to_stride, from + i * from_stride, Size);
}

}  // namespace

void copy_strided(std::span<const int64_t> shape, size_t element_size, const void* source,
                  const int64_t* source_strides, void* destination,
                  const int64_t* destination_strides) {
  if (shape.empty()) {
    std::memcpy(destination, source, element_size);
    return;
  }
  const auto row = element_size == 1   ? copy_row<1>
                   : element_size == 2 ? copy_row<2>
                   : element_size == 4 ? copy_row<4>
                   : element_size == 8 ? copy_row<8>
                                       : copy_row<16>;
  const size_t last = shape.size() - 1;
  if (shape[last] == 0) return;
  for_each_index(shape.first(last), [&](std::span<const int64_t> index) {
    row(shape[last], static_cast<const std::byte*>(source) + offset_of(index, source_strides),
        source_strides[last],
        static_cast<std::byte*>(destination) + offset_of(index, destination_strides),
        destination_strides[last]);
  });
}

}  // namespace tenfold

#include "host/simd/product_kernels.h"

#include <tuple>

#include "host/scratch.h"
#include "host/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/simd/product_kernels.cpp"
#include <hwy/foreach_target.h>

#include "host/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenfold::host::HWY_NAMESPACE {
namespace {

/// A block of b, which stays in the first cache while all of a goes past it.
constexpr int64_t kBlockBytes = 32 << 10, kBlockVectors = 12;

/// Some rows of a, times a block of b with padded rows.
template <class T>
struct Band {
  Stepped<T> a;
  int64_t rows, depth, block_stride, product_stride;
  bool adds;
};

template <int V, class T>
HWY_NOINLINE void multiply_tile(const Band<T>& band, const T* block, T* product, int64_t columns) {
  const T* a[kTileRows];
  Vector<T> tile[kTileRows][V];
#pragma GCC unroll 8
  for (int64_t r = 0; r < kTileRows; ++r) {
    a[r] = &band.a(std::min(r, band.rows - 1), 0);
    for (int v = 0; v < V; ++v) tile[r][v] = splat(T{});
  }
  add_product<false, V>(tile, a, band.a.column_step, block, band.block_stride, band.depth);
  const auto [rows, stride, adds] = std::tuple(band.rows, band.product_stride, band.adds);
#pragma GCC unroll 8
  for (int64_t r = 0; r < kTileRows; ++r) {
    if (r >= rows) break;
    for (int v = 0; v < V; ++v) {
      T* target = product + r * stride + v * kLanes<T>;
      const int64_t count = v + 1 < V ? kLanes<T> : columns - v * kLanes<T>;
      store(adds ? tile[r][v] + load(target, count) : tile[r][v], target, count);
    }
  }
}

template <class T>
void multiply_band(const Band<T>& band, const T* block, T* product, int64_t columns) {
  for (int64_t j = 0; j < columns;) {
    // Two tiles of two vectors are faster than one of three and one of one.
    const int64_t left = round_up(columns - j, kLanes<T>) / kLanes<T>;
    const int64_t vectors = left == 4 ? 2 : std::min<int64_t>(left, 3);
    const auto tile = vectors == 3   ? multiply_tile<3, T>
                      : vectors == 2 ? multiply_tile<2, T>
                                     : multiply_tile<1, T>;
    tile(band, block + j, product + j, columns - j);
    j += vectors * kLanes<T>;
  }
}

template <class T>
void pack(Stepped<T> b, int64_t depth, int64_t columns, T* block, int64_t stride) {
  if (b.column_step == 1) {
    for (int64_t k = 0; k < depth; ++k) pad_row(&b(k, 0), columns, block + k * stride, stride);
    return;
  }
  for (int64_t j = 0; j < columns; j += kLanes<T>) {
    for (int64_t k = 0; k < depth; k += kLanes<T>) {
      transpose_square<true>(&b(k, j), b.column_step, block + k * stride + j, stride, columns - j,
                             depth - k);
    }
  }
}

}  // namespace

template <class T>
void multiply_blocks(Stepped<T> a, Stepped<T> b, T* product, int64_t m, int64_t k, int64_t n) {
  constexpr int64_t kCapacity = kBlockBytes / sizeof(T);
  const int64_t width = std::min(round_up(n, kLanes<T>), kBlockVectors * kLanes<T>);
  // Blocks of equal depth, so that the last is not a sliver.
  const int64_t blocks = (k * width + kCapacity - 1) / kCapacity, depth = (k + blocks - 1) / blocks;
  Scratch scratch;
  T* block = scratch.take<T>(round_up(depth, kLanes<T>) * width);
  for (int64_t j = 0; j < n; j += width) {
    const int64_t columns = std::min(width, n - j), stride = round_up(columns, kLanes<T>);
    for (int64_t first = 0; first < k; first += depth) {
      const int64_t count = std::min(depth, k - first);
      pack(b.from(first, j), count, columns, block, stride);
      for (int64_t i = 0; i < m; i += kTileRows) {
        const Band<T> band{a.from(i, first), std::min(kTileRows, m - i), count, stride, n,
                           first > 0};
        multiply_band(band, block, product + i * n + j, columns);
      }
    }
  }
}

}  // namespace tenfold::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenfold::host {

template <class T>
void multiply_in_tiles(Stepped<T> a, Stepped<T> b, T* product, int64_t m, int64_t k, int64_t n) {
  TENFOLD_BEST_BUILD(multiply_blocks<T>)(a, b, product, m, k, n);
}
template void multiply_in_tiles(Stepped<float>, Stepped<float>, float*, int64_t, int64_t, int64_t);
template void multiply_in_tiles(Stepped<double>, Stepped<double>, double*, int64_t, int64_t,
                                int64_t);

}  // namespace tenfold::host
#endif

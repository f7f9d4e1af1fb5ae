// Shorthand for Highway's vectors. This header is included once for each instruction set.
#if defined(TENFOLD_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENFOLD_VECTORS_INL
#undef TENFOLD_VECTORS_INL
#else
#define TENFOLD_VECTORS_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace tenfold::host::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
constexpr hn::ScalableTag<T> kTag{};
template <class T>
constexpr int64_t kLanes = hn::MaxLanes(kTag<T>);
template <class T>
using Vector = hn::Vec<hn::ScalableTag<T>>;

constexpr int64_t round_up(int64_t n, int64_t multiple) {
  return (n + multiple - 1) / multiple * multiple;
}

template <class T>
HWY_INLINE Vector<T> splat(T value) {
  return hn::Set(kTag<T>, value);
}

template <class T>
HWY_INLINE T sum_of_lanes(Vector<T> v) {
  return hn::GetLane(hn::SumOfLanes(kTag<T>, v));
}

template <class T>
HWY_INLINE Vector<T> load(const T* source) {
  return hn::LoadU(kTag<T>, source);
}

template <class T>
HWY_INLINE void store(Vector<T> v, T* target) {
  hn::StoreU(v, kTag<T>, target);
}

/// Reads `count` elements at most, and gives zeros for the rest.
template <class T>
HWY_INLINE Vector<T> load(const T* source, int64_t count) {
  if (count >= kLanes<T>) return load(source);
#if HWY_MEM_OPS_MIGHT_FAULT || HWY_TARGET == HWY_SCALAR
  T lanes[kLanes<T>] = {};
  for (int64_t i = 0; i < count; ++i) lanes[i] = source[i];
  return load(lanes);
#else
  return hn::MaskedLoad(hn::FirstN(kTag<T>, std::max<int64_t>(count, 0)), kTag<T>, source);
#endif
}

/// Writes `count` elements at most.
template <class T>
HWY_INLINE void store(Vector<T> v, T* target, int64_t count) {
  if (count >= kLanes<T>) return store(v, target);
#if HWY_MEM_OPS_MIGHT_FAULT || HWY_TARGET == HWY_SCALAR
  T lanes[kLanes<T>];
  store(v, lanes);
  for (int64_t i = 0; i < count; ++i) target[i] = lanes[i];
#else
  hn::BlendedStore(v, hn::FirstN(kTag<T>, std::max<int64_t>(count, 0)), kTag<T>, target);
#endif
}

/// Copies a row, and fills the rest of `padded` elements with zeros.
template <class T>
HWY_INLINE void pad_row(const T* source, int64_t count, T* target, int64_t padded) {
  for (int64_t j = 0; j < padded; j += kLanes<T>) store(load(source + j, count - j), target + j);
}

template <class T>
HWY_INLINE void copy_row(const T* source, int64_t count, T* target) {
  for (int64_t j = 0; j < count; j += kLanes<T>) store(load(source + j), target + j, count - j);
}

/// Of a padded row.
template <class T>
bool is_zero_row(const T* row, int64_t count) {
  for (int64_t j = 0; j < count; j += kLanes<T>) {
    if (!hn::AllTrue(kTag<T>, load(row + j) == splat(T{}))) return false;
  }
  return true;
}

template <class T>
HWY_INLINE T dot(const T* a, const T* b, int64_t count) {
  constexpr int kChains = 4;
  Vector<T> sums[kChains];
  for (auto& sum : sums) sum = splat(T{});
  int64_t i = 0;
  while (i + kChains * kLanes<T> <= count) {
    for (auto& sum : sums) {
      sum = hn::MulAdd(load(a + i), load(b + i), sum);
      i += kLanes<T>;
    }
  }
  Vector<T> total = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  for (; i < count; i += kLanes<T>) {
    total = hn::MulAdd(load(a + i, count - i), load(b + i, count - i), total);
  }
  return sum_of_lanes<T>(total);
}

/// With three vectors in each, a tile takes three quarters of the registers on x86.
constexpr int64_t kTileRows = HWY_MAX_BYTES == 64 ? 8 : 4;

/// Adds to a tile, or takes from it, the product of some rows of a and `depth` rows of b.
template <bool kSubtracts, int V, class T>
HWY_INLINE void add_product(Vector<T> (&tile)[kTileRows][V], const T* const (&a)[kTileRows],
                            int64_t a_step, const T* b, int64_t b_step, int64_t depth) {
  for (int64_t at = 0; depth > 0; --depth, at += a_step, b += b_step) {
    Vector<T> row[V];
    for (int v = 0; v < V; ++v) row[v] = load(b + v * kLanes<T>);
#pragma GCC unroll 8
    for (int64_t r = 0; r < kTileRows; ++r) {
      const Vector<T> weight = splat(a[r][at]);
      for (int v = 0; v < V; ++v) {
        tile[r][v] = kSubtracts ? hn::NegMulAdd(weight, row[v], tile[r][v])
                                : hn::MulAdd(weight, row[v], tile[r][v]);
      }
    }
  }
}

/// Copies up to `rows` by `columns` elements of one square of vectors, transposed. A padded target
/// is written whole.
template <bool kToPadded, class T>
void transpose_square(const T* source, int64_t source_stride, T* target, int64_t target_stride,
                      int64_t rows, int64_t columns) {
  constexpr int64_t kSide = kLanes<T>;
  Vector<T> square[kSide];
#pragma GCC unroll 16
  for (int64_t r = 0; r < kSide; ++r) {
    square[r] = r < rows ? load(source + r * source_stride, columns) : splat(T{});
  }
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 4
  for (int64_t round = 1; round < kSide; round *= 2) {
    Vector<T> dealt[kSide];
    for (int64_t r = 0; r < kSide / 2; ++r) {
      dealt[r] = hn::ConcatEven(kTag<T>, square[2 * r + 1], square[2 * r]);
      dealt[r + kSide / 2] = hn::ConcatOdd(kTag<T>, square[2 * r + 1], square[2 * r]);
    }
    for (int64_t r = 0; r < kSide; ++r) square[r] = dealt[r];
  }
#endif
#pragma GCC unroll 16
  for (int64_t c = 0; c < kSide; ++c) {
    if (kToPadded || c < columns) {
      store(square[c], target + c * target_stride, kToPadded ? kSide : rows);
    }
  }
}

}  // namespace tenfold::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

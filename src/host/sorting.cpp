// Sorting and searching. Real numbers are sorted as unsigned keys of the same order.
#include <array>
#include <bit>
#include <cstring>
#include <numeric>

#include "host/matrices.h"
#include "host/simd/index_kernels.h"
#include "host/simd/vector_kernels.h"
#include "support/real_types.h"

namespace tenfold::host {
namespace {

template <class T>
using KeyOf = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
template <class T>
constexpr KeyOf<T> kTopBit = KeyOf<T>{1} << (8 * sizeof(KeyOf<T>) - 1);
template <class T>
using FloatOf = std::conditional_t<sizeof(T) == 8, double, float>;

/// Every NaN has the largest key.
template <class T>
KeyOf<T> key_of(T x) {
  using Key = KeyOf<T>;
  if constexpr (std::is_integral_v<T>) {
    return static_cast<Key>(x) ^ (std::is_signed_v<T> ? kTopBit<T> : 0);
  } else {
    const Key bits = std::bit_cast<Key>(static_cast<FloatOf<T>>(x));
    const Key if_negative = Key{0} - bits / kTopBit<T>, if_nan = Key{0} - (x != x);
    return (bits ^ (if_negative | kTopBit<T>)) | if_nan;
  }
}

template <class T>
T value_of(KeyOf<T> key) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(key ^ (std::is_signed_v<T> ? kTopBit<T> : 0));
  } else {
    return static_cast<T>(std::bit_cast<FloatOf<T>>(key ^ ((key / kTopBit<T> - 1) | kTopBit<T>)));
  }
}

/// As `key_of`, but equal for the two zeros.
template <class T>
KeyOf<T> rank_of(T x) {
  return key_of(static_cast<T>(x + T{}));
}

/// NumPy's order: those with a NaN come last, and otherwise the real part decides first.
template <class Real>
auto rank_of(std::complex<Real> z) {
  return std::tuple(std::isnan(z.real()), std::isnan(z.imag()), rank_of(z.real()),
                    rank_of(z.imag()));
}

template <class T>
void sort_row(const T* row, int64_t n, T* sorted) {
  using Key = KeyOf<T>;
  Scratch scratch;
  Key* keys = sizeof(Key) == sizeof(T) ? reinterpret_cast<Key*>(sorted) : scratch.take<Key>(n);
  for (int64_t i = 0; i < n; ++i) keys[i] = key_of(row[i]);
  sort_keys(keys, n);
  for (int64_t i = 0; i < n; ++i) {
    // As bytes, since the keys may lie in the same place.
    const T value = value_of<T>(keys[i]);
    std::memcpy(sorted + i, &value, sizeof(T));
  }
}

/// Puts `positions`, which are below 2^`position_bits` and rise, in the stable order of `row`.
/// Each is sorted under as many leading bits of its key as fit, and ties are then sorted again.
template <class T>
void order_positions(const T* row, uint64_t* positions, int64_t n, int position_bits) {
  uint64_t least = ~uint64_t{0}, most = 0;
  for (int64_t i = 0; i < n; ++i) {
    const uint64_t rank = rank_of(row[positions[i]]);
    least = std::min(least, rank), most = std::max(most, rank);
  }
  if (least >= most) return;
  const int dropped = std::max(position_bits - std::countl_zero(most - least), 0);
  for (int64_t i = 0; i < n; ++i) {
    positions[i] |= (rank_of(row[positions[i]]) - least) >> dropped << position_bits;
  }
  sort_keys(positions, n);
  const uint64_t mask = (uint64_t{1} << position_bits) - 1;
  for (int64_t first = 0, end = 0; first < n; first = end) {
    const uint64_t prefix = positions[first] & ~mask;
    for (; end < n && (positions[end] & ~mask) == prefix; ++end) positions[end] &= mask;
    if (end - first > 1 && dropped > 0) {
      order_positions(row, positions + first, end - first, position_bits);
    }
  }
}

template <class T>
void order_row(const T* row, int64_t n, int64_t* order) {
  std::iota(order, order + n, 0);
  order_positions(row, reinterpret_cast<uint64_t*>(order), n,
                  std::bit_width(static_cast<uint64_t>(n)));
}

template <class Real>
void order_row(const std::complex<Real>* row, int64_t n, int64_t* order) {
  std::iota(order, order + n, 0);
  std::sort(order, order + n, [&](int64_t i, int64_t j) {
    return std::pair(rank_of(row[i]), i) < std::pair(rank_of(row[j]), j);
  });
}

template <class Real>
void sort_row(const std::complex<Real>* row, int64_t n, std::complex<Real>* sorted) {
  std::copy_n(row, n, sorted);
  std::sort(sorted, sorted + n, [](auto a, auto b) { return rank_of(a) < rank_of(b); });
}

/// How many of `sorted` are before each of `kCount` values. The searches have no branches, and
/// advance together, so that their waits for memory overlap.
template <int kCount, class T, class Before>
void search_together(const T* sorted, int64_t n, const T* values, int64_t* counts, Before before) {
  std::array<int64_t, kCount> first{};
  for (; n > 1; n -= n / 2) {
    for (int k = 0; k < kCount; ++k) {
      int64_t is_before = before(sorted[first[k] + n / 2 - 1], values[k]);
      // Keeps the compiler from making a branch of this, which would fail half the time.
      asm("" : "+r"(is_before));
      first[k] += n / 2 & -is_before;
    }
  }
  for (int k = 0; k < kCount; ++k) {
    counts[k] = first[k] + (n > 0 && before(sorted[first[k]], values[k]));
  }
}

template <bool kRight, class T>
void search_row(const T* sorted, int64_t n, const T* values, int64_t count, int64_t* counts) {
  const auto exactly = [](T a, T b) {
    return kRight ? rank_of(a) <= rank_of(b) : rank_of(a) < rank_of(b);
  };
  constexpr int kTogether = 16;
  int64_t i = 0;
  if constexpr (std::is_arithmetic_v<T>) {
    const auto unless_nan = [](T a, T b) { return kRight ? a <= b : a < b; };
    for (; i + kTogether <= count; i += kTogether) {
      search_together<kTogether>(sorted, n, values + i, counts + i, unless_nan);
    }
  }
  for (int64_t k = 0; k < count; ++k) {
    if (k >= i || values[k] != values[k]) {
      search_together<1>(sorted, n, values + k, counts + k, exactly);
    }
  }
}

template <class Visit>
void visit_ordered_type(DType dtype, const Visit& visit) {
  if (dtype == DType::Complex64) return visit(std::complex<float>{});
  if (dtype == DType::Complex128) return visit(std::complex<double>{});
  visit_real_type(dtype, visit);
}

}  // namespace

RoutinePointer sort_routine(bool gives_order) {
  return make_routine(gives_order ? "argsort" : "sort", [=](Inputs inputs, ir::Results& results) {
    const ArrayView& x = inputs[0];
    void* result = results.allocate(0, gives_order ? DType::Int64 : x.dtype, x.shape);
    const int64_t n = x.shape.back(), size = x.size();
    visit_ordered_type(x.dtype, [&]<class T>(T) {
      for (int64_t at = 0; at < size; at += n) {
        const T* row = static_cast<const T*>(x.data) + at;
        if (gives_order) {
          order_row(row, n, static_cast<int64_t*>(result) + at);
        } else {
          sort_row(row, n, static_cast<T*>(result) + at);
        }
      }
    });
  });
}

RoutinePointer searchsorted_routine(bool right) {
  return make_routine(text("searchsorted {:d}", right), [=](Inputs inputs, ir::Results& results) {
    auto* counts = static_cast<int64_t*>(results.allocate(0, DType::Int64, inputs[1].shape));
    visit_ordered_type(inputs[0].dtype, [&]<class T>(T) {
      const Matrices<T> sorted(inputs[0], 1), values(inputs[1], 1);
      const auto search = right ? search_row<true, T> : search_row<false, T>;
      for (int64_t i = 0; i < values.count; ++i) {
        search(sorted[i], sorted.rows, values[i], values.rows, counts + i * values.rows);
      }
    });
  });
}

RoutinePointer nonzero_routine() {
  return make_routine("nonzero", [](Inputs inputs, ir::Results& results) {
    const ArrayView& x = inputs[0];
    const auto* mask = static_cast<const uint8_t*>(x.data);
    const int64_t width = x.shape.back();
    const int64_t count = count_nonzero(mask, x.size());
    Scratch scratch;
    const int last = x.rank() - 1;
    auto** positions = scratch.take<int64_t*>(x.rank());
    auto* outer = scratch.take<int64_t>(last);
    for (int axis = 0; axis <= last; ++axis) {
      positions[axis] = static_cast<int64_t*>(results.allocate(axis, DType::Int64, {&count, 1}));
    }
    std::fill_n(outer, last, 0);
    int64_t* const inner = positions[last];
    for (int64_t found = 0; found < count; mask += width) {
      const int64_t before = found;
      found += list_nonzero(mask, width, inner + found, count - found);
      for (int axis = 0; axis < last; ++axis) {
        std::fill(positions[axis] + before, positions[axis] + found, outer[axis]);
      }
      for (int axis = last - 1; axis >= 0 && ++outer[axis] == x.shape[axis]; --axis)
        outer[axis] = 0;
    }
  });
}

RoutinePointer repeated_positions_routine() {
  return make_routine("repeated_positions", [](Inputs inputs, ir::Results& results) {
    const auto* total = static_cast<const int64_t*>(inputs[1].data);
    list_repeated(static_cast<const int64_t*>(inputs[0].data), inputs[0].size(),
                  static_cast<int64_t*>(results.allocate(0, DType::Int64, {total, 1})), *total);
  });
}

}  // namespace tenfold::host

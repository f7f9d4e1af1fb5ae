// All three factorisations and solves are one step, `advance`, on a tile that stays in registers.
// It works on a copy whose rows are aligned and padded to whole tiles, so it needs no masks.
#include "host/simd/matrix_kernels.h"

#include <cmath>
#include <limits>

#include "host/scratch.h"
#include "host/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/simd/matrix_kernels.cpp"
#include <hwy/foreach_target.h>

#include "host/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenfold::host::HWY_NAMESPACE {
namespace {

constexpr int64_t kVectors = 3;
/// A whole number of vectors and of tile rows.
template <class T>
constexpr int64_t kBlock = std::max(kTileRows, kLanes<T>);

/// An odd number of cache lines, so that a column is spread over the whole cache.
template <class T>
int64_t padded_stride(int64_t columns) {
  constexpr int64_t kLine = 64 / sizeof(T);
  return ((columns + kLine - 1) / kLine | 1) * kLine;
}

/// What `advance` does to some rows of x: `x -= a known`, for `depth` known rows. Then, to solve,
/// substitution with the triangle that follows those columns of a.
template <class T>
struct Step {
  Stepped<T> a;
  int64_t rows;
  int64_t depth;
  int64_t stride;
  bool solves = false;
  /// The reciprocals of the triangle's diagonal, or null for ones.
  const T* scales = nullptr;
};

template <int V, class T>
HWY_NOINLINE void advance_tile(const Step<T>& step, const T* known, T* x) {
  const int64_t stride = step.stride, column_step = step.a.column_step;
  const T* a[kTileRows];
  Vector<T> tile[kTileRows][V];
#pragma GCC unroll 8
  for (int64_t r = 0; r < kTileRows; ++r) {
    a[r] = &step.a(std::min(r, step.rows - 1), 0);
    for (int v = 0; v < V; ++v) tile[r][v] = load(x + r * stride + v * kLanes<T>);
  }
  add_product<true, V>(tile, a, column_step, known, stride, step.depth);
  const int64_t at = step.depth * column_step;
  const int64_t solved_rows = step.solves ? step.rows : 0;
#pragma GCC unroll 8
  for (int64_t r = 0; r < kTileRows; ++r) {
    if (r < solved_rows) {
#pragma GCC unroll 8
      for (int64_t s = 0; s < kTileRows; ++s) {
        if (s >= r) continue;
        const Vector<T> weight = splat(a[r][at + s * column_step]);
        for (int v = 0; v < V; ++v) tile[r][v] = hn::NegMulAdd(weight, tile[s][v], tile[r][v]);
      }
      const Vector<T> scale = splat(step.scales ? step.scales[r] : T{1});
      for (int v = 0; v < V; ++v) tile[r][v] = tile[r][v] * scale;
    }
    for (int v = 0; v < V; ++v) store(tile[r][v], x + r * stride + v * kLanes<T>);
  }
}

template <class T>
void advance(const Step<T>& step, const T* known, T* x, int64_t columns) {
  for (int64_t j = 0; j < columns; j += kVectors * kLanes<T>) {
    if (columns - j > 2 * kLanes<T>) {
      advance_tile<3>(step, known + j, x + j);
    } else if (columns - j > kLanes<T>) {
      advance_tile<2>(step, known + j, x + j);
    } else {
      advance_tile<1>(step, known + j, x + j);
    }
  }
}

/// Writes the dense factor, and the reciprocals of its diagonal.
template <class T>
HWY_INLINE bool cholesky_in_scalars(Stepped<T> a, T* factor, T* scales, int64_t n) {
  for (int64_t j = 0; j < n; ++j) {
    for (int64_t i = j; i < n; ++i) {
      T rest = a(i, j);
      HWY_UNROLL(1)
      for (int64_t k = 0; k < j; ++k) rest -= factor[i * n + k] * factor[j * n + k];
      if (i > j) {
        factor[i * n + j] = rest * scales[j];
        factor[j * n + i] = 0;
        continue;
      }
      if (!(rest > 0)) return false;
      factor[j * n + j] = std::sqrt(rest);
      scales[j] = 1 / factor[j * n + j];
    }
  }
  return true;
}

/// Works on the upper factor, whose rows are combinations of earlier rows.
template <class T>
bool cholesky(const T* a, T* factor, int64_t n) {
  constexpr int64_t kScalarLimit = 10;
  T scales[kScalarLimit];
  if (n <= kScalarLimit) return cholesky_in_scalars<T>({a, n, 1}, factor, scales, n);

  Scratch scratch;
  const int64_t stride = padded_stride<T>(n), side = round_up(n, kBlock<T>);
  T* upper = scratch.take<T>(side * stride);
  for (int64_t i = 0; i < side; i += kLanes<T>) {
    for (int64_t j = 0; j < round_up(i + 1, kBlock<T>); j += kLanes<T>) {
      transpose_square<true>(a + i * n + j, n, upper + j * stride + i, stride, n - i, n - j);
    }
  }
  const Stepped<T> lower{upper, 1, stride};
  for (int64_t i = 0; i < n; i += kTileRows) {
    const int64_t rows = std::min(kTileRows, n - i), first = i - i % kLanes<T>;
    T* x = upper + i * stride + first;
    advance<T>({lower.from(i, 0), rows, i, stride}, upper + first, x, n - first);
    T corner[kTileRows * kTileRows];
    if (!cholesky_in_scalars(lower.from(i, i), corner, scales, rows)) return false;
    advance<T>({{corner, rows, 1}, rows, 0, stride, true, scales}, x, x, n - first);
    for (int64_t r = 0; r < rows; ++r) upper[(i + r) * (stride + 1)] = corner[r * (rows + 1)];
  }
  for (int64_t i = 0; i < n; i += kLanes<T>) {
    for (int64_t j = 0; j <= i; j += kLanes<T>) {
      transpose_square<false>(upper + j * stride + i, stride, factor + i * n + j, n, n - j, n - i);
    }
    for (int64_t row = i; row < std::min(i + kLanes<T>, n); ++row) {
      for (int64_t j = row + 1; j < n; j += kLanes<T>) {
        store(splat(T{}), factor + row * n + j, n - j);
      }
    }
  }
  return true;
}

/// An upper triangle, read backwards, is a lower one.
template <class T>
Stepped<T> as_lower(const Triangle<T>& a) {
  if (a.lower) return a.elements;
  return {&a.elements(a.n - 1, a.n - 1), -a.elements.row_step, -a.elements.column_step};
}

template <class T>
HWY_INLINE void substitute_in_scalars(const Triangle<T>& a, T* x) {
  const Stepped<T> lower = as_lower(a);
  const int64_t step = a.lower ? 1 : -1;
  if (!a.lower) x += a.n - 1;
  for (int64_t i = 0; i < a.n; ++i) {
    T rest = x[i * step];
    HWY_UNROLL(1)
    for (int64_t k = 0; k < i; ++k) rest -= lower(i, k) * x[k * step];
    x[i * step] = a.unit_diagonal ? rest : rest / lower(i, i);
  }
}

/// Goes through the matrix in the order in which it is stored, a few rows at a time.
template <class T>
void substitute_vector(const Triangle<T>& a, T* x) {
  constexpr int64_t kHeight = 4;
  const Stepped<T>& elements = a.elements;
  const int64_t n = a.n;
  const bool by_rows = elements.column_step == 1;
  for (int64_t done = 0, height = 0; done < n; done += height) {
    // The odd block goes where there is nothing beside it.
    const bool is_odd = by_rows ? done == 0 : n - done < kHeight;
    height = is_odd && n % kHeight != 0 ? n % kHeight : kHeight;
    const int64_t i = a.lower ? done : n - done - height;
    const int64_t begin = a.lower == by_rows ? 0 : i + height, end = a.lower == by_rows ? i : n;
    if (by_rows && begin < end) {
      Vector<T> sums[kHeight];
      for (auto& sum : sums) sum = splat(T{});
      for (int64_t j = begin; j < end; j += kLanes<T>) {
        const Vector<T> known = load(x + j, end - j);
        for (int64_t r = 0; r < kHeight; ++r) {
          sums[r] = hn::MulAdd(load(&elements(i + r, 0) + j, end - j), known, sums[r]);
        }
      }
      for (int64_t r = 0; r < kHeight; ++r) x[i + r] -= sum_of_lanes<T>(sums[r]);
    }
    substitute_in_scalars<T>({elements.from(i, i), height, a.lower, a.unit_diagonal}, x + i);
    if (!by_rows && begin < end) {
      Vector<T> solved[kHeight];
      for (int64_t r = 0; r < kHeight; ++r) solved[r] = splat(x[i + r]);
      for (int64_t j = begin; j < end; j += kLanes<T>) {
        Vector<T> rest = load(x + j, end - j);
        for (int64_t r = 0; r < kHeight; ++r) {
          rest = hn::NegMulAdd(load(&elements(0, i + r) + j, end - j), solved[r], rest);
        }
        store(rest, x + j, end - j);
      }
    }
  }
}

template <class T>
bool is_finite(const Triangle<T>& a) {
  const bool by_rows = a.elements.column_step == 1;
  Vector<T> zero_if_finite = splat(T{});
  for (int64_t i = 0; i < a.n; ++i) {
    const T* line = by_rows ? &a.elements(i, 0) : &a.elements(0, i);
    const int64_t begin = a.lower == by_rows ? 0 : i, end = a.lower == by_rows ? i + 1 : a.n;
    Vector<T> sum = splat(T{});
    for (int64_t j = begin; j < end; j += kLanes<T>) sum = sum + load(line + j, end - j);
    zero_if_finite = hn::MulAdd(sum, splat(T{}), zero_if_finite);
  }
  return sum_of_lanes<T>(zero_if_finite) == 0;
}

template <class T>
void substitute(const Triangle<T>& a, const T* b, T* x, int64_t columns) {
  const int64_t n = a.n;
  if (columns == 1) {
    if (b != x) std::copy_n(b, n, x);
    return n <= 8 ? substitute_in_scalars(a, x) : substitute_vector(a, x);
  }
  constexpr int64_t kWidth = kVectors * kLanes<T>;
  Scratch scratch;
  const int64_t height = round_up(n, kTileRows);
  T* panel = scratch.take<T>(height * (kWidth + 1));
  T* scales = panel + height * kWidth;
  const Stepped<T> lower = as_lower(a);
  for (int64_t i = 0; i < n; ++i) scales[i] = a.unit_diagonal ? 1 : 1 / lower(i, i);
  const int64_t first_row = a.lower ? 0 : (n - 1) * columns, step = a.lower ? columns : -columns;
  // Leading zeros stay zero, which saves two thirds of the work of an inverse.
  const bool skips_zeros = columns > kWidth && n > kWidth && is_finite(a);

  for (int64_t j = 0; j < columns; j += kWidth) {
    const int64_t width = std::min(kWidth, columns - j);
    for (int64_t i = 0; i < height; ++i) {
      pad_row(b + first_row + i * step + j, i < n ? width : 0, panel + i * kWidth, kWidth);
    }
    int64_t zeros = 0;
    while (skips_zeros && zeros < n && is_zero_row(panel + zeros * kWidth, width)) ++zeros;
    zeros -= zeros % kTileRows;
    for (int64_t i = zeros; i < n; i += kTileRows) {
      advance<T>(
          {lower.from(i, zeros), std::min(kTileRows, n - i), i - zeros, kWidth, true, scales + i},
          panel + zeros * kWidth, panel + i * kWidth, width);
    }
    for (int64_t i = 0; i < n; ++i) {
      copy_row(panel + i * kWidth, width, x + first_row + i * step + j);
    }
  }
}

/// Subtracts multiples of the first of `rows` rows from the others, within one block of columns,
/// and leaves the multipliers in `column`.
template <class T>
void eliminate(T* block, int64_t stride, int64_t rows, int64_t column) {
  T scale = 1 / block[column];
  if (std::abs(block[column]) < std::numeric_limits<T>::min()) {
    if (block[column] == 0) return;
    for (int64_t r = 1; r < rows; ++r) block[r * stride + column] /= block[column];
    scale = 1;
  }
  // Backwards, since the vector that holds the column overwrites it.
  for (int64_t j = kBlock<T> - kLanes<T>; j + kLanes<T> > column; j -= kLanes<T>) {
    const Vector<T> offsets = hn::Iota(kTag<T>, static_cast<T>(j - column));
    const auto is_after = offsets > splat(T{}), is_column = offsets == splat(T{});
    const Vector<T> pivot_row = load(block + j);
    for (T* row = block + stride; row < block + rows * stride; row += stride) {
      const Vector<T> multiplier = splat(row[column] * scale), old = load(row + j);
      store(hn::IfThenElse(is_after, hn::NegMulAdd(multiplier, pivot_row, old),
                           hn::IfThenElse(is_column, multiplier, old)),
            row + j);
    }
  }
}

/// Crout's order: a block of columns is brought up to date and factorised, and then its rows.
template <class T>
void lu(const T* a, T* factors, int64_t* pivots, int64_t m, int64_t n) {
  Scratch scratch;
  const int64_t stride = padded_stride<T>(n), height = round_up(m, kTileRows);
  T* work = scratch.take<T>(height * stride);
  for (int64_t i = 0; i < height; ++i) pad_row(a + i * n, i < m ? n : 0, work + i * stride, stride);
  const Stepped<T> done{work, stride, 1};

  for (int64_t first = 0; first < std::min(m, n); first += kBlock<T>) {
    const int64_t next = first + kBlock<T>, end = std::min({next, m, n});
    for (int64_t i = first; i < m && first > 0; i += kTileRows) {
      advance<T>({done.from(i, 0), std::min(kTileRows, m - i), first, stride}, work + first,
                 work + i * stride + first, kBlock<T>);
    }
    for (int64_t c = first; c < end; ++c) {
      int64_t best = c;
      T largest = std::abs(done(c, c));
      for (int64_t i = c + 1; i < m; ++i) {
        if (std::abs(done(i, c)) > largest) largest = std::abs(done(best = i, c));
      }
      pivots[c] = best;
      for (int64_t j = 0; j < n; j += kLanes<T>) {
        const Vector<T> displaced = load(work + c * stride + j);
        store(load(work + best * stride + j), work + c * stride + j);
        store(displaced, work + best * stride + j);
      }
      eliminate(work + c * stride + first, stride, m - c, c - first);
    }
    for (int64_t i = first; i < end; i += kTileRows) {
      advance<T>({done.from(i, 0), std::min(kTileRows, end - i), i, stride, true}, work + next,
                 work + i * stride + next, n - next);
    }
  }
  for (int64_t i = 0; i < m; ++i) copy_row(work + i * stride, n, factors + i * n);
}

}  // namespace

template <class T>
constexpr MatrixKernels<T> kMatrixKernels{cholesky<T>, substitute<T>, lu<T>};

}  // namespace tenfold::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenfold::host {

template <class T>
const MatrixKernels<T>& matrix_kernels() {
  return TENFOLD_BEST_BUILD(kMatrixKernels<T>);
}
template const MatrixKernels<float>& matrix_kernels();
template const MatrixKernels<double>& matrix_kernels();

}  // namespace tenfold::host
#endif

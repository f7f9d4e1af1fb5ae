// Cholesky, LU and the solves that use them. Real matrices that fit in the cache go to our own
// kernels, and the others to LAPACK, which has threads.
#include "host/solvers.h"

#include <numeric>

#include "host/matrices.h"
#include "host/simd/matrix_kernels.h"

namespace tenfold::host {
namespace {

// The largest sides for our kernels. A triangle is halved sooner, since products then do its work.
constexpr int64_t kLargestFactorisation = 1024;
constexpr int64_t kLargestTriangle = 512;

/// Calls `visit` with n as a constant, if a matrix that small is best done in unrolled scalars.
template <class T, class Visit>
bool visit_tiny(int64_t n, const Visit& visit) {
  if constexpr (kIsReal<T>) {
    switch (n) {
      case 2: return visit(std::integral_constant<int, 2>()), true;
      case 3: return visit(std::integral_constant<int, 3>()), true;
      case 4: return visit(std::integral_constant<int, 4>()), true;
      case 5: return visit(std::integral_constant<int, 5>()), true;
      default: break;
    }
  }
  return false;
}

template <int N, class T>
void tiny_lu(const T* a, T* factors, int64_t* pivots) {
  for (int i = 0; i < N * N; ++i) factors[i] = a[i];
#pragma GCC unroll 8
  for (int c = 0; c < N; ++c) {
    int best = c;
    T largest = std::abs(factors[c * N + c]);
    for (int i = c + 1; i < N; ++i) {
      const T size = std::abs(factors[i * N + c]);
      best += (i - best) * (size > largest);
      largest = std::max(largest, size);
    }
    pivots[c] = best;
    for (int j = 0; j < N; ++j) std::swap(factors[c * N + j], factors[best * N + j]);
    for (int i = c + 1; i < N && largest != 0; ++i) {
      const T multiplier = factors[i * N + c] /= factors[c * N + c];
      for (int j = c + 1; j < N; ++j) factors[i * N + j] -= multiplier * factors[c * N + j];
    }
  }
}

/// Applies the inverse of `L U`, or of its transpose, to one column.
template <int N, class T>
inline void tiny_divide(const T* factors, bool transposed, T (&x)[N]) {
  const auto at = [&](int i, int j) {
    return transposed ? factors[j * N + i] : factors[i * N + j];
  };
#pragma GCC unroll 8
  for (int i = 0; i < N; ++i) {
    for (int k = 0; k < i; ++k) x[i] -= at(i, k) * x[k];
    if (transposed) x[i] /= at(i, i);
  }
#pragma GCC unroll 8
  for (int i = N - 1; i >= 0; --i) {
    for (int k = i + 1; k < N; ++k) x[i] -= at(i, k) * x[k];
    if (!transposed) x[i] /= at(i, i);
  }
}

template <class T>
bool cholesky(const T* a, T* factor, int64_t n) {
  if constexpr (kIsReal<T>) {
    if (n <= kLargestFactorisation) return matrix_kernels<T>().cholesky(a, factor, n);
  }
  for (int64_t row = 0; row < n; ++row) {
    std::copy_n(a + row * n, row + 1, factor + row * n);
    std::fill_n(factor + row * n + row + 1, n - row - 1, T{});
  }
  int info = 0;
  blas<"potrf", T>('U', blas_int(n), factor, blas_int(n), &info);
  // OpenBLAS takes a NaN for positive. Any NaN reaches the last element.
  return info == 0 && !std::isnan(std::real(factor[n * n - 1]));
}

/// With a lower triangle, b may be known to hold only zeros above its diagonal number `highest`.
template <class T>
void substitute(const Triangle<T>& a, const T* b, T* x, int64_t columns,
                int64_t highest = INT32_MAX) {
  if constexpr (kIsReal<T>) {
    if (a.n <= kLargestTriangle || columns == 1) {
      return matrix_kernels<T>().substitute(a, b, x, columns);
    }
  }
  if (b != x) std::copy_n(b, a.n * columns, x);
  const bool transposed = a.elements.column_step != 1;
  const int n = blas_int(a.n), width = blas_int(columns);
  if constexpr (kIsReal<T>) {
    // Halves, which leaves most of the work to a product.
    const int first = a.lower ? 0 : n / 2, second = n / 2 - first;
    const int solved = a.lower ? n / 2 : n - n / 2;
    const auto solve_part = [&](int start, int side) {
      substitute<T>({a.elements.from(start, start), side, a.lower, a.unit_diagonal},
                    x + start * columns, x + start * columns, columns, highest + start);
    };
    solve_part(first, solved);
    blas<"gemm", T>('N', transposed ? 'T' : 'N', blas_int(std::min(columns, highest + solved)),
                    n - solved, solved, T{-1}, x + first * columns, width,
                    &a.elements(second, first),
                    blas_int(std::max(a.elements.row_step, a.elements.column_step)), T{1},
                    x + second * columns, width);
    return solve_part(second, n - solved);
  }
  const char triangle = a.lower != transposed ? 'U' : 'L', diagonal = a.unit_diagonal ? 'U' : 'N';
  if (columns == 1) {
    blas<"trsv", T>(triangle, transposed ? 'N' : 'T', diagonal, n, a.elements.data, n, x, 1);
  } else {
    blas<"trsm", T>('R', triangle, transposed ? 'T' : 'N', diagonal, width, n, T{1},
                    a.elements.data, n, x, width);
  }
}

template <class T>
bool has_zero_on_diagonal(const T* a, int64_t n) {
  for (int64_t k = 0; k < n; ++k) {
    if (a[k * n + k] == T{}) return true;
  }
  return false;
}

void swap_rows(const int64_t* pivots, int64_t count, int64_t* permutation, int64_t rows) {
  std::iota(permutation, permutation + rows, 0);
  for (int64_t i = 0; i < count; ++i) {
    if (pivots[i] < 0 || pivots[i] >= rows) {
      fail(ErrorKind::Index, "pivot {} is out of range for {} rows", pivots[i], rows);
    }
    std::swap(permutation[i], permutation[pivots[i]]);
  }
}

template <class T>
void lu(const T* a, T* factors, int64_t* pivots, int64_t m, int64_t n) {
  const auto in_scalars = [&](auto side) { tiny_lu<side>(a, factors, pivots); };
  if (m * n == 0 || (m == n && visit_tiny<T>(n, in_scalars))) return;
  if constexpr (kIsReal<T>) {
    if (std::max(m, n) <= kLargestFactorisation) {
      return matrix_kernels<T>().lu(a, factors, pivots, m, n);
    }
  }
  Scratch scratch;
  T* by_columns = scratch.take<T>(m * n);
  int* from_one = scratch.take<int>(std::min(m, n));
  copy_transposed(a, m, n, by_columns);
  int info = 0;
  blas<"getrf", T>(blas_int(m), blas_int(n), by_columns, blas_int(m), from_one, &info);
  copy_transposed(by_columns, n, m, factors);
  for (int64_t i = 0; i < std::min(m, n); ++i) pivots[i] = from_one[i] - 1;
}

/// A square matrix, as `a[permutation] = L U`.
template <class T>
struct Factorised {
  /// Applies the inverse of `L U`, or of its transpose.
  void divide(const T* b, T* x, int64_t columns, bool transposed) const {
    const auto elements = Stepped<T>::of(factors, n, transposed);
    substitute<T>({elements, n, true, !transposed}, b, x, columns);
    substitute<T>({elements, n, false, transposed}, x, x, columns);
  }

  void solve(const T* b, T* x, int64_t columns, bool transposed) const {
    if (has_zero_on_diagonal(factors, n)) return void(std::fill_n(x, n * columns, T(NAN)));
    const auto in_scalars = [&](auto side) {
      for (int64_t j = 0; j < columns; ++j) {
        T column[side()];
        for (int i = 0; i < side; ++i)
          column[i] = b[(transposed ? i : permutation[i]) * columns + j];
        tiny_divide(factors, transposed, column);
        for (int i = 0; i < side; ++i)
          x[(transposed ? permutation[i] : i) * columns + j] = column[i];
      }
    };
    if (columns <= 8 && visit_tiny<T>(n, in_scalars)) return;
    Scratch scratch;
    T* permuted = scratch.take<T>(n * columns);
    if (transposed) divide(b, permuted, columns, true);
    for (int64_t i = 0; i < n; ++i) {
      const int64_t here = i * columns, there = permutation[i] * columns;
      const T* source = transposed ? permuted + here : b + there;
      T* target = transposed ? x + there : permuted + here;
      if (columns == 1) {
        *target = *source;
      } else {
        std::copy_n(source, columns, target);
      }
    }
    if (!transposed) divide(permuted, x, columns, false);
  }

  /// Permutes last, so that the first solve meets the zeros of the identity in a triangle.
  void invert(T* inverse) const {
    if (has_zero_on_diagonal(factors, n)) return void(std::fill_n(inverse, n * n, T(NAN)));
    const auto in_scalars = [&](auto side) {
      for (int j = 0; j < side; ++j) {
        T column[side()];
        for (int i = 0; i < side; ++i) column[i] = i == j;
        tiny_divide(factors, false, column);
        for (int i = 0; i < side; ++i) inverse[i * side + permutation[j]] = column[i];
      }
    };
    if (visit_tiny<T>(n, in_scalars)) return;
    Scratch scratch;
    std::fill_n(inverse, n * n, T{});
    for (int64_t i = 0; i < n; ++i) inverse[i * n + i] = T{1};
    const auto elements = Stepped<T>::of(factors, n, false);
    substitute<T>({elements, n, true, true}, inverse, inverse, n, 0);
    substitute<T>({elements, n, false, false}, inverse, inverse, n);
    T* unpermuted = scratch.take<T>(n);
    for (T* row = inverse; row < inverse + n * n; row += n) {
      std::copy_n(row, n, unpermuted);
      for (int64_t j = 0; j < n; ++j) row[permutation[j]] = unpermuted[j];
    }
  }

  const T* factors;
  const int64_t* permutation;
  int64_t n;
};

/// Matrix i of the last two inputs.
template <class T>
Factorised<T> factorised(Inputs inputs, int64_t i) {
  const int64_t n = inputs.back().shape.back();
  return {static_cast<const T*>(inputs[inputs.size() - 2].data) + i * n * n,
          static_cast<const int64_t*>(inputs.back().data) + i * n, n};
}

}  // namespace

template <class T>
void solve_square(const T* a, T* b, int64_t n) {
  Scratch scratch;
  T* factors = scratch.take<T>(n * n);
  auto* pivots = scratch.take<int64_t>(2 * n);
  lu(a, factors, pivots, n, n);
  swap_rows(pivots, n, pivots + n, n);
  Factorised<T>{factors, pivots + n, n}.solve(b, b, n, false);
}

#define TENFOLD_INSTANTIATE(T) template void solve_square(const T*, T*, int64_t);
TENFOLD_BLAS_TYPES(TENFOLD_INSTANTIATE)
#undef TENFOLD_INSTANTIATE

RoutinePointer cholesky_routine() {
  return make_matrix_routine("cholesky", [](const auto& a, Inputs, ir::Results& results) {
    const auto factor = a.allocate_alike(results, 0);
    for (int64_t i = 0; i < a.count && a.rows > 0; ++i) {
      if (!cholesky(a[i], factor[i], a.rows)) factor.set_nan(i);
    }
  });
}

RoutinePointer solve_triangular_routine(bool lower, bool unit_diagonal, bool a_transposed) {
  return make_matrix_routine(
      text("solve_triangular {:d} {:d} {:d}", lower, unit_diagonal, a_transposed),
      [=]<class T>(const Matrices<T>& a, Inputs inputs, ir::Results& results) {
        const Matrices<T> b(inputs[1]), x = b.allocate_alike(results, 0);
        for (int64_t i = 0; i < x.count && x.area() > 0; ++i) {
          if (!unit_diagonal && has_zero_on_diagonal(a[i], a.rows)) {
            x.set_nan(i);
            continue;
          }
          const auto elements = Stepped<T>::of(a[i], a.rows, a_transposed);
          substitute<T>({elements, a.rows, lower, unit_diagonal}, b[i], x[i], b.columns);
        }
      });
}

RoutinePointer lu_routine() {
  return make_matrix_routine("lu", [](const auto& a, Inputs, ir::Results& results) {
    const auto factors = a.allocate_alike(results, 0);
    const auto pivots = a.template allocate<int64_t>(results, 1, {std::min(a.rows, a.columns)});
    const auto permutation = a.template allocate<int64_t>(results, 2, {a.rows});
    for (int64_t i = 0; i < a.count; ++i) {
      lu(a[i], factors[i], pivots[i], a.rows, a.columns);
      swap_rows(pivots[i], pivots.rows, permutation[i], a.rows);
    }
  });
}

RoutinePointer permutation_routine() {
  return make_routine("pivots_to_permutation", [](Inputs inputs, ir::Results& results) {
    const Matrices<int64_t> pivots(inputs[0], 1);
    const auto permutation = pivots.allocate(results, 0, {pivots.rows});
    for (int64_t i = 0; i < pivots.count; ++i) {
      swap_rows(pivots[i], pivots.rows, permutation[i], pivots.rows);
    }
  });
}

RoutinePointer solve_routine(bool transposed) {
  return make_matrix_routine(text("solve {:d}", transposed),
                             [=]<class T>(const Matrices<T>&, Inputs inputs, ir::Results& results) {
                               const Matrices<T> b(inputs[inputs.size() - 3]),
                                   x = b.allocate_alike(results, 0);
                               for (int64_t i = 0; i < x.count && x.area() > 0; ++i) {
                                 factorised<T>(inputs, i).solve(b[i], x[i], b.columns, transposed);
                               }
                             });
}

RoutinePointer inverse_routine() {
  return make_matrix_routine(
      "inverse", []<class T>(const Matrices<T>& a, Inputs inputs, ir::Results& results) {
        const Matrices<T> inverse = a.allocate_alike(results, 0);
        for (int64_t i = 0; i < a.count && a.rows > 0; ++i) {
          factorised<T>(inputs, i).invert(inverse[i]);
        }
      });
}

}  // namespace tenfold::host

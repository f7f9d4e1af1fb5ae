// Tridiagonal systems. LAPACK factorises. The solves are here, since it would need the right-hand
// sides transposed, and could then not work on several at once.
#include "host/matrices.h"

namespace tenfold::host {
namespace {

/// In LAPACK's form: row i swaps with the next unless its pivot, counted from 1, is its own.
template <class T>
struct Bands {
  const T* multipliers;
  const T* diagonal;
  const T* first;
  const T* second;
  const int32_t* pivots;
  int64_t n;
};

/// `Width` is a constant for a single right-hand side.
template <class T, class Width>
void divide_by_lower(const Bands<T>& a, bool transposed, T* x, Width width) {
  for (int64_t step = 0; step + 1 < a.n; ++step) {
    const int64_t i = transposed ? a.n - 2 - step : step;
    T *row = x + i * width, *next = row + width;
    const bool swaps = a.pivots[i] != i + 1;
    const T multiplier = a.multipliers[i];
    if (swaps && !transposed) std::swap_ranges(row, next, next);
    T* target = transposed ? row : next;
    const T* source = transposed ? next : row;
    for (int64_t j = 0; j < width; ++j) target[j] -= multiplier * source[j];
    if (swaps && transposed) std::swap_ranges(row, next, next);
  }
}

template <class T, class Width>
void divide_by_upper(const Bands<T>& a, bool transposed, T* x, Width width) {
  const int64_t back = transposed ? -int64_t{width} : int64_t{width};
  for (int64_t step = 0; step < a.n; ++step) {
    const int64_t i = transposed ? step : a.n - 1 - step;
    T* row = x + i * width;
    const T diagonal = a.diagonal[i];
    const T first = step > 0 ? a.first[transposed ? i - 1 : i] : T{};
    const T second = step > 1 ? a.second[transposed ? i - 2 : i] : T{};
    for (int64_t j = 0; j < width; ++j) {
      T rest = row[j];
      if (step > 1) rest -= second * row[j + 2 * back];
      if (step > 0) rest -= first * row[j + back];
      row[j] = rest / diagonal;
    }
  }
}

template <class T, class Width>
void divide(const Bands<T>& a, bool transposed, T* x, Width width) {
  if (transposed) {
    divide_by_upper(a, true, x, width);
    divide_by_lower(a, true, x, width);
  } else {
    divide_by_lower(a, false, x, width);
    divide_by_upper(a, false, x, width);
  }
}

}  // namespace

RoutinePointer tridiagonal_lu_routine() {
  return make_routine("tridiagonal_lu", [](Inputs inputs, ir::Results& results) {
    visit_blas_type(inputs[0].dtype, [&]<class T>(T) {
      const auto copy = [&](size_t k) {
        const Matrices<T> band(inputs[k], 1), result = band.allocate(results, k, {band.rows});
        inputs[k].copy_to(result.data);
        return result;
      };
      const Matrices<T> below = copy(0), diagonal = copy(1), first = copy(2);
      const int n = blas_int(diagonal.rows);
      const Matrices<T> second = diagonal.allocate(results, 3, {std::max(n - 2, 0)});
      const auto pivots = diagonal.template allocate<int32_t>(results, 4, {n});
      for (int64_t i = 0; i < diagonal.count; ++i) {
        int info = 0;
        blas<"gttrf", T>(n, below[i], diagonal[i], first[i], second[i], pivots[i], &info);
      }
    });
  });
}

RoutinePointer tridiagonal_solve_routine(bool transposed) {
  return make_matrix_routine(
      text("tridiagonal_solve {:d}", transposed),
      [=]<class T>(const Matrices<T>& b, Inputs inputs, ir::Results& results) {
        const Matrices<T> x = b.allocate_alike(results, 0);
        inputs[0].copy_to(x.data);
        for (int64_t i = 0; i < b.count; ++i) {
          const auto band = [&](size_t k) { return Matrices<T>(inputs[k], 1)[i]; };
          const Bands<T> a{band(1), band(2), band(3), band(4), Matrices<int32_t>(inputs[5], 1)[i],
                           b.rows};
          if (b.columns == 1) {
            divide(a, transposed, x[i], std::integral_constant<int64_t, 1>());
          } else {
            divide(a, transposed, x[i], b.columns);
          }
        }
      });
}

}  // namespace tenfold::host

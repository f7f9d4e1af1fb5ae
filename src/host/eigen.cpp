// Eigenvalues and eigenvectors. A matrix that is not finite gives NaN, and never reaches LAPACK,
// which may not return from one.
#include "host/matrices.h"
#include "host/simd/reflections.h"

namespace tenfold::host {
namespace {

/// Copies the lower triangle of `a` to one triangle of a column-major matrix, and zeros the other.
template <class T>
void copy_hermitian(const T* a, int64_t n, bool to_upper, T* columns) {
  std::fill_n(columns, n * n, T{});
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j <= i; ++j) {
      T element = a[i * n + j];
      if constexpr (!kIsReal<T>) element = to_upper ? std::conj(element) : element;
      columns[to_upper ? i * n + j : j * n + i] = element;
    }
  }
}

/// The steps that `syevr` or `syevd` takes on a real matrix, with our own reflections at the end.
/// The size of their workspace decides how they round, and so the signs. False if it leaves the
/// matrix to them.
template <class T>
bool eigh_in_steps(const T* a, int n, ir::EighMethod method, const Workspace<T>& work, T* values,
                   T* vectors) {
  if (n < 2 || n > kLongestReflector) return false;
  Scratch scratch;
  T *columns = scratch.take<T>(n * n), *found = scratch.take<T>(n * n);
  copy_hermitian(a, n, method.from_upper, columns);
  if (!needs_no_scaling(columns, n * n)) return false;
  T *diagonal = scratch.take<T>(3 * n), *beside = diagonal + n, *scales = beside + n;
  const int integer_count = 10 * n + 3;
  int *integers = scratch.take<int>(integer_count), *support = scratch.take<int>(2 * n);
  int info = 0, found_count = 0;
  blas<"sytrd", T>(method.from_upper ? 'U' : 'L', n, columns, n, method.robust ? diagonal : values,
                   beside, scales, work.data, work.size - (method.robust ? 5 : 2) * n, &info);
  if (method.robust) {
    blas<"stemr", T>('V', 'A', n, diagonal, beside, T{}, T{}, 0, 0, &found_count, values, found, n,
                     n, support, 1, work.data, work.size, integers, integer_count, &info);
  } else {
    blas<"stedc", T>('I', n, values, beside, found, n, work.data, work.size, integers,
                     integer_count, &info);
  }
  if (info != 0) return false;
  copy_transposed(found, n, n, vectors);
  if (method.from_upper) {
    // Read backwards, these reflections have the form of the others.
    reflect<T>({{columns + n * n - 2, -1, -n}, {scales + n - 2, -1, 0}, n - 1, n - 1},
               vectors + (n - 2) * n, -n, n);
  } else {
    reflect<T>({{columns + 1, 1, n}, {scales, 1, 0}, n - 1, n - 1}, vectors + n, n, n);
  }
  return true;
}

template <class T>
void eigh(const Matrices<T>& a, bool with_vectors, ir::EighMethod method, ir::Results& results) {
  using Real = RealOf<T>;
  const int n = blas_int(a.rows);
  const auto values = a.template allocate<Real>(results, 0, {n});
  const Matrices<T> vectors = with_vectors ? a.allocate_alike(results, 1) : a;
  if (n == 0 || a.count == 0) return;

  Scratch scratch;
  T* columns = scratch.take<T>(a.area());
  T* found = method.robust ? scratch.take<T>(a.area()) : columns;
  const int integer_count = blas_int(10 * a.rows + 3);
  const int real_count =
      kIsReal<T> ? 0 : blas_int(24 * a.rows + (with_vectors && !method.robust ? 2 * a.area() : 0));
  int* integers = scratch.take<int>(integer_count);
  int* support = scratch.take<int>(2 * a.rows);
  Real* reals = scratch.take<Real>(real_count);
  const char job = with_vectors ? 'V' : 'N', triangle = method.from_upper ? 'U' : 'L';
  int info = 0, found_count = 0;
  int64_t i = 0;
  const auto run_with = [&](auto... workspaces) {
    if (method.robust) {
      blas<"syevr", "heevr", T>(job, 'A', triangle, n, columns, n, Real{}, Real{}, 0, 0, Real{},
                                &found_count, values[i], found, n, support, workspaces..., &info);
    } else {
      blas<"syevd", "heevd", T>(job, triangle, n, columns, n, values[i], workspaces..., &info);
    }
  };
  const auto run = [&](T* work, int size) {
    if constexpr (kIsReal<T>) {
      run_with(work, size, integers, integer_count);
    } else {
      run_with(work, size, reals, real_count, integers, integer_count);
    }
  };
  const Workspace<T> work(scratch, run);
  for (; i < a.count; ++i) {
    if constexpr (kIsReal<T>) {
      if (with_vectors && eigh_in_steps(a[i], n, method, work, values[i], vectors[i])) continue;
    }
    copy_hermitian(a[i], n, method.from_upper, columns);
    info = !all_finite(columns, a.area());
    if (info == 0) run(work.data, work.size);
    if (info != 0) {
      values.set_nan(i);
      if (with_vectors) vectors.set_nan(i);
    } else if (with_vectors) {
      copy_transposed(found, n, n, vectors[i]);
    }
  }
}

/// For a real matrix, LAPACK gives a conjugate pair of vectors as its real and imaginary parts.
template <class T>
void unpack_pairs(const T* columns, const T* imaginary_parts, int64_t n, ComplexOf<T>* vectors) {
  for (int64_t j = 0; j < n; ++j) {
    const bool is_pair = imaginary_parts[j] != 0;
    for (int64_t i = 0; i < n; ++i) {
      vectors[i * n + j] = {columns[j * n + i], is_pair ? columns[(j + 1) * n + i] : 0};
      if (is_pair) vectors[i * n + j + 1] = std::conj(vectors[i * n + j]);
    }
    j += is_pair;
  }
}

template <class T>
void eig(const Matrices<T>& a, bool with_vectors, ir::Results& results) {
  const int n = blas_int(a.rows);
  const auto values = a.template allocate<ComplexOf<T>>(results, 0, {n});
  const auto vectors =
      with_vectors ? a.template allocate<ComplexOf<T>>(results, 1, {n, n}) : values;
  if (n == 0 || a.count == 0) return;

  Scratch scratch;
  T* columns = scratch.take<T>(a.area());
  T* found = scratch.take<T>(with_vectors ? a.area() : 0);
  auto* reals = scratch.take<RealOf<T>>(2 * a.rows);
  const char job = with_vectors ? 'V' : 'N';
  int info = 0;
  int64_t i = 0;
  const auto run = [&](T* work, int size) {
    if constexpr (kIsReal<T>) {
      blas<"geev", T>('N', job, n, columns, n, reals, reals + n, found, 1, found, n, work, size,
                      &info);
    } else {
      blas<"geev", T>('N', job, n, columns, n, values[i], found, 1, found, n, work, size, reals,
                      &info);
    }
  };
  const Workspace<T> work(scratch, run);
  for (; i < a.count; ++i) {
    copy_transposed(a[i], n, n, columns);
    info = !all_finite(columns, a.area());
    if (info == 0) run(work.data, work.size);
    if (info != 0) {
      values.set_nan(i);
      vectors.set_nan(i);
    } else if constexpr (kIsReal<T>) {
      for (int j = 0; j < n; ++j) values[i][j] = {reals[j], reals[n + j]};
      if (with_vectors) unpack_pairs(found, reals + n, n, vectors[i]);
    } else if (with_vectors) {
      copy_transposed(found, n, n, vectors[i]);
    }
  }
}

}  // namespace

RoutinePointer eigh_routine(bool with_vectors, ir::EighMethod method) {
  return make_matrix_routine(
      text("eigh {:d} {:d} {:d}", with_vectors, method.robust, method.from_upper),
      [=](const auto& a, Inputs, ir::Results& results) { eigh(a, with_vectors, method, results); });
}

RoutinePointer eig_routine(bool with_vectors) {
  return make_matrix_routine(
      text("eig {:d}", with_vectors),
      [=](const auto& a, Inputs, ir::Results& results) { eig(a, with_vectors, results); });
}

}  // namespace tenfold::host

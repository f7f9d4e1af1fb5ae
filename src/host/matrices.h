// What the routines of linear algebra share: stacks of matrices, and their passage to LAPACK.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <initializer_list>
#include <limits>

#include "host/blas.h"
#include "host/routines.h"
#include "host/scratch.h"

namespace tenfold::host {

template <class T>
using RealOf = decltype(std::abs(T{}));
template <class T>
using ComplexOf = std::complex<RealOf<T>>;
template <class T>
constexpr bool kIsReal = std::is_same_v<T, RealOf<T>>;

/// Allocates a result whose shape is `batch`, then `core`.
void* allocate_stack(ir::Results& results, size_t position, DType dtype,
                     std::span<const int64_t> batch, std::initializer_list<int64_t> core);

/// A dense stack of row-major matrices. BLAS, being column-major, sees each one transposed.
template <class T>
struct Matrices {
  /// With a core rank of 1, a stack of vectors, each of which is a column.
  explicit Matrices(const ArrayView& view, size_t core_rank = 2)
      : data(static_cast<T*>(view.data)),
        rows(view.shape[view.shape.size() - core_rank]),
        columns(core_rank == 2 ? view.shape.back() : 1),
        batch(view.shape.first(view.shape.size() - core_rank)) {
    for (const int64_t extent : batch) count *= extent;
  }

  /// A result with the same batch, and a core of rank 1 or 2.
  template <class U = T>
  Matrices<U> allocate(ir::Results& results, size_t position,
                       std::initializer_list<int64_t> core) const {
    Matrices<U> stack({allocate_stack(results, position, dtype_of<U>(), batch, core),
                       dtype_of<U>(),
                       {core.begin(), core.size()}},
                      core.size());
    stack.batch = batch;
    stack.count = count;
    return stack;
  }
  Matrices allocate_alike(ir::Results& results, size_t position) const {
    return allocate(results, position, {rows, columns});
  }

  int64_t area() const { return rows * columns; }
  T* operator[](int64_t i) const { return data + i * area(); }
  void set_nan(int64_t i) const { std::fill_n((*this)[i], area(), T(NAN)); }
  void set_identity(int64_t i) const {
    std::fill_n((*this)[i], area(), T{});
    for (int64_t k = 0; k < std::min(rows, columns); ++k) (*this)[i][k * columns + k] = T{1};
  }

  T* data;
  int64_t rows;
  int64_t columns;
  std::span<const int64_t> batch;
  int64_t count = 1;
};

/// A routine for the types that BLAS takes. `run` also gets its first input as `Matrices`.
template <class Run>
RoutinePointer make_matrix_routine(std::string name, Run run) {
  return make_routine(std::move(name), [run](Inputs inputs, ir::Results& results) {
    visit_blas_type(inputs[0].dtype,
                    [&]<class T>(T) { run(Matrices<T>(inputs[0]), inputs, results); });
  });
}

/// As `visit_blas_type`, and for int64 too. That goes as unsigned: the same bits, and it may wrap.
template <class Visit>
void visit_summed_type(DType dtype, const Visit& visit) {
  if (dtype == DType::Int64) return visit(uint64_t{});
  visit_blas_type(dtype, visit);
}

/// Between dense row-major and column-major order. `rows` and `columns` are those of the source.
template <class T>
void copy_transposed(const T* source, int64_t rows, int64_t columns, T* target) {
  constexpr int64_t kBand = 8;
  for (int64_t first = 0; first < rows; first += kBand) {
    const int64_t end = std::min(first + kBand, rows);
    for (int64_t j = 0; j < columns; ++j) {
      for (int64_t i = first; i < end; ++i) target[j * rows + i] = source[i * columns + j];
    }
  }
}

template <class T>
bool all_finite(const T* elements, int64_t count) {
  const auto* parts = reinterpret_cast<const RealOf<T>*>(elements);
  int finite = 1;
  for (int64_t i = 0; i < count * (kIsReal<T> ? 1 : 2); ++i)
    finite &= std::abs(parts[i]) < INFINITY;
  return finite != 0;
}

/// Whether the largest element is so far from both ends of the range that no driver of LAPACK would
/// scale the matrix first. False for one that is not finite.
template <class T>
bool needs_no_scaling(const T* elements, int64_t count) {
  const T most = std::ldexp(T{1}, std::numeric_limits<T>::max_exponent / 5), least = 1 / most;
  int too_large = 0, large_enough = 0;
  for (int64_t i = 0; i < count; ++i) {
    too_large |= !(std::abs(elements[i]) < most);
    large_enough |= std::abs(elements[i]) > least;
  }
  return !too_large && large_enough;
}

/// LAPACK's `work` and `lwork`. `call` runs a routine on these, and here is asked for their size.
template <class T>
struct Workspace {
  template <class Call>
  Workspace(Scratch& scratch, const Call& call) {
    T wanted{};
    call(&wanted, -1);
    // A float may round the size down.
    size = blas_int(static_cast<int64_t>(std::real(wanted) * 1.000001) + 1);
    data = scratch.take<T>(size);
  }

  T* data;
  int size;
};

}  // namespace tenfold::host

// Matrix products, Cholesky and triangular solves.
#include <algorithm>
#include <array>
#include <cmath>

#include "graph/scalar.h"
#include "host/blas.h"
#include "host/matrices.h"
#include "host/routines.h"

namespace tenfold::host {
namespace {

using Inputs = std::span<const ArrayView>;

/// NumPy's limit. It keeps a shape on the stack.
constexpr size_t kMaxRank = 64;

template <class T>
void multiply(const Matrices<T>& a, bool a_transposed, const Matrices<T>& b, bool b_transposed,
              const Matrices<T>& c) {
  const int depth = blas_int(a_transposed ? a.rows : a.columns);
  for (int64_t i = 0; i < c.count && c.area() > 0; ++i) {
    if (depth == 0) {
      std::fill_n(c[i], c.area(), T{});
      continue;
    }
    blas<"gemm", T>(b_transposed ? 'T' : 'N', a_transposed ? 'T' : 'N', blas_int(c.columns),
                    blas_int(c.rows), depth, T{1}, b[i], blas_int(b.columns), a[i],
                    blas_int(a.columns), T{0}, c[i], blas_int(c.columns));
  }
}

/// For the types that BLAS lacks. Compiled code makes loops of these, so only the evaluator calls.
void multiply_by_rows(const ArrayView& a, const ArrayView& b, void* product) {
  const Matrices<char> left(a), right(b);
  const DType dtype = a.dtype;
  const auto size = static_cast<int64_t>(size_of(dtype));
  const Array terms(dtype, {right.columns});
  for (int64_t row = 0; row < left.count * left.rows; ++row) {
    char* total = static_cast<char*>(product) + row * right.columns * size;
    std::fill_n(total, right.columns * size, 0);
    for (int64_t k = 0; k < left.columns; ++k) {
      const std::array<ir::Column, 2> factors{
          {{left.data + (row * left.columns + k) * size, dtype, true},
           {right.data + (row / left.rows * right.rows + k) * right.columns * size, dtype}}};
      ir::apply_each(ir::Op::Mul, dtype, factors, terms.raw(), right.columns);
      const std::array<ir::Column, 2> addends{{{total, dtype}, {terms.raw(), dtype}}};
      ir::apply_each(ir::Op::Add, dtype, addends, total, right.columns);
    }
  }
}

template <class T>
void factorise(const Matrices<T>& a, const Matrices<T>& factor) {
  const int n = blas_int(a.rows);
  for (int64_t i = 0; i < a.count && n > 0; ++i) {
    for (int64_t row = 0; row < n; ++row) {
      std::copy_n(a[i] + row * n, row + 1, factor[i] + row * n);
      std::fill_n(factor[i] + row * n + row + 1, n - row - 1, T{});
    }
    int info = 0;
    blas<"potrf", T>('U', n, factor[i], n, &info);
    if (info != 0) std::fill_n(factor[i], a.area(), T(NAN));
  }
}

template <class T>
void substitute(const Matrices<T>& a, const Matrices<T>& x, bool lower, bool unit_diagonal) {
  const int n = blas_int(a.rows);
  const char triangle = lower ? 'U' : 'L';
  const char diagonal = unit_diagonal ? 'U' : 'N';
  for (int64_t i = 0; i < x.count && x.area() > 0; ++i) {
    bool singular = false;
    for (int64_t k = 0; k < n && !unit_diagonal; ++k) singular |= a[i][k * n + k] == T{};
    if (singular) {
      std::fill_n(x[i], x.area(), T(NAN));
    } else if (x.columns == 1) {
      blas<"trsv", T>(triangle, 'T', diagonal, n, a[i], n, x[i], 1);
    } else {
      const int columns = blas_int(x.columns);
      blas<"trsm", T>('R', triangle, 'N', diagonal, columns, n, T{1}, a[i], n, x[i], columns);
    }
  }
}

}  // namespace

RoutinePointer matmul_routine(bool a_transposed, bool b_transposed) {
  return make_routine(text("matmul {:d} {:d}", a_transposed, b_transposed),
                      [=](Inputs inputs, ir::Results& results) {
                        const ArrayView &a = inputs[0], &b = inputs[1];
                        const size_t rank = a.shape.size();
                        if (rank > kMaxRank)
                          fail(ErrorKind::Unsupported, "matmul takes up to {} axes", kMaxRank);
                        std::array<int64_t, kMaxRank> extents;
                        std::ranges::copy(a.shape, extents.begin());
                        extents[rank - 2] = a.shape[rank - (a_transposed ? 1 : 2)];
                        extents[rank - 1] = b.shape[rank - (b_transposed ? 2 : 1)];
                        const std::span<const int64_t> shape(extents.data(), rank);
                        void* product = results.allocate(0, a.dtype, shape);
                        if (a.dtype < DType::Float32) return multiply_by_rows(a, b, product);
                        visit_blas_type(a.dtype, [&]<class T>(T) {
                          multiply(Matrices<T>(a), a_transposed, Matrices<T>(b), b_transposed,
                                   {product, shape});
                        });
                      });
}

RoutinePointer cholesky_routine() {
  return make_routine("cholesky", [](Inputs inputs, ir::Results& results) {
    const ArrayView& a = inputs[0];
    void* factor = results.allocate(0, a.dtype, a.shape);
    visit_blas_type(a.dtype, [&]<class T>(T) { factorise(Matrices<T>(a), {factor, a.shape}); });
  });
}

RoutinePointer solve_triangular_routine(bool lower, bool unit_diagonal) {
  return make_routine(text("solve_triangular {:d} {:d}", lower, unit_diagonal),
                      [=](Inputs inputs, ir::Results& results) {
                        const ArrayView &a = inputs[0], &b = inputs[1];
                        void* solution = results.allocate(0, b.dtype, b.shape);
                        b.copy_to(solution);
                        visit_blas_type(a.dtype, [&]<class T>(T) {
                          substitute(Matrices<T>(a), {solution, b.shape}, lower, unit_diagonal);
                        });
                      });
}

}  // namespace tenfold::host

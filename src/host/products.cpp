// Matrix products.
#include <array>

#include "graph/scalar.h"
#include "host/matrices.h"
#include "host/simd/product_kernels.h"
#include "host/solvers.h"

namespace tenfold::host {
namespace {

/// For the types that BLAS lacks. Compiled code makes loops of these, so only the evaluator calls.
void multiply_by_rows(const ArrayView& a, const ArrayView& b, ir::Results& results) {
  const Matrices<char> left(a), right(b);
  const DType dtype = a.dtype;
  void* product = allocate_stack(results, 0, dtype, left.batch, {left.rows, right.columns});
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

/// `y = a x`, or `a^T x`, for a stored with these rows and columns.
template <class T>
void multiply_vector(const T* a, int64_t rows, int64_t columns, bool transposed, const T* x, T* y) {
  blas<"gemv", T>(transposed ? 'N' : 'T', blas_int(columns), blas_int(rows), T{1}, a,
                  blas_int(columns), x, 1, T{0}, y, 1);
}

/// `a a^T` or `a^T a`, of which BLAS computes one triangle.
template <class T>
void multiply_by_own_transpose(const T* a, bool first_transposed, T* product, int n, int k) {
  blas<"syrk", T>('U', first_transposed ? 'N' : 'T', n, k, T{1}, a, first_transposed ? n : k, T{0},
                  product, n);
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = i + 1; j < n; ++j) product[i * n + j] = product[j * n + i];
  }
}

/// OpenBLAS multiplies small matrices without packing them, unless only b is transposed. For large
/// ones its packing no longer shows, and it has threads.
bool tiles_are_faster(int64_t m, int64_t k, int64_t n, bool only_b_transposed) {
  constexpr double kLargestUnpacked = 1e6, kLargestOnOneThread = 1 << 23;
  const double terms = static_cast<double>(m * n) * static_cast<double>(k);
  return terms <= kLargestOnOneThread && m >= 16 &&
         (terms > kLargestUnpacked || (only_b_transposed && k <= 4 * m));
}

}  // namespace

template <class T>
void multiply(const T* a, bool a_transposed, const T* b, bool b_transposed, T* product, int64_t m,
              int64_t k, int64_t n) {
  if (m * n == 0 || k == 0) return void(std::fill_n(product, m * n, T{}));
  const int64_t a_stride = a_transposed ? m : k, b_stride = b_transposed ? k : n;
  if (n == 1) return multiply_vector(a, a_transposed ? k : m, a_stride, a_transposed, b, product);
  if (m == 1) return multiply_vector(b, b_transposed ? n : k, b_stride, !b_transposed, a, product);
  if constexpr (std::is_floating_point_v<T>) {
    if (tiles_are_faster(m, k, n, b_transposed && !a_transposed)) {
      return multiply_in_tiles(Stepped<T>::of(a, a_stride, a_transposed),
                               Stepped<T>::of(b, b_stride, b_transposed), product, m, k, n);
    }
  }
  if (a == b && a_transposed != b_transposed && m == n && std::min(n, k) > 128) {
    return multiply_by_own_transpose(a, a_transposed, product, blas_int(n), blas_int(k));
  }
  blas<"gemm", T>(b_transposed ? 'T' : 'N', a_transposed ? 'T' : 'N', blas_int(n), blas_int(m),
                  blas_int(k), T{1}, b, blas_int(b_stride), a, blas_int(a_stride), T{0}, product,
                  blas_int(n));
}

#define TENFOLD_INSTANTIATE(T) \
  template void multiply(const T*, bool, const T*, bool, T*, int64_t, int64_t, int64_t);
TENFOLD_BLAS_TYPES(TENFOLD_INSTANTIATE)
#undef TENFOLD_INSTANTIATE

RoutinePointer matmul_routine(bool a_transposed, bool b_transposed) {
  const std::string name = text("matmul {:d} {:d}", a_transposed, b_transposed);
  return make_routine(name, [=](Inputs inputs, ir::Results& results) {
    if (inputs[0].dtype < DType::Float32) return multiply_by_rows(inputs[0], inputs[1], results);
    visit_blas_type(inputs[0].dtype, [&]<class T>(T) {
      const Matrices<T> a(inputs[0]), b(inputs[1]);
      const int64_t m = a_transposed ? a.columns : a.rows, k = a_transposed ? a.rows : a.columns;
      const int64_t n = b_transposed ? b.rows : b.columns;
      const Matrices<T> product = a.allocate(results, 0, {m, n});
      for (int64_t i = 0; i < a.count; ++i) {
        multiply(a[i], a_transposed, b[i], b_transposed, product[i], m, k, n);
      }
    });
  });
}

}  // namespace tenfold::host

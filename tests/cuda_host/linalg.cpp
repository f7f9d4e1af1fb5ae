// The routines of cuBLAS and cuSOLVER that the back end calls, straight from their definitions.
#include <cmath>
#include <cstdint>
#include <utility>

#include "stream.h"

namespace {

constexpr int kUpper = 1, kRightSide = 1, kNotSupported = 15;

struct Handle {
  Stream* stream = nullptr;
};

/// Column-major.
template <class T>
struct Matrix {
  T& operator()(int64_t i, int64_t j) const {
    return transposed ? data[j + i * stride] : data[i + j * stride];
  }

  T* data;
  int stride;
  bool transposed = false;
};

template <class T>
int gemm(Handle* handle, int a_transposed, int b_transposed, int m, int n, int k, const T*, T* a,
         int lda, int64_t a_step, T* b, int ldb, int64_t b_step, const T*, T* c, int ldc,
         int64_t c_step, int count) {
  return handle->stream->add([=] {
    for (int64_t item = 0; item < count; ++item) {
      const Matrix<T> left{a + item * a_step, lda, a_transposed != 0};
      const Matrix<T> right{b + item * b_step, ldb, b_transposed != 0};
      for (int64_t at = 0; at < int64_t{m} * n; ++at) {
        double sum = 0;
        for (int p = 0; p < k; ++p) sum += left(at % m, p) * right(p, at / m);
        Matrix<T>{c + item * c_step, ldc}(at % m, at / m) = static_cast<T>(sum);
      }
    }
  });
}

/// Solves x a = b in place.
template <class T>
int trsm(Handle* handle, int side, int fill, int transposed, int unit, int m, int n, const T*,
         T* factor, int lda, T* b, int ldb) {
  if (side != kRightSide) return kNotSupported;
  return handle->stream->add([=] {
    const Matrix<T> a{factor, lda, transposed != 0}, x{b, ldb};
    const bool is_upper = (fill == kUpper) != a.transposed;
    for (int step = 0; step < n; ++step) {
      const int j = is_upper ? step : n - 1 - step;
      for (int i = 0; i < m; ++i) {
        for (int p = is_upper ? 0 : j + 1; p < (is_upper ? j : n); ++p)
          x(i, j) -= x(i, p) * a(p, j);
        if (!unit) x(i, j) /= a(j, j);
      }
    }
  });
}

template <class T>
int potrf(Handle* handle, int fill, int n, T* data, int lda, T*, int, int* status) {
  return handle->stream->add([=] {
    const Matrix<T> a{data, lda, fill == kUpper};
    *status = 0;
    for (int j = 0; j < n && *status == 0; ++j) {
      for (int i = j; i < n; ++i) {
        for (int p = 0; p < j; ++p) a(i, j) -= a(i, p) * a(j, p);
        if (i == j && !(a(j, j) > 0)) *status = j + 1;
        a(i, j) = i == j ? std::sqrt(a(j, j)) : a(i, j) / a(j, j);
      }
    }
  });
}

template <class T>
int getrf(Handle* handle, int m, int n, T* data, int lda, T*, int* pivots, int* status) {
  return handle->stream->add([=] {
    const Matrix<T> a{data, lda};
    *status = 0;
    for (int j = 0; j < std::min(m, n); ++j) {
      int best = j;
      for (int i = j; i < m; ++i) best = std::abs(a(i, j)) > std::abs(a(best, j)) ? i : best;
      pivots[j] = best + 1;
      for (int p = 0; p < n; ++p) std::swap(a(j, p), a(best, p));
      for (int i = j + 1; i < m && a(j, j) != 0; ++i) {
        a(i, j) /= a(j, j);
        for (int p = j + 1; p < n; ++p) a(i, p) -= a(i, j) * a(j, p);
      }
    }
  });
}

}  // namespace

#define DEFINE_HANDLE(create, destroy, set_stream) \
  int create(Handle** handle) {                    \
    *handle = new Handle;                          \
    return 0;                                      \
  }                                                \
  int destroy(Handle* handle) {                    \
    delete handle;                                 \
    return 0;                                      \
  }                                                \
  int set_stream(Handle* handle, Stream* stream) { \
    handle->stream = stream;                       \
    return 0;                                      \
  }

// NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming)
#define DEFINE_ROUTINES(letter, T)                                                               \
  int cublas##letter##gemmStridedBatched(Handle* h, int ta, int tb, int m, int n, int k, T* one, \
                                         T* a, int lda, int64_t sa, T* b, int ldb, int64_t sb,   \
                                         T* zero, T* c, int ldc, int64_t sc, int count) {        \
    return gemm(h, ta, tb, m, n, k, one, a, lda, sa, b, ldb, sb, zero, c, ldc, sc, count);       \
  }                                                                                              \
  int cublas##letter##trsm_v2(Handle* h, int side, int fill, int ta, int unit, int m, int n,     \
                              T* one, T* a, int lda, T* b, int ldb) {                            \
    return trsm(h, side, fill, ta, unit, m, n, one, a, lda, b, ldb);                             \
  }                                                                                              \
  int cusolverDn##letter##potrf(Handle* h, int fill, int n, T* a, int lda, T* work, int size,    \
                                int* status) {                                                   \
    return potrf(h, fill, n, a, lda, work, size, status);                                        \
  }                                                                                              \
  int cusolverDn##letter##getrf(Handle* h, int m, int n, T* a, int lda, T* work, int* pivots,    \
                                int* status) {                                                   \
    return getrf(h, m, n, a, lda, work, pivots, status);                                         \
  }                                                                                              \
  int cusolverDn##letter##potrf_bufferSize(Handle*, int, int, T*, int, int* size) {              \
    return *size = 0;                                                                            \
  }                                                                                              \
  int cusolverDn##letter##getrf_bufferSize(Handle*, int, int, T*, int, int* size) {              \
    return *size = 0;                                                                            \
  }

extern "C" {
DEFINE_HANDLE(cublasCreate_v2, cublasDestroy_v2, cublasSetStream_v2)
DEFINE_HANDLE(cusolverDnCreate, cusolverDnDestroy, cusolverDnSetStream)
DEFINE_ROUTINES(S, float)
DEFINE_ROUTINES(D, double)
int cublasSetWorkspace_v2(Handle*, void*, size_t) { return 0; }
}
// NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming)

// QR and singular value decompositions. They factorise by the calls to LAPACK that NumPy and SciPy
// make, since another way would give some vectors the other sign.
#include "host/matrices.h"
#include "host/simd/reflections.h"

namespace tenfold::host {
namespace {

using ir::Basis;

/// Householder's factorisation of one matrix after another, all of one shape.
template <class T>
class Reflections {
 public:
  /// `basis` is the number of columns of Q to make room for.
  Reflections(Scratch& scratch, const Matrices<T>& a, int64_t basis, bool pivoting)
      : m_(blas_int(a.rows)),
        n_(blas_int(a.columns)),
        basis_(blas_int(basis)),
        columns_(scratch.take<T>(a.rows * std::max(a.columns, basis))),
        scales_(scratch.take<T>(std::min(m_, n_))),
        order_(pivoting ? scratch.take<int>(n_) : nullptr),
        norms_(scratch.take<RealOf<T>>(2 * a.columns)),
        // Enough for blocks of 64 columns. LAPACK takes no more, and adapts to less.
        work_size_(blas_int(66 * (std::max(a.columns, basis) + 1))),
        work_(scratch.take<T>(work_size_)) {}

  void factorise(const T* a) {
    copy_transposed(a, m_, n_, columns_);
    if (!order_) {
      blas<"geqrf", T>(m_, n_, columns_, stride(), scales_, work_, work_size_, &info_);
      return;
    }
    std::fill_n(order_, n_, 0);
    if constexpr (kIsReal<T>) {
      blas<"geqp3", T>(m_, n_, columns_, stride(), order_, scales_, work_, work_size_, &info_);
    } else {
      blas<"geqp3", T>(m_, n_, columns_, stride(), order_, scales_, work_, work_size_, norms_,
                       &info_);
    }
  }

  void write_r(T* r, int64_t rows) const {
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < n_; ++j) r[i * n_ + j] = j < i ? T{} : columns_[j * m_ + i];
    }
  }

  /// This overwrites the factorisation.
  void write_q(T* q) {
    if constexpr (kIsReal<T>) {
      if (m_ <= kLongestReflector) {
        std::fill_n(q, m_ * basis_, T{});
        for (int k = 0; k < basis_; ++k) q[k * basis_ + k] = 1;
        return reflect<T>({{columns_, 1, m_}, {scales_, 1, 0}, m_, std::min(m_, n_)}, q, basis_,
                          basis_);
      }
    }
    blas<"orgqr", "ungqr", T>(m_, basis_, std::min(m_, n_), columns_, stride(), scales_, work_,
                              work_size_, &info_);
    copy_transposed(columns_, basis_, m_, q);
  }

  void write_raw(T* packed, T* scales, int64_t* order) const {
    copy_transposed(columns_, n_, m_, packed);
    std::copy_n(scales_, std::min(m_, n_), scales);
    for (int j = 0; j < n_; ++j) order[j] = order_ ? order_[j] - 1 : j;
  }

  void read_raw(const T* packed, const T* scales) {
    copy_transposed(packed, m_, n_, columns_);
    std::copy_n(scales, std::min(m_, n_), scales_);
  }

 private:
  int stride() const { return std::max(m_, 1); }

  int m_, n_, basis_;
  T* columns_;
  T* scales_;
  int* order_;
  RealOf<T>* norms_;
  int work_size_;
  T* work_;
  int info_ = 0;
};

template <class T>
void qr(const Matrices<T>& a, Basis basis, ir::Results& results) {
  const int64_t k = basis == Basis::Full ? a.rows : std::min(a.rows, a.columns);
  const bool with_q = basis != Basis::None;
  const Matrices<T> r = a.allocate(results, 0, {k, a.columns});
  const Matrices<T> q = with_q ? a.allocate(results, 1, {a.rows, k}) : a;
  Scratch scratch;
  Reflections<T> reflections(scratch, a, k, false);
  for (int64_t i = 0; i < a.count; ++i) {
    reflections.factorise(a[i]);
    reflections.write_r(r[i], k);
    if (with_q) reflections.write_q(q[i]);
  }
}

/// The steps that `gesdd` takes on a real matrix that is nearly square, with our own reflections at
/// the end. `u` and `vh` hold the identity. False if it leaves the matrix to `gesdd`.
template <class T>
bool svd_in_steps(const T* a, int m, int n, T* s, T* u, int left, T* vh, int right) {
  const int k = std::min(m, n), longer = std::max(m, n);
  if (longer > kLongestReflector || longer >= k * 11 / 6 || !needs_no_scaling(a, m * n))
    return false;
  Scratch scratch;
  const int work_size = 3 * k * k + 64 * (m + n);
  T *columns = scratch.take<T>(m * n), *work = scratch.take<T>(work_size);
  T *small_u = scratch.take<T>(k * k), *small_vh = scratch.take<T>(k * k);
  T *beside = scratch.take<T>(3 * k), *q_scales = beside + k, *p_scales = q_scales + k;
  int* integers = scratch.take<int>(8 * k);
  int info = 0;
  copy_transposed(a, m, n, columns);
  blas<"gebrd", T>(m, n, columns, m, s, beside, q_scales, p_scales, work, work_size, &info);
  blas<"bdsdc", T>(m >= n ? 'U' : 'L', 'I', k, s, beside, small_u, k, small_vh, k, work, integers,
                   work, integers, &info);
  if (info != 0) return false;

  // The reflections of one side start beside the diagonal.
  const int down = m < n, across = m >= n;
  for (int i = 0; i < k; ++i) {
    for (int j = 0; j < k; ++j) u[i * left + j] = small_u[j * k + i];
  }
  reflect<T>({{columns + down, 1, m}, {q_scales, 1, 0}, m - down, k - down}, u + down * left, left,
             left);
  T* v = scratch.take<T>(n * right);
  copy_transposed(vh, right, n, v);
  for (int i = 0; i < k; ++i) std::copy_n(small_vh + i * k, k, v + i * right);
  reflect<T>({{columns + across * m, m, 1}, {p_scales, 1, 0}, n - across, k - across},
             v + across * right, right, right);
  copy_transposed(v, n, right, vh);
  return true;
}

template <class T>
void svd(const Matrices<T>& a, Basis basis, ir::Results& results) {
  const int m = blas_int(a.rows), n = blas_int(a.columns);
  const int64_t k = std::min(m, n);
  const bool with_vectors = basis != Basis::None;
  const int left = basis == Basis::Full ? m : blas_int(k);
  const int right = basis == Basis::Full ? n : blas_int(k);
  const auto s = a.template allocate<RealOf<T>>(results, 0, {k});
  const Matrices<T> u = with_vectors ? a.allocate(results, 1, {m, left}) : a;
  const Matrices<T> vh = with_vectors ? a.allocate(results, 2, {right, n}) : a;
  if (k == 0 || a.count == 0) {
    for (int64_t i = 0; i < a.count && with_vectors; ++i) u.set_identity(i), vh.set_identity(i);
    return;
  }

  Scratch scratch;
  T* columns = scratch.take<T>(a.area());
  T* u_columns = scratch.take<T>(with_vectors ? u.area() : 0);
  T* vh_columns = scratch.take<T>(with_vectors ? vh.area() : 0);
  int* integers = scratch.take<int>(8 * k);
  auto* reals = scratch.take<RealOf<T>>(
      kIsReal<T> ? 0 : k * (with_vectors ? 3 * k + 2 * int64_t{std::max(m, n)} + 7 : 7));
  const char job = "NSA"[static_cast<int>(basis)];
  int info = 0;
  int64_t i = 0;
  const auto run = [&](T* work, int size) {
    if constexpr (kIsReal<T>) {
      blas<"gesdd", T>(job, m, n, columns, m, s[i], u_columns, m, vh_columns, right, work, size,
                       integers, &info);
    } else {
      blas<"gesdd", T>(job, m, n, columns, m, s[i], u_columns, m, vh_columns, right, work, size,
                       reals, integers, &info);
    }
  };
  const Workspace<T> work(scratch, run);
  for (; i < a.count; ++i) {
    if constexpr (kIsReal<T>) {
      if (with_vectors) {
        u.set_identity(i), vh.set_identity(i);
        if (svd_in_steps(a[i], m, n, s[i], u[i], left, vh[i], right)) continue;
      }
    }
    info = !all_finite(a[i], a.area());
    copy_transposed(a[i], m, n, columns);
    if (info == 0) run(work.data, work.size);
    if (info != 0) {
      s.set_nan(i);
      if (with_vectors) u.set_nan(i), vh.set_nan(i);
    } else if (with_vectors) {
      copy_transposed(u_columns, left, m, u[i]);
      copy_transposed(vh_columns, n, right, vh[i]);
    }
  }
}

}  // namespace

RoutinePointer qr_routine(Basis basis) {
  return make_matrix_routine(
      text("qr {}", static_cast<int>(basis)),
      [=](const auto& a, Inputs, ir::Results& results) { qr(a, basis, results); });
}

RoutinePointer householder_routine(bool pivoting) {
  return make_matrix_routine(
      text("householder {:d}", pivoting),
      [=]<class T>(const Matrices<T>& a, Inputs, ir::Results& results) {
        const Matrices<T> packed = a.allocate_alike(results, 0);
        const Matrices<T> scales = a.allocate(results, 1, {std::min(a.rows, a.columns)});
        const auto order = a.template allocate<int64_t>(results, 2, {a.columns});
        Scratch scratch;
        Reflections<T> reflections(scratch, a, 0, pivoting);
        for (int64_t i = 0; i < a.count; ++i) {
          reflections.factorise(a[i]);
          reflections.write_raw(packed[i], scales[i], order[i]);
        }
      });
}

RoutinePointer reflection_product_routine(bool full) {
  return make_matrix_routine(
      text("reflection_product {:d}", full),
      [=]<class T>(const Matrices<T>& packed, Inputs inputs, ir::Results& results) {
        const Matrices<T> scales(inputs[1], 1);
        const auto q = packed.allocate(results, 0, {packed.rows, full ? packed.rows : scales.rows});
        Scratch scratch;
        Reflections<T> reflections(scratch, packed, q.columns, false);
        for (int64_t i = 0; i < packed.count; ++i) {
          reflections.read_raw(packed[i], scales[i]);
          reflections.write_q(q[i]);
        }
      });
}

RoutinePointer svd_routine(Basis basis) {
  return make_matrix_routine(
      text("svd {}", static_cast<int>(basis)),
      [=](const auto& a, Inputs, ir::Results& results) { svd(a, basis, results); });
}

}  // namespace tenfold::host

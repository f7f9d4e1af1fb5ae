// Schur forms, and what is solved on them: Sylvester's equation and the matrix square root.
#include "host/matrices.h"
#include "host/solvers.h"

namespace tenfold::host {
namespace {

template <class Real>
bool leads(Leading leading, std::complex<Real> value, bool with_boundary) {
  switch (leading) {
    case Leading::LeftHalfPlane: return value.real() < 0;
    case Leading::RightHalfPlane: return with_boundary ? value.real() >= 0 : value.real() > 0;
    case Leading::InsideCircle: return with_boundary ? std::abs(value) <= 1 : std::abs(value) < 1;
    default: return std::abs(value) > 1;
  }
}

template <class T>
T conjugate(T x) {
  if constexpr (!kIsReal<T>) return std::conj(x);
  return x;
}

template <class T>
bool is_transpose(const T* a, const T* b, int64_t n) {
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j < n; ++j) {
      if (a[i * n + j] != b[j * n + i]) return false;
    }
  }
  return true;
}

/// `a = z t z^H`, for one matrix after another. Both factors are column-major.
template <class T>
class SchurForm {
 public:
  SchurForm(Scratch& scratch, int64_t side)
      : n(blas_int(side)),
        t(scratch.take<T>(side * side)),
        z(scratch.take<T>(side * side)),
        values_(scratch.take<T>(2 * side)),
        reals_(scratch.take<RealOf<T>>(side)),
        selected_(scratch.take<int>(side)),
        work_(scratch, [this](T* work, int size) { run(work, size); }) {}

  bool factorise(const T* a) {
    if (!all_finite(a, int64_t{n} * n)) return false;
    copy_transposed(a, n, n, t);
    run(work_.data, work_.size);
    return info_ == 0;
  }

  /// A much faster way for a real symmetric matrix, and false for any other. The eigenvalues rise,
  /// which is not the order that `factorise` gives.
  bool diagonalise(const T* a) {
    const int64_t area = int64_t{n} * n;
    if constexpr (kIsReal<T>) {
      if (!is_transpose(a, a, n) || !all_finite(a, area)) return false;
      Scratch scratch;
      const int integer_count = 5 * n + 3;
      int* integers = scratch.take<int>(integer_count);
      const auto call = [&](T* work, int size) {
        blas<"syevd", T>('V', 'L', n, z, n, values_, work, size, integers, integer_count, &info_);
      };
      const Workspace<T> work(scratch, call);
      std::copy_n(a, area, z);
      call(work.data, work.size);
      std::fill_n(t, area, T{});
      for (int64_t j = 0; j < n; ++j) t[j * n + j] = values_[j];
    }
    return kIsReal<T> && info_ == 0;
  }

  /// Becomes the form of the other's transpose, whose triangle is upper when read backwards.
  void set_transposed(const SchurForm& other) {
    copy_transposed(other.t, n, n, t);
    std::reverse(t, t + int64_t{n} * n);
    for (int64_t j = 0; j < n; ++j) {
      std::transform(other.z + j * n, other.z + (j + 1) * n, z + (n - 1 - j) * n, conjugate<T>);
    }
  }

  bool reorder(Leading leading) {
    if (leading == Leading::Any) return true;
    RealOf<T> unused = 0;
    int count = 0, integer = 0;
    if constexpr (kIsReal<T>) {
      for (int j = 0; j < n; ++j) {
        selected_[j] = leads(leading, std::complex(values_[j], values_[n + j]), true);
      }
      blas<"trsen", T>('N', 'V', selected_, n, t, n, z, n, values_, values_ + n, &count, &unused,
                       &unused, work_.data, work_.size, &integer, 1, &info_);
    } else {
      for (int j = 0; j < n; ++j) selected_[j] = leads(leading, values_[j], true);
      blas<"trsen", T>('N', 'V', selected_, n, t, n, z, n, values_, &count, &unused, &unused,
                       work_.data, work_.size, &info_);
    }
    return info_ == 0;
  }

  const int n;
  T* const t;
  T* const z;

 private:
  void run(T* work, int size) {
    const void* no_selector = nullptr;
    int count = 0;
    if constexpr (kIsReal<T>) {
      blas<"gees", T>('V', 'N', no_selector, n, t, n, &count, values_, values_ + n, z, n, work,
                      size, selected_, &info_);
    } else {
      blas<"gees", T>('V', 'N', no_selector, n, t, n, &count, values_, z, n, work, size, reals_,
                      selected_, &info_);
    }
  }

  T* values_;
  RealOf<T>* reals_;
  int* selected_;
  int info_ = 0;
  Workspace<T> work_;
};

/// `a = q s z^H` and `b = q t z^H`. `factors` holds s, t, q and z, column-major.
template <class T>
class GeneralisedSchurForm {
 public:
  GeneralisedSchurForm(Scratch& scratch, int64_t side)
      : factors{scratch.take<T>(side * side), scratch.take<T>(side * side),
                scratch.take<T>(side * side), scratch.take<T>(side * side)},
        beta(scratch.take<T>(side)),
        n_(blas_int(side)),
        alpha_(scratch.take<T>(2 * side)),
        reals_(scratch.take<RealOf<T>>(8 * side)),
        selected_(scratch.take<int>(side)),
        work_(scratch, [this](T* work, int size) { run(work, size); }) {}

  bool factorise(const T* a, const T* b) {
    if (!all_finite(a, int64_t{n_} * n_) || !all_finite(b, int64_t{n_} * n_)) return false;
    copy_transposed(a, n_, n_, factors[0]);
    copy_transposed(b, n_, n_, factors[1]);
    run(work_.data, work_.size);
    return info_ == 0;
  }

  bool reorder(Leading leading) {
    if (leading == Leading::Any) return true;
    for (int j = 0; j < n_; ++j) {
      selected_[j] = beta[j] != T{} ? leads(leading, alpha(j) / beta[j], false)
                                    : leading == Leading::OutsideCircle && alpha(j) != T{};
    }
    const auto run_with = [&](auto... alphas) {
      int count = 0, integer = 0;
      blas<"tgsen", T>(0, 1, 1, selected_, n_, factors[0], n_, factors[1], n_, alphas..., beta,
                       factors[2], n_, factors[3], n_, &count, reals_, reals_ + 1, reals_ + 2,
                       work_.data, work_.size, &integer, 1, &info_);
    };
    if constexpr (kIsReal<T>) {
      run_with(alpha_, alpha_ + n_);
    } else {
      run_with(alpha_);
    }
    return info_ == 0;
  }

  ComplexOf<T> alpha(int j) const {
    if constexpr (kIsReal<T>) return {alpha_[j], alpha_[n_ + j]};
    return alpha_[j];
  }

  T* const factors[4];
  T* const beta;

 private:
  void run(T* work, int size) {
    const void* no_selector = nullptr;
    int count = 0;
    if constexpr (kIsReal<T>) {
      blas<"gges", T>('V', 'V', 'N', no_selector, n_, factors[0], n_, factors[1], n_, &count,
                      alpha_, alpha_ + n_, beta, factors[2], n_, factors[3], n_, work, size,
                      selected_, &info_);
      // Reordering needs this much.
      if (size < 0) *work = std::max(*work, T(4 * n_ + 16));
    } else {
      blas<"gges", T>('V', 'V', 'N', no_selector, n_, factors[0], n_, factors[1], n_, &count,
                      alpha_, beta, factors[2], n_, factors[3], n_, work, size, reals_, selected_,
                      &info_);
    }
  }

  int n_;
  T* alpha_;
  RealOf<T>* reals_;
  int* selected_;
  int info_ = 0;
  Workspace<T> work_;
};

/// A column-major block of a larger matrix.
template <class T>
struct Block {
  T& operator()(int64_t row, int64_t column) const { return data[column * stride + row]; }
  Block from(int64_t row, int64_t column) const { return {&(*this)(row, column), stride}; }
  /// Where to halve a Schur form of side n, so that no 2 by 2 block is cut.
  int middle(int n) const {
    return kIsReal<T> && (*this)(n / 2, n / 2 - 1) != T{} ? n / 2 + 1 : n / 2;
  }

  T* data;
  int stride;
};

/// Replaces c, m by n, with the solution of `a x + x b = c`, for Schur forms a and b. Halving
/// leaves most of the work to matrix products, which LAPACK's routine does not.
template <class T>
void solve_sylvester(Block<T> a, Block<T> b, Block<T> c, int m, int n) {
  const auto subtract = [](Block<T> x, Block<T> y, Block<T> target, int rows, int k, int columns) {
    blas<"gemm", T>('N', 'N', rows, columns, k, T{-1}, x.data, x.stride, y.data, y.stride, T{1},
                    target.data, target.stride);
  };
  if (std::max(m, n) <= 16) {
    RealOf<T> scale = 1;
    int info = 0;
    blas<"trsyl", T>('N', 'N', 1, m, n, a.data, a.stride, b.data, b.stride, c.data, c.stride,
                     &scale, &info);
    for (int k = 0; k < m * n && scale != 1; ++k) c(k % m, k / m) /= scale;
  } else if (m >= n) {
    const int half = a.middle(m);
    solve_sylvester(a.from(half, half), b, c.from(half, 0), m - half, n);
    subtract(a.from(0, half), c.from(half, 0), c, half, m - half, n);
    solve_sylvester(a, b, c, half, n);
  } else {
    const int half = b.middle(n);
    solve_sylvester(a, b, c, m, half);
    subtract(c, b.from(0, half), c.from(0, half), m, half, n - half);
    solve_sylvester(a, b.from(half, half), c.from(0, half), m, n - half);
  }
}

/// Replaces a Schur form with its principal square root. False if a real one has no real root.
template <class T>
bool take_root(Block<T> t, int n) {
  if (n == 1) {
    t(0, 0) = std::sqrt(t(0, 0));
    return !std::isnan(std::real(t(0, 0)));
  }
  const int half = t.middle(n);
  if (half == n) {
    // LAPACK makes the diagonal of this block equal, so its eigenvalues are these.
    const std::complex value(std::real(t(0, 0)),
                             std::sqrt(std::abs(t(0, 1))) * std::sqrt(std::abs(t(1, 0))));
    t(0, 0) = t(1, 1) = std::sqrt(value).real();
    t(0, 1) /= t(0, 0) + t(1, 1);
    t(1, 0) /= t(0, 0) + t(1, 1);
    return true;
  }
  if (!take_root(t, half) || !take_root(t.from(half, half), n - half)) return false;
  solve_sylvester(t, t.from(half, half), t.from(0, half), half, n - half);
  return true;
}

template <class T>
void qz(const Matrices<T>& a, const Matrices<T>& b, Leading leading, ir::Results& results) {
  const Matrices<T> factors[] = {a.allocate_alike(results, 0), a.allocate_alike(results, 1),
                                 a.allocate_alike(results, 2), a.allocate_alike(results, 3)};
  const auto alpha = a.template allocate<ComplexOf<T>>(results, 4, {a.rows});
  const Matrices<T> beta = a.allocate(results, 5, {a.rows});
  if (a.rows == 0) return;
  Scratch scratch;
  GeneralisedSchurForm<T> form(scratch, a.rows);
  for (int64_t i = 0; i < a.count; ++i) {
    if (form.factorise(a[i], b[i]) && form.reorder(leading)) {
      for (int k = 0; k < 4; ++k) copy_transposed(form.factors[k], a.rows, a.rows, factors[k][i]);
      for (int j = 0; j < a.rows; ++j) alpha[i][j] = form.alpha(j), beta[i][j] = form.beta[j];
    } else {
      for (const Matrices<T>& factor : factors) factor.set_nan(i);
      alpha.set_nan(i), beta.set_nan(i);
    }
  }
}

/// Bartels and Stewart's method. Lyapunov's equation, in which b is the transpose of a, takes one
/// factorisation.
template <class T>
void sylvester(const Matrices<T>& a, const Matrices<T>& b, const Matrices<T>& c,
               const Matrices<T>& x) {
  const int m = blas_int(c.rows), n = blas_int(c.columns);
  Scratch scratch;
  SchurForm<T> left(scratch, m), right(scratch, n);
  T *half = scratch.take<T>(c.area()), *y = scratch.take<T>(c.area());
  const auto product = [&](char p_form, const T* p, char q_form, const T* q, int depth, T* target) {
    blas<"gemm", T>(p_form, q_form, m, n, depth, T{1}, p, m, q, q_form == 'N' ? depth : n, T{0},
                    target, m);
  };
  for (int64_t i = 0; i < c.count; ++i) {
    const bool is_lyapunov = m == n && is_transpose(a[i], b[i], n);
    if (!(left.diagonalise(a[i]) || left.factorise(a[i])) ||
        !(is_lyapunov || right.diagonalise(b[i]) || right.factorise(b[i]))) {
      x.set_nan(i);
      continue;
    }
    if (is_lyapunov) right.set_transposed(left);
    product('C', left.z, 'T', c[i], m, half);
    product('N', half, 'N', right.z, n, y);
    solve_sylvester<T>({left.t, m}, {right.t, n}, {y, m}, m, n);
    product('N', left.z, 'N', y, m, half);
    product('N', half, 'C', right.z, n, y);
    copy_transposed(y, n, m, x[i]);
  }
}

template <class T>
void sqrtm(const Matrices<T>& a, const Matrices<T>& root) {
  const int64_t n = a.rows;
  Scratch scratch;
  SchurForm<T> form(scratch, n);
  T* left = scratch.take<T>(a.area());
  for (int64_t i = 0; i < a.count; ++i) {
    // Near 0, rounding decides whether there is a real root, and it should decide as in SciPy.
    const RealOf<T> margin = 16 * n * std::numeric_limits<RealOf<T>>::epsilon();
    const bool is_definite =
        form.diagonalise(a[i]) && std::real(form.t[0]) > margin * std::real(form.t[a.area() - 1]);
    if (!(is_definite || form.factorise(a[i])) || !take_root<T>({form.t, form.n}, form.n)) {
      root.set_nan(i);
      continue;
    }
    multiply(form.z, true, form.t, true, left, n, n, n);
    std::transform(form.z, form.z + a.area(), form.z, conjugate<T>);
    multiply(left, false, form.z, false, root[i], n, n, n);
  }
}

}  // namespace

RoutinePointer schur_routine(Leading leading) {
  return make_matrix_routine(text("schur {}", static_cast<int>(leading)),
                             [=]<class T>(const Matrices<T>& a, Inputs, ir::Results& results) {
                               const Matrices<T> t = a.allocate_alike(results, 0),
                                                 z = a.allocate_alike(results, 1);
                               if (a.rows == 0) return;
                               Scratch scratch;
                               SchurForm<T> form(scratch, a.rows);
                               for (int64_t i = 0; i < a.count; ++i) {
                                 if (form.factorise(a[i]) && form.reorder(leading)) {
                                   copy_transposed(form.t, a.rows, a.rows, t[i]);
                                   copy_transposed(form.z, a.rows, a.rows, z[i]);
                                 } else {
                                   t.set_nan(i), z.set_nan(i);
                                 }
                               }
                             });
}

RoutinePointer qz_routine(Leading leading) {
  return make_matrix_routine(
      text("qz {}", static_cast<int>(leading)),
      [=]<class T>(const Matrices<T>& a, Inputs inputs, ir::Results& results) {
        qz(a, Matrices<T>(inputs[1]), leading, results);
      });
}

RoutinePointer triangular_sylvester_routine() {
  return make_matrix_routine(
      "triangular_sylvester",
      []<class T>(const Matrices<T>& a, Inputs inputs, ir::Results& results) {
        const Matrices<T> b(inputs[1]), c(inputs[2]), x = c.allocate_alike(results, 0);
        const int m = blas_int(c.rows), n = blas_int(c.columns);
        Scratch scratch;
        const Block<T> left{scratch.take<T>(a.area()), m}, right{scratch.take<T>(b.area()), n};
        const Block<T> solution{scratch.take<T>(c.area()), m};
        for (int64_t i = 0; i < c.count && c.area() > 0; ++i) {
          copy_transposed(a[i], m, m, left.data);
          copy_transposed(b[i], n, n, right.data);
          copy_transposed(c[i], m, n, solution.data);
          solve_sylvester(left, right, solution, m, n);
          copy_transposed(solution.data, n, m, x[i]);
        }
      });
}

RoutinePointer sylvester_routine() {
  return make_matrix_routine(
      "sylvester", []<class T>(const Matrices<T>& a, Inputs inputs, ir::Results& results) {
        const Matrices<T> c(inputs[2]), x = c.allocate_alike(results, 0);
        if (c.area() > 0) sylvester(a, Matrices<T>(inputs[1]), c, x);
      });
}

RoutinePointer sqrtm_routine() {
  return make_matrix_routine("sqrtm", [](const auto& a, Inputs, ir::Results& results) {
    const auto root = a.allocate_alike(results, 0);
    if (a.rows > 0) sqrtm(a, root);
  });
}

}  // namespace tenfold::host

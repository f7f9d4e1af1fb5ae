// The matrix exponential, by scaling, a Padé approximant and squaring. The degree and the scale
// follow Al-Mohy and Higham (2009), with exact norms of the fourth and sixth powers.
#include <array>
#include <limits>

#include "host/matrices.h"
#include "host/solvers.h"

namespace tenfold::host {
namespace {

struct Degree {
  int m;
  /// The largest norm at which the approximant is exact to double precision.
  double reach;
};
constexpr std::array<Degree, 5> kDegrees{{{3, 1.495585217958292e-2},
                                          {5, 2.539398330063230e-1},
                                          {7, 9.504178996162932e-1},
                                          {9, 2.097847961257068},
                                          {13, 4.25}}};

/// Of the numerator, lowest first, then zeros. The last is that of the first term of the error.
constexpr std::array<double, 15> pade_coefficients(int m) {
  std::array<double, 15> c{1};
  for (int k = 1; k <= m; ++k) c[k] = c[k - 1] * (m - k + 1) / (k * (2 * m - k + 1));
  c.back() = c[m] * c[m] / (2 * m + 1);
  return c;
}

template <class T>
class Exponential {
 public:
  Exponential(Scratch& scratch, int64_t n)
      : n_(n), area_(n * n), sums_(scratch.take<double>(2 * n)), a_(scratch.take<T>(7 * area_)) {}

  void compute(const T* a, T* result) {
    std::copy_n(a, area_, a_);
    const double norm = std::min(one_norm(a_), std::numeric_limits<double>::max());
    // The powers must not overflow.
    int squarings = std::max(std::ilogb(norm + 1) - (sizeof(RealOf<T>) == 4 ? 16 : 128), 0);
    scale(a_, squarings);
    multiply(a_, a_, power(2));
    multiply(power(2), power(2), power(4));
    multiply(power(2), power(4), power(6));
    const double size =
        std::max(std::sqrt(std::sqrt(one_norm(power(4)))), std::pow(one_norm(power(6)), 1.0 / 6));

    const auto suffices = [&](const Degree& degree) {
      return size <= degree.reach && (norm <= degree.reach || extra_halvings(degree.m, 0) == 0);
    };
    const Degree& degree = *std::find_if(kDegrees.begin(), kDegrees.end() - 1, suffices);
    if (degree.m == 13) {
      int halvings = static_cast<int>(std::ceil(std::log2(std::max(size / degree.reach, 1.0))));
      if (std::ldexp(norm, -halvings) > degree.reach) halvings += extra_halvings(13, halvings);
      scale(a_, halvings);
      for (const int k : {2, 4, 6}) scale(power(k), k * halvings);
      squarings += halvings;
    }
    square(a, approximate(degree.m), squarings, result);
  }

 private:
  T* power(int k) const { return a_ + k / 2 * area_; }
  T* spare(int i) const { return a_ + (4 + i) * area_; }
  void multiply(const T* x, const T* y, T* product) const {
    host::multiply(x, false, y, false, product, n_, n_, n_);
  }

  void scale(T* x, int halvings) const {
    const auto factor = static_cast<RealOf<T>>(std::ldexp(1.0, -halvings));
    for (int64_t i = 0; i < area_ && halvings > 0; ++i) x[i] *= factor;
  }

  /// Replaces `sums_` with its product with the magnitudes of x, and returns the largest element.
  double weigh_columns(const T* x, double factor) {
    double* next = sums_ + n_;
    std::fill_n(next, n_, 0);
    for (int64_t i = 0; i < n_; ++i) {
      const double weight = sums_[i] * factor;
      for (int64_t j = 0; j < n_; ++j) next[j] += weight * std::abs(x[i * n_ + j]);
    }
    std::copy_n(next, n_, sums_);
    return *std::max_element(sums_, sums_ + n_);
  }

  double one_norm(const T* x) {
    std::fill_n(sums_, n_, 1);
    return weigh_columns(x, 1);
  }

  /// How much further to scale so that cancellation in the approximant does no harm.
  int extra_halvings(int m, int halvings) {
    const double norm = one_norm(a_);
    double ratio = 1;
    for (int k = 0; k < 2 * m; ++k) ratio = weigh_columns(a_, 1 / norm) / norm;
    const double log_error = std::log2(pade_coefficients(m).back()) + std::log2(ratio) +
                             2 * m * (std::log2(norm) - halvings) + 53;
    return log_error > 0 ? static_cast<int>(std::ceil(log_error / (2 * m))) : 0;
  }

  /// The sum of `c[k] a^k` for even k up to 12.
  void even_polynomial(const double* c, T* sum, T* temporary) const {
    const auto combine = [&](const double* weights, const T* base, T* target) {
      const auto w2 = RealOf<T>(weights[2]), w4 = RealOf<T>(weights[4]), w6 = RealOf<T>(weights[6]);
      const T *a2 = power(2), *a4 = power(4), *a6 = power(6);
      for (int64_t i = 0; i < area_; ++i) {
        target[i] = (base ? base[i] : T{}) + w6 * a6[i] + w4 * a4[i] + w2 * a2[i];
      }
    };
    if (c[8] != 0) {
      combine(c + 6, nullptr, sum);
      multiply(power(6), sum, temporary);
    }
    combine(c, c[8] != 0 ? temporary : nullptr, sum);
    for (int64_t i = 0; i < n_; ++i) sum[i * n_ + i] += RealOf<T>(c[0]);
  }

  T* approximate(int m) const {
    const auto c = pade_coefficients(m);
    T *even = spare(0), *odd = spare(1);
    even_polynomial(c.data() + 1, even, odd);
    multiply(a_, even, odd);
    even_polynomial(c.data(), even, spare(2));
    for (int64_t i = 0; i < area_; ++i) {
      even[i] -= odd[i];
      odd[i] += odd[i];
    }
    // (even + odd) / (even - odd), with the identity kept apart, which rounds less.
    solve_square(even, odd, n_);
    for (int64_t i = 0; i < n_; ++i) odd[i * n_ + i] += 1;
    return odd;
  }

  bool is_triangular(const T* a) const {
    bool lower = true, upper = true;
    for (int64_t i = 0; i < n_ && (lower || upper); ++i) {
      for (int64_t j = 0; j < i; ++j) lower &= a[j * n_ + i] == T{}, upper &= a[i * n_ + j] == T{};
    }
    return lower || upper;
  }

  /// Squaring would lose a small eigenvalue beside a large one, so a known diagonal is put back.
  void square(const T* a, T* x, int squarings, T* result) const {
    const bool knows_diagonal = is_triangular(a);
    T* other = spare(0);
    for (int left = squarings;; --left) {
      for (int64_t i = 0; i < area_ && knows_diagonal; i += n_ + 1) {
        x[i] = std::exp(a[i] * std::ldexp(RealOf<T>(1), -left));
      }
      if (left == 0) break;
      multiply(x, x, other);
      std::swap(x, other);
    }
    std::copy_n(x, area_, result);
  }

  int64_t n_, area_;
  double* sums_;
  /// The scaled matrix, then its powers 2, 4 and 6, then spare matrices.
  T* a_;
};

}  // namespace

RoutinePointer expm_routine() {
  return make_matrix_routine("expm",
                             []<class T>(const Matrices<T>& a, Inputs, ir::Results& results) {
                               const Matrices<T> result = a.allocate_alike(results, 0);
                               Scratch scratch;
                               Exponential<T> exponential(scratch, a.rows);
                               for (int64_t i = 0; i < a.count && a.rows > 0; ++i) {
                                 if (all_finite(a[i], a.area())) {
                                   exponential.compute(a[i], result[i]);
                                 } else {
                                   result.set_nan(i);
                                 }
                               }
                             });
}

}  // namespace tenfold::host

// The vector kernels at every size around their tile and vector widths, against plain sums.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <numbers>
#include <numeric>
#include <random>

#include "host/routines.h"

namespace tenfold::host {
namespace {

constexpr int64_t kSizes[] = {1, 2, 3, 4, 5, 7, 8, 9, 11, 15, 16, 17, 24, 25, 33, 49, 70};

std::vector<Array> run(const RoutinePointer& routine, const std::vector<Array>& inputs) {
  std::vector<ArrayView> views;
  for (const Array& input : inputs) views.push_back(input.view());
  ir::ArrayResults results;
  routine->run(views, results);
  return results.arrays;
}

template <class T>
struct Kernels : testing::Test {
  Array random(std::vector<int64_t> shape) {
    Array x(dtype_of<T>(), std::move(shape));
    std::generate_n(x.data<T>(), x.size(), [&] { return std::normal_distribution<T>()(engine); });
    return x;
  }
  static T& at(const Array& x, int64_t i, int64_t j) { return x.data<T>()[i * x.shape()[1] + j]; }

  /// Whether `expected` is the sum of the terms, within the rounding that such a sum allows.
  template <class Term>
  static bool sums_to(double expected, int64_t count, const Term& term) {
    long double sum = 0, size = 0;
    for (int64_t k = 0; k < count; ++k) sum += term(k), size += std::abs(term(k));
    return std::abs(sum - expected) <= (count + 2) * std::numeric_limits<T>::epsilon() * size;
  }

  std::mt19937 engine{1};
};

using Floats = testing::Types<float, double>;
TYPED_TEST_SUITE(Kernels, Floats);

TYPED_TEST(Kernels, CholeskyReadsOneTriangle) {
  const auto at = TestFixture::at;
  for (const int64_t n : kSizes) {
    const Array a = this->random({n, n});
    for (int64_t i = 0; i < n; ++i) {
      at(a, i, i) = 3 * n + 5;
      for (int64_t j = i + 1; j < n; ++j) at(a, i, j) = NAN;
    }
    const Array l = run(cholesky_routine(), {a})[0];
    for (int64_t i = 0; i < n; ++i) {
      for (int64_t j = 0; j < n; ++j) {
        const auto term = [&](int64_t k) { return 1.0L * at(l, i, k) * at(l, j, k); };
        ASSERT_TRUE(j > i ? at(l, i, j) == 0 : this->sums_to(at(a, i, j), n, term)) << n;
      }
    }
    at(a, n - 1, n - 1) = -1;
    EXPECT_TRUE(std::isnan(at(run(cholesky_routine(), {a})[0], 0, 0)));
  }
}

TYPED_TEST(Kernels, TriangularSolvesWithEveryFlag) {
  const auto at = TestFixture::at;
  for (const int64_t n : kSizes) {
    for (int form = 0; form < 32; ++form) {
      const bool lower = form & 1, unit = form & 2, transposed = form & 4;
      const int64_t columns = std::array<int64_t, 4>{1, 3, 19, 52}[form / 8];
      const Array a = this->random({n, n}), b = this->random({n, columns});
      const auto element = [&](int64_t i, int64_t j) -> auto& {
        return transposed ? at(a, j, i) : at(a, i, j);
      };
      for (int64_t i = 0; i < n; ++i) {
        for (int64_t j = 0; j < n; ++j) {
          if (i != j) element(i, j) = (j < i) == lower ? element(i, j) / n : NAN;
        }
        element(i, i) += 5;
        // A triangle of zeros, which the kernel skips.
        for (int64_t j = (lower ? i : n - 1 - i) + 1; j < columns; ++j) at(b, i, j) = 0;
      }
      const Array x = run(solve_triangular_routine(lower, unit, transposed), {a, b})[0];
      for (int64_t place = 0; place < n * columns; ++place) {
        const int64_t i = place / columns, j = place % columns;
        ASSERT_TRUE(this->sums_to(at(b, i, j), n,
                                  [&](int64_t k) {
                                    const long double weight = k == i && unit ? 1 : element(i, k);
                                    return std::isnan(weight) ? 0 : weight * at(x, k, j);
                                  }))
            << n << " " << form;
      }
    }
  }
}

TYPED_TEST(Kernels, LuOfAnyShape) {
  const auto at = TestFixture::at;
  for (const int64_t m : kSizes) {
    for (const int64_t n : {m, m / 2 + 1, m + 13}) {
      const Array a = this->random({m, n});
      const auto parts = run(lu_routine(), {a});
      const Array &lu = parts[0], &permutation = parts[2];
      for (int64_t place = 0; place < m * n; ++place) {
        const int64_t i = place / n, j = place % n;
        ASSERT_TRUE(j >= i || std::abs(at(lu, i, j)) <= 1.000001);
        ASSERT_TRUE(
            this->sums_to(at(a, permutation.data<int64_t>()[i], j), std::min(i, j) + 1,
                          [&](int64_t k) { return (k == i ? 1.0L : at(lu, i, k)) * at(lu, k, j); }))
            << m << " by " << n;
      }
    }
  }
}

TYPED_TEST(Kernels, Products) {
  const auto at = TestFixture::at;
  for (const int64_t n : kSizes) {
    for (int form = 0; form < 8; ++form) {
      const bool a_turned = form & 1, b_turned = form & 2;
      const int64_t m = form & 4 ? 1 : 6, depth = 5;
      const Array a = a_turned ? this->random({depth, m}) : this->random({m, depth});
      const Array b = b_turned ? this->random({n, depth}) : this->random({depth, n});
      const Array c = run(matmul_routine(a_turned, b_turned), {a, b})[0];
      for (int64_t place = 0; place < m * n; ++place) {
        const int64_t i = place / n, j = place % n;
        ASSERT_TRUE(this->sums_to(at(c, i, j), depth, [&](int64_t k) {
          return 1.0L * (a_turned ? at(a, k, i) : at(a, i, k)) *
                 (b_turned ? at(b, j, k) : at(b, k, j));
        }));
      }
    }
  }
}

TYPED_TEST(Kernels, Correlations) {
  for (const int64_t n : {1, 5, 64, 150, 401}) {
    for (const int64_t taps : {1, 3, 17, 140, 300}) {
      for (const bool full : {false, true}) {
        if (!full && taps > n) continue;
        const Array x = this->random({n}), kernel = this->random({taps});
        const Array y = run(correlate_routine(1, full), {x, kernel})[0];
        for (int64_t i = 0; i < y.size(); ++i) {
          ASSERT_TRUE(this->sums_to(y.data<TypeParam>()[i], taps,
                                    [&](int64_t j) {
                                      const int64_t at = i + j - (full ? taps - 1 : 0);
                                      return at < 0 || at >= n ? 0
                                                               : 1.0L * x.data<TypeParam>()[at] *
                                                                     kernel.data<TypeParam>()[j];
                                    }))
              << n << " " << taps;
        }
      }
    }
  }
}

TYPED_TEST(Kernels, OrderIsStableAmongCloseKeys) {
  using T = TypeParam;
  for (const int64_t n : {1, 2, 9, 100, 5000}) {
    const Array x = this->random({n});
    T* values = x.data<T>();
    for (int64_t i = 0; i < n; i += 2) {
      values[i] = 1 + (this->engine() % 40) * std::numeric_limits<T>::epsilon();
    }
    std::vector<int64_t> expected(n);
    std::iota(expected.begin(), expected.end(), 0);
    std::ranges::stable_sort(expected, {}, [&](int64_t i) { return values[i]; });
    const Array order = run(sort_routine(true), {x})[0], sorted = run(sort_routine(false), {x})[0];
    for (int64_t i = 0; i < n; ++i) {
      ASSERT_EQ(order.data<int64_t>()[i], expected[i]);
      ASSERT_EQ(sorted.data<T>()[i], values[expected[i]]);
    }
  }
}

TYPED_TEST(Kernels, FourierTransformsOfEveryLength) {
  using T = TypeParam;
  for (int64_t n = 1; n <= 130; ++n) {
    const Array x = this->random({n});
    const Array terms = run(fft_routine(ir::Transform::FromReal), {x})[0];
    const double tolerance = 30 * std::sqrt(n) * std::numeric_limits<T>::epsilon();
    for (int64_t k = 0; k <= n / 2; ++k) {
      std::complex<long double> sum = 0;
      for (int64_t j = 0; j < n; ++j) {
        sum += std::polar(1.0L, -2 * std::numbers::pi_v<long double> * (j * k % n) / n) *
               static_cast<long double>(x.data<T>()[j]);
      }
      ASSERT_LE(std::abs(sum - std::complex<long double>(terms.data<std::complex<T>>()[k])),
                tolerance)
          << n;
    }
    const auto back = n % 2 == 0 ? ir::Transform::ToEvenReal : ir::Transform::ToOddReal;
    const Array y = run(fft_routine(back), {terms})[0];
    for (int64_t j = 0; j < n; ++j) ASSERT_NEAR(y.data<T>()[j] / n, x.data<T>()[j], tolerance) << n;
  }
}

}  // namespace
}  // namespace tenfold::host

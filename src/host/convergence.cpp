#include "host/convergence.h"

#include <algorithm>
#include <array>
#include <bit>
#include <boost/math/special_functions/erf.hpp>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>

#include "host/simd/vector_kernels.h"
#include "support/text.h"
#include "support/thread_pool.h"

namespace tenfold::host {
namespace {

/// Element k is the normal score of rank k / 2 + 1, since tied draws share a rank between two.
std::vector<double> normal_scores(int64_t count) {
  std::vector<double> scores(2 * count - 1);
  for (int64_t k = 0; k < count; ++k) {
    const double share = (static_cast<double>(k) / 2 + 0.625) / (static_cast<double>(count) + 0.25);
    scores[k] = -std::numbers::sqrt2 * boost::math::erfc_inv(2 * share);
    scores[2 * count - 2 - k] = -scores[k];
  }
  return scores;
}

/// With several sums, so that the compiler may vectorise it.
double dot(const double* a, const double* b, int64_t count) {
  constexpr int64_t kSums = 8;
  std::array<double, kSums> sums{};
  int64_t i = 0;
  for (; i + kSums <= count; i += kSums) {
    for (int64_t j = 0; j < kSums; ++j) sums[j] += a[i + j] * b[i + j];
  }
  return std::inner_product(a + i, a + count, b + i, std::reduce(sums.begin(), sums.end()));
}

/// One quantity at a time, with each chain split into two halves.
class Halves {
 public:
  Halves(int64_t chains, int64_t length, std::span<const double> scores)
      : count_(2 * chains),
        length_(length / 2),
        chain_length_(length),
        scores_(scores),
        values_(count_ * length_),
        normal_(values_.size()),
        means_(count_),
        order_(values_.size()) {}

  Convergence diagnose(const double* draws, int64_t stride) noexcept {
    for (int64_t half = 0; half < count_; ++half) {
      const int64_t first = half / 2 * chain_length_ + half % 2 * (chain_length_ - length_);
      for (int64_t i = 0; i < length_; ++i)
        values_[half * length_ + i] = draws[(first + i) * stride];
    }
    if (!std::ranges::all_of(values_, [](double x) { return std::isfinite(x); })) return {NAN, NAN};

    normalise();
    if (values_[order_.front()] == values_[order_.back()]) return {NAN, total()};
    const double bulk_rhat = rhat(), ess = effective_size();

    const size_t middle = order_.size() / 2;
    const double median = (values_[order_[middle - 1]] + values_[order_[middle]]) / 2;
    for (double& value : values_) value = std::abs(value - median);
    normalise();
    return {std::fmax(bulk_rhat, rhat()), ess};
  }

 private:
  double total() const { return static_cast<double>(values_.size()); }

  /// Each position rides in the low bits of its key, so that the vectorised sort can be used.
  void sort_order() {
    const uint64_t low = std::bit_ceil(order_.size()) - 1;
    for (size_t i = 0; i < order_.size(); ++i) {
      const auto bits = std::bit_cast<uint64_t>(values_[i]);
      order_[i] = ((std::signbit(values_[i]) ? ~bits : bits | uint64_t{1} << 63) & ~low) | i;
    }
    sort_keys(order_.data(), std::ssize(order_));
    for (auto run = order_.begin(); run != order_.end();) {
      auto end = run;
      for (const uint64_t key = *run | low; end != order_.end() && (*end | low) == key; ++end)
        *end &= low;
      if (end - run > 1) std::ranges::sort(run, end, {}, [&](uint64_t i) { return values_[i]; });
      run = end;
    }
  }

  /// Sets `normal_` to the ranks' normal scores, centred within each half, and finds the variances.
  void normalise() {
    sort_order();
    for (size_t first = 0, end = 0; first < order_.size(); first = end) {
      while (end < order_.size() && values_[order_[end]] == values_[order_[first]]) ++end;
      for (size_t i = first; i < end; ++i) normal_[order_[i]] = scores_[first + end - 1];
    }
    const auto length = static_cast<double>(length_), count = static_cast<double>(count_);
    for (int64_t half = 0; half < count_; ++half) {
      const std::span part(&normal_[half * length_], length_);
      means_[half] = std::reduce(part.begin(), part.end()) / length;
      for (double& score : part) score -= means_[half];
    }
    const double mean = std::reduce(means_.begin(), means_.end()) / count;
    for (double& offset : means_) offset -= mean;
    const double variance = autocovariance(0);
    within_ = variance * length / (length - 1);
    pooled_ = variance + dot(means_.data(), means_.data(), count_) / (count - 1);
  }

  double autocovariance(int64_t lag) const {
    double sum = 0;
    for (int64_t half = 0; half < count_; ++half) {
      const double* part = &normal_[half * length_];
      sum += dot(part, part + lag, length_ - lag);
    }
    return sum / total();
  }

  double rhat() const { return std::sqrt(pooled_ / within_); }
  double autocorrelation(int64_t lag) const {
    return 1 - (within_ - autocovariance(lag)) / pooled_;
  }

  /// Geyer's initial monotone sequence. It mostly ends after a few lags, so no FFT is used. The
  /// bound keeps a stuck chain's time linear; by then the size is a tiny share of the draws.
  double effective_size() const {
    constexpr int64_t kLongestLag = 4096;
    double sum = 0, even = 1, pair = 1 + autocorrelation(1), least = pair;
    for (int64_t lag = 2; lag < std::min(length_ - 2, kLongestLag) && pair > 0; lag += 2) {
      least = std::min(least, pair);
      sum += least;
      even = autocorrelation(lag);
      pair = even + autocorrelation(lag + 1);
    }
    const double time = 2 * sum - 1 + (even > 0 || pair >= 0 ? even : 0);
    return total() / std::max(time, 1 / std::log10(total()));
  }

  int64_t count_, length_, chain_length_;
  std::span<const double> scores_;
  std::vector<double> values_, normal_, means_;
  std::vector<uint64_t> order_;
  double within_ = 0, pooled_ = 0;
};

}  // namespace

std::vector<Convergence> convergence_of(const double* draws, int64_t chains, int64_t length,
                                        int64_t quantities) {
  if (chains < 1 || length < 8)
    fail(ErrorKind::Value, "diagnostics need a chain of at least 8 draws");
  constexpr int64_t kQuantitiesForAThread = 32;
  const int64_t threads =
      std::clamp<int64_t>(quantities / kQuantitiesForAThread, 1, default_thread_count());
  const std::vector<double> scores = normal_scores(chains * (length / 2) * 2);
  std::vector<Halves> workers(threads, Halves(chains, length, scores));
  std::vector<Convergence> results(quantities);
  auto share = [&](int64_t thread) {
    for (int64_t i = quantities * thread / threads; i < quantities * (thread + 1) / threads; ++i)
      results[i] = workers[thread].diagnose(draws + i, quantities);
  };
  const auto run = [](void* task, int64_t thread) {
    (*static_cast<decltype(share)*>(task))(thread);
  };
  parallel_for(threads, static_cast<int>(threads), run, &share);
  return results;
}

}  // namespace tenfold::host

// Where a draw gets its bits: any of NumPy's bit generators, with PCG64 inlined.
#pragma once

#include <numpy/random/distributions.h>

#include <array>
#include <bit>
#include <cstdint>

namespace tenfold::random {

/// NumPy's default bit generator.
struct Pcg64 {
  using Wide = unsigned __int128;

  uint64_t next() {
    state = state * (Wide{2549297995355413924} << 64 | 4865540595714422341) + increment;
    return std::rotr(static_cast<uint64_t>(state >> 64 ^ state), static_cast<int>(state >> 122));
  }
  double next_double() { return static_cast<double>(static_cast<int64_t>(next() >> 11)) * 0x1p-53; }
  uint32_t next_half() {
    has_spare = !has_spare;
    if (!has_spare) return spare;
    const uint64_t both = next();
    spare = static_cast<uint32_t>(both >> 32);
    return static_cast<uint32_t>(both);
  }

  Wide state = 0;
  Wide increment = 0;
  bool has_spare = false;
  uint32_t spare = 0;
};

/// The layers of one of NumPy's ziggurats. A magnitude below its layer's limit, as 99 in 100 are,
/// is accepted at once and gives its product with the layer's width.
struct Ziggurat {
  std::array<uint64_t, 256> limits;
  std::array<double, 256> widths;
};

/// Its own draws are exactly those of NumPy's library, which takes it as a `bitgen_t*` for others.
class Source {
 public:
  explicit Source(Pcg64& generator);
  explicit Source(const bitgen_t& generator) : bits_(generator) {}

  operator bitgen_t*() { return &bits_; }

  double uniform() { return pcg_ ? pcg_->next_double() : random_standard_uniform(&bits_); }

  double normal() {
    if (pcg_) {
      const Pcg64::Wide before = pcg_->state;
      const uint64_t word = pcg_->next(), layer = word & 255, magnitude = word << 3 >> 12;
      if (magnitude < normal_->limits[layer]) [[likely]] {
        const double x =
            static_cast<double>(static_cast<int64_t>(magnitude)) * normal_->widths[layer];
        return std::bit_cast<double>(std::bit_cast<uint64_t>(x) | word >> 8 << 63);
      }
      pcg_->state = before;
    }
    return random_standard_normal(&bits_);
  }

  double exponential() {
    if (pcg_) {
      const Pcg64::Wide before = pcg_->state;
      const uint64_t word = pcg_->next(), layer = word >> 3 & 255, magnitude = word >> 11;
      if (magnitude < exponential_->limits[layer]) [[likely]] {
        return static_cast<double>(static_cast<int64_t>(magnitude)) * exponential_->widths[layer];
      }
      pcg_->state = before;
    }
    return random_standard_exponential(&bits_);
  }

  double gamma(double shape);
  int64_t poisson(double rate);
  double von_mises(double mean, double concentration);
  /// Fisher and Yates's shuffle.
  void shuffle(int64_t* items, int64_t count);

  /// What NumPy's binomial keeps from one draw for the next.
  binomial_t* binomial_memo() { return &binomial_memo_; }

 private:
  bitgen_t bits_;
  Pcg64* pcg_ = nullptr;
  const Ziggurat* normal_ = nullptr;
  const Ziggurat* exponential_ = nullptr;
  binomial_t binomial_memo_{};
};

}  // namespace tenfold::random

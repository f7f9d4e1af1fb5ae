#include "random/source.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tenfold::random {
namespace {

/// Gives one chosen word, and notes whether it was asked for more.
struct Probe {
  uint64_t word;
  int calls = 0;
};

/// NumPy's library keeps its tables to itself, so they are read off its answers to chosen words.
/// Calling it for each draw would take three times as long as the inlined test.
Ziggurat measure(double (*draw)(bitgen_t*), int layer_shift, int magnitude_shift, int bits) {
  Probe probe{};
  bitgen_t source{
      .state = &probe,
      .next_uint64 = [](void* state) -> uint64_t {
        auto& self = *static_cast<Probe*>(state);
        return self.calls++ == 0 ? self.word : 0;
      },
      .next_double = [](void* state) { return ++static_cast<Probe*>(state)->calls, 0.5; }};
  Ziggurat ziggurat{};
  for (uint64_t layer = 0; layer < 256; ++layer) {
    const auto answer = [&](uint64_t magnitude) {
      probe = {layer << layer_shift | magnitude << magnitude_shift};
      return draw(&source);
    };
    uint64_t& limit = ziggurat.limits[layer];
    for (uint64_t step = uint64_t{1} << (bits - 1); step > 0; step /= 2) {
      answer(limit + step - 1);
      if (probe.calls == 1) limit += step;
    }
    ziggurat.widths[layer] = answer(1);
  }
  return ziggurat;
}

Pcg64& as_pcg(void* state) { return *static_cast<Pcg64*>(state); }

}  // namespace

Source::Source(Pcg64& generator)
    : bits_{.state = &generator,
            .next_uint64 = [](void* state) { return as_pcg(state).next(); },
            .next_uint32 = [](void* state) { return as_pcg(state).next_half(); },
            .next_double = [](void* state) { return as_pcg(state).next_double(); },
            .next_raw = [](void* state) { return as_pcg(state).next(); }},
      pcg_(&generator) {
  static const std::array kZiggurats{measure(random_standard_normal, 0, 9, 52),
                                     measure(random_standard_exponential, 3, 11, 53)};
  normal_ = &kZiggurats[0];
  exponential_ = &kZiggurats[1];
}

// Marsaglia and Tsang's method, step for step as in NumPy, on the inlined draws.
double Source::gamma(double shape) {
  if (!(shape > 1)) return random_standard_gamma(&bits_, shape);
  const double d = shape - 1.0 / 3, c = 1 / std::sqrt(9 * d);
  for (;;) {
    const double x = normal(), root = 1 + c * x;
    if (root <= 0) continue;
    const double v = root * root * root, u = uniform();
    if (u < 1 - 0.0331 * (x * x) * (x * x)) return d * v;
    if (std::log(u) < 0.5 * x * x + d * (1 - v + std::log(v))) return d * v;
  }
}

// Knuth's method, which NumPy takes for a small rate.
int64_t Source::poisson(double rate) {
  if (!(rate > 0 && rate < 10)) return random_poisson(&bits_, rate);
  const double threshold = std::exp(-rate);
  int64_t count = 0;
  for (double product = uniform(); product > threshold; product *= uniform()) ++count;
  return count;
}

// Best and Fisher's method, rounded as NumPy rounds it, with no branch on a sign.
double Source::von_mises(double mean, double concentration) {
  constexpr double kPi = std::numbers::pi;
  if (!(concentration >= 1e-5 && concentration <= 1e6)) {
    return random_vonmises(&bits_, mean, concentration);
  }
  const double tau = 1 + std::sqrt(1 + 4 * concentration * concentration);
  const double rho = (tau - std::sqrt(2 * tau)) / (2 * concentration);
  const double r = (1 + rho * rho) / (2 * rho);
  for (;;) {
    const double z = std::cos(kPi * uniform()), u = uniform();
    const double cosine = (1 + r * z) / (r + z), c = concentration * (r - cosine);
    if (!(c * (2 - c) >= u || std::log(c / u) + 1 >= c)) continue;
    const double angle = std::copysign(std::acos(cosine), uniform() - 0.5) + mean;
    const double turned = std::abs(angle) + kPi;
    // Below two turns, one subtraction is exact.
    const double rest =
        turned < 4 * kPi ? turned - 2 * kPi * (turned >= 2 * kPi) : std::fmod(turned, 2 * kPi);
    return (rest - kPi) * std::copysign(1, angle + 0.0);
  }
}

// NumPy masks each word and rejects it if it is too large, which a branch would often mispredict.
// So a block of partners is chosen first, with no branch. The swaps then overlap their cache
// misses.
void Source::shuffle(int64_t* items, int64_t count) {
  int64_t last = count - 1;
  for (; last > (pcg_ ? UINT32_MAX : 0); --last) {
    std::swap(items[last], items[random_interval(&bits_, last)]);
  }
  constexpr int64_t kBlock = 256;
  std::array<int64_t, kBlock> partners;
  while (last > 0) {
    const auto mask = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(last) + 1) - 1);
    const int64_t wanted = std::min(kBlock, last - mask / 2);
    Pcg64 generator = *pcg_;
    for (int64_t found = 0; found < wanted;) {
      const int64_t partner = partners[found] = generator.next_half() & mask;
      found += partner <= last - found;
    }
    *pcg_ = generator;
    for (int64_t k = 0; k < wanted; ++k) std::swap(items[last--], items[partners[k]]);
  }
}

}  // namespace tenfold::random

#include "random/source.h"

#include <cmath>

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

}  // namespace tenfold::random

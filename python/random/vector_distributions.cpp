// Distributions that take or give a vector. Each uses its source as NumPy's `Generator` does.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "host/scratch.h"
#include "random/distributions.h"

namespace tenfold::random {
namespace {

int64_t up_to(Source& source, int64_t last) {
  return static_cast<int64_t>(random_bounded_uint64(source, 0, last, 0, false));
}

/// Shuffles so that the elements from `first` on are a sample of them all.
void shuffle_tail(Source& source, int64_t* items, int64_t count, int64_t first) {
  for (int64_t i = count - 1; i >= std::max<int64_t>(first, 1); --i) {
    std::swap(items[i], items[up_to(source, i)]);
  }
}

/// Whether draw i has another parameter k than the draw before it.
bool is_fresh(const Run& run, size_t k, int64_t i) { return i == 0 || run.steps[k] != 0; }

/// Takes the running totals of the probabilities.
void categorical(Source& source, const Run& run) {
  for (int64_t i = 0; i < run.count; ++i) {
    const double *totals = run.parameter<double>(0, i), *end = totals + run.parameter_length;
    const double u = source.uniform();
    // Counting has no branches to mispredict.
    static_cast<int64_t*>(run.draws)[i] =
        run.parameter_length <= 64 ? std::count_if(totals, end, [u](double t) { return t < u; })
                                   : std::lower_bound(totals, end, u) - totals;
  }
}

/// For parameters so small that gamma draws could all be zero.
void break_stick(Source& source, const double* alpha, int64_t k, double* shares) {
  std::inclusive_scan(std::reverse_iterator(alpha + k), std::reverse_iterator(alpha),
                      std::reverse_iterator(shares + k));
  if (!(shares[0] > 0)) return;
  double left = 1;
  int64_t j = 0;
  for (; j + 1 < k && shares[j] != 0; ++j) {
    const double fraction = random_beta(source, alpha[j], shares[j + 1]);
    shares[j] = left * fraction;
    left *= 1 - fraction;
  }
  shares[k - 1] = left;
}

void dirichlet(Source& source, const Run& run) {
  const int64_t k = run.length;
  expect(k == run.parameter_length, "a draw as long as its parameter");
  for (int64_t i = 0; i < run.count && k > 0; ++i) {
    const double* alpha = run.parameter<double>(0, i);
    double* shares = static_cast<double*>(run.draws) + i * k;
    refuse_if(std::any_of(alpha, alpha + k, [](double a) { return a < 0; }), "alpha < 0");
    if (std::all_of(alpha, alpha + k, [](double a) { return a < 0.1; })) {
      break_stick(source, alpha, k, shares);
      continue;
    }
    double total = 0;
    for (int64_t j = 0; j < k; ++j) total += shares[j] = source.gamma(alpha[j]);
    for (int64_t j = 0; j < k; ++j) shares[j] *= 1 / total;
  }
}

void multinomial(Source& source, const Run& run) {
  const int64_t k = run.length;
  expect(k == run.parameter_length, "a draw as long as its parameter");
  refuse_if(k == 0,
            "pvals must have at least 1 dimension and the last dimension of pvals must be "
            "greater than 0.");
  for (int64_t i = 0; i < run.count; ++i) {
    const int64_t trials = *run.parameter<int64_t>(0, i);
    const double* p = run.parameter<double>(1, i);
    refuse_if(trials < 0, "n < 0");
    if (is_fresh(run, 1, i)) {
      refuse_if(!std::all_of(p, p + k, [](double x) { return x >= 0 && x <= 1; }),
                "pvals < 0, pvals > 1 or pvals contains NaNs");
      refuse_if(std::accumulate(p, p + k - 1, 0.0L) > 1 + 1e-12, "sum(pvals[:-1]) > 1.0");
    }
    int64_t* counts = static_cast<int64_t*>(run.draws) + i * k;
    std::fill_n(counts, k, 0);
    random_multinomial(source, trials, counts, const_cast<double*>(p), k, source.binomial_memo());
  }
}

void permutation(Source& source, const Run& run) {
  for (int64_t i = 0; i < run.count; ++i) {
    int64_t* order = static_cast<int64_t*>(run.draws) + i * run.length;
    std::iota(order, order + run.length, 0);
    source.shuffle(order, run.length);
  }
}

void require_population(int64_t population, int64_t wanted) {
  refuse_if(population < wanted,
            "Cannot take a larger sample than population when replace is False");
}

/// Floyd's algorithm, whose memory does not grow with the population.
void choose_few(Source& source, int64_t population, int64_t wanted, int64_t* chosen) {
  host::Scratch scratch;
  const auto slots = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(2 * wanted + 1)));
  auto* seen = scratch.take<int64_t>(slots);
  std::fill_n(seen, slots, -1);
  const auto insert = [&](int64_t item) {
    int64_t slot = item & (slots - 1);
    while (seen[slot] != -1 && seen[slot] != item) slot = (slot + 1) & (slots - 1);
    return std::exchange(seen[slot], item) != item;
  };
  for (int64_t j = 0; j < wanted; ++j) {
    const int64_t last = population - wanted + j;
    if (!insert(chosen[j] = up_to(source, last))) insert(chosen[j] = last);
  }
  shuffle_tail(source, chosen, wanted, 1);
}

/// Distinct positions in a population of the given size.
void choice(Source& source, const Run& run) {
  const int64_t wanted = run.length;
  for (int64_t i = 0; i < run.count; ++i) {
    const int64_t population = *run.parameter<int64_t>(0, i);
    int64_t* chosen = static_cast<int64_t*>(run.draws) + i * wanted;
    require_population(population, wanted);
    if (population <= 10000 || wanted <= population / 50) {
      choose_few(source, population, wanted, chosen);
      continue;
    }
    host::Scratch scratch;
    auto* all = scratch.take<int64_t>(population);
    std::iota(all, all + population, 0);
    shuffle_tail(source, all, population, population - wanted);
    std::copy_n(all + population - wanted, wanted, chosen);
  }
}

/// Takes the size of the population, its probabilities, and how far their sum may be from 1.
void weighted_choice(Source& source, const Run& run) {
  const int64_t wanted = run.length, population = run.parameter_length;
  host::Scratch scratch;
  double *weights = scratch.take<double>(population), *totals = scratch.take<double>(population);
  for (int64_t i = 0; i < run.count; ++i) {
    const double *p = run.parameter<double>(1, i), *end = p + population;
    const long double sum = std::accumulate(p, end, 0.0L);
    refuse_if(*run.parameter<int64_t>(0, i) != population, "a and p must have same size");
    refuse_if(std::isnan(sum), "Probabilities contain NaN");
    refuse_if(std::any_of(p, end, [](double x) { return x < 0; }),
              "Probabilities are not non-negative");
    refuse_if(std::abs(sum - 1) > *run.parameter<double>(2, i), "Probabilities do not sum to 1");
    require_population(population, wanted);
    refuse_if(population - std::count(p, end, 0) < wanted, "Fewer non-zero entries in p than size");

    std::copy(p, end, weights);
    int64_t* chosen = static_cast<int64_t*>(run.draws) + i * wanted;
    for (int64_t found = 0; found < wanted;) {
      std::partial_sum(weights, weights + population, totals);
      for (int64_t j = 0; j < population; ++j) totals[j] /= totals[population - 1];
      for (int64_t tries = wanted - found; tries > 0; --tries) {
        const int64_t item =
            std::upper_bound(totals, totals + population, source.uniform()) - totals;
        if (std::exchange(weights[item], 0) != 0) chosen[found++] = item;
      }
    }
  }
}

}  // namespace

std::vector<Distribution> vector_distributions() {
  constexpr Distribution::Parameter kReal{DType::Float64}, kReals{DType::Float64, true};
  constexpr Distribution::Parameter kInteger{DType::Int64}, kIntegers{DType::Int64, true};
  return {{"categorical", {kReals}, kInteger, categorical},
          {"dirichlet", {kReals}, kReals, dirichlet},
          {"multinomial", {kInteger, kReals}, kIntegers, multinomial},
          {"permutation", {}, kIntegers, permutation},
          {"choice", {kInteger}, kIntegers, choice},
          {"weighted_choice", {kInteger, kReals, kReal}, kIntegers, weighted_choice}};
}

}  // namespace tenfold::random

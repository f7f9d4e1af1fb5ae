// How compile time grows with the graph, from building it to the first result.
//
//   tenfold_scaling [FAMILY [NODES...]]
#include <tenfold/tenfold.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string_view>

#include "graph/node.h"

namespace {

using namespace tenfold;

constexpr int kLength = 100;

/// Every family is a function of one vector.
struct Family {
  std::string_view name;
  Tensors (*build)(const Tensor& x, int terms);
};

Tensors chain(const Tensor& x, int terms) {
  Tensor y = x[slice(0, kLength)];
  for (int i = 0; i < terms; ++i) y = abs(y * 0.5 - i);
  return {y};
}

Tensors chain_with_gradient(const Tensor& x, int terms) {
  Tensor y = x[slice(0, kLength)];
  for (int i = 0; i < terms; ++i) y = tanh(y * 0.5 + i);
  return {sum(y), grad(sum(y), x)};
}

Tensors wide_sum(const Tensor& x, int terms) {
  Tensor total = 0.0;
  for (int i = 0; i < terms; ++i) total += sum(abs(x[slice(0, kLength)] - i));
  return {total};
}

Tensors many_outputs(const Tensor& x, int terms) {
  Tensors outputs;
  for (int i = 0; i < terms; ++i) outputs.push_back(x[slice(0, kLength)] * 3 + i);
  return outputs;
}

/// A normal density for each term, on slices of a few lengths, as in a model of many variables.
Tensors many_parameters(const Tensor& x, int terms) {
  Tensor density = 0.0;
  for (int i = 0, start = 0; i < terms; start += 3 + i++ % 20) {
    const Tensor z = (x[slice(start + 2, start + 3 + i % 20)] - x[start]) / exp(x[start + 1]);
    density += sum(-0.5 * z * z - x[start + 1]);
  }
  return {density, grad(density, x)};
}

/// A recurrence that is written out element by element.
Tensors updates(const Tensor& x, int terms) {
  Tensor y = x;
  for (int i = 0; i < terms; ++i) y = y[i + 1].inc(y[i] * 0.5);
  return {y};
}

Tensors many_branches(const Tensor& x, int terms) {
  Tensor total = 0.0;
  for (int i = 0; i < terms; ++i) total += ifelse(x[i] > 0, x[i + 1] * 2, x[i + 2]);
  return {total};
}

constexpr std::array kFamilies{Family{"chain", chain},
                               Family{"chain_with_gradient", chain_with_gradient},
                               Family{"wide_sum", wide_sum},
                               Family{"many_outputs", many_outputs},
                               Family{"many_parameters", many_parameters},
                               Family{"updates", updates},
                               Family{"many_branches", many_branches}};

struct Measurement {
  double nodes, seconds;
};

Measurement measure(const Family& family, int terms) {
  const std::vector<double> values(kLength + 25 * terms, 0.5);
  const size_t nodes_before = ir::live_node_count();
  const std::clock_t start = std::clock();
  const Tensor x = tensor("x", float64, {std::ssize(values)});
  const Function f = function({x}, family.build(x, terms));
  const auto nodes = static_cast<double>(ir::live_node_count() - nodes_before);
  f(values);
  return {nodes, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC};
}

}  // namespace

int main(int count, char** words) {
  setenv("TENFOLD_CACHE_MB", "0", 1);
  std::vector<double> sizes;
  for (int i = 2; i < count; ++i) sizes.push_back(std::strtod(words[i], nullptr));
  if (sizes.empty()) sizes = {100, 1000, 5000, 25000};
  std::printf("| Graph | Nodes | Processor time, ms | For each node, µs |\n|---|---|---|---|\n");
  for (const Family& family : kFamilies) {
    if (count > 1 && family.name != words[1]) continue;
    constexpr int kTrialTerms = 47;
    const double nodes_per_term = measure(family, kTrialTerms).nodes / kTrialTerms;
    for (const double size : sizes) {
      const auto [nodes, seconds] = measure(family, 1 + static_cast<int>(size / nodes_per_term));
      std::printf("| %s | %.0f | %.1f | %.0f |\n", family.name.data(), nodes, 1e3 * seconds,
                  1e6 * seconds / nodes);
      std::fflush(stdout);
    }
  }
}

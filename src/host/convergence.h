// Diagnostics of Markov chains, as defined by Vehtari, Gelman, Simpson, Carpenter and Bürkner
// (2021), "Rank-normalization, folding, and localization".
#pragma once

#include <cstdint>
#include <vector>

namespace tenfold::host {

/// Both are NaN for a quantity with a draw that is not finite. So is `rhat` for a constant one.
struct Convergence {
  double rhat;
  double bulk_ess;
};

/// For each quantity of dense draws of shape (chains, length, quantities). `length` is at least 8.
std::vector<Convergence> convergence_of(const double* draws, int64_t chains, int64_t length,
                                        int64_t quantities);

}  // namespace tenfold::host

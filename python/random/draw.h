// Random draws in a graph. They are in the Python module since they need NumPy's library.
#pragma once

#include <optional>
#include <string>

#include "graph/node.h"

namespace tenfold::random {

/// The next generator and the draws. Parameters broadcast as in NumPy, to `size` if it is given.
/// `length` is that of each draw, for a distribution of vectors.
ir::Values draw(const std::string& distribution, const ir::Value& generator,
                const std::optional<ir::Values>& size, const ir::Values& parameters,
                const std::optional<ir::Value>& length);

/// As `draw`. `method` is "cholesky", "svd" or "eigh".
ir::Values draw_multivariate_normal(const ir::Value& generator,
                                    const std::optional<ir::Values>& size, const ir::Value& mean,
                                    const ir::Value& covariance, const std::string& method);

}  // namespace tenfold::random

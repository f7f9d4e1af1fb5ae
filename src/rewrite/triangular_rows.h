// The R of `Q R`, for a tall matrix whose columns lie in several arrays.
#pragma once

#include <optional>
#include <vector>

#include "tenfold/array.h"

namespace tenfold::rewriting {

/// Real data, of which each run along `axis` is a column.
struct Columns {
  Array data;
  int axis;
};

/// The arrays as float64, each with its part of R in place of its rows. Nothing if an element is
/// not finite, or is so large or small that squares would lose it. All have the same number of
/// rows. It goes through them once, block by block, and so takes little memory.
std::optional<std::vector<Array>> triangular_rows(const std::vector<Columns>& arrays);

}  // namespace tenfold::rewriting

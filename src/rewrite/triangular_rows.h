// The R of `Q R`, for each group of rows of a tall matrix whose columns lie in several arrays.
#pragma once

#include <optional>
#include <vector>

#include "tenfold/array.h"

namespace tenfold::rewriting {

/// Real data, of which each run along `axis` is a column.
struct Columns {
  Array data;
  int axis;
  /// For rows of R: what rounding may have changed each element by, in units of float64's epsilon.
  Array doubt;
};

/// Arrays with one number of rows. A group is the rows that agree in every key.
struct Table {
  std::vector<Columns> arrays;
  /// int64 vectors, with no negative element.
  std::vector<Array> keys;
};

/// The table in float64, with the rows of R for each group that has more rows than columns.
/// Nothing if that leaves more than `most_rows`, or if an element is not finite, or is so large or
/// small that squares would lose it. It reads the arrays block by block, and copies none whole.
std::optional<Table> triangular_rows(const Table& table, int64_t most_rows);

}  // namespace tenfold::rewriting

// Finds the rows of fixed data that a graph uses only through sums of squares and products.
#pragma once

#include <map>
#include <vector>

#include "graph/traverse.h"

namespace tenfold::rewriting {

/// The axis that is long enough to count as one of rows, or -1.
int row_axis(const ir::Shape& shape);
/// Its extent, or 0.
int64_t rows_of(const ir::Value& x);

/// A constant, or a cast of one.
bool is_data(const ir::Node& node);

/// The values with one number of rows, if each is a polynomial of degree 2 at most in the data of
/// its own row, and if all that leaves them is totals. A coefficient may depend on the row's keys.
struct Rows {
  /// float64 data, and the fixed indices of gathers and scatters.
  ir::Values columns, keys;
  /// Whether data is multiplied by data anywhere.
  bool has_products = false;
};

struct Polynomials {
  /// By number of rows.
  std::map<int64_t, Rows> rows;
  /// Of each value that has rows, where it is not 0.
  ir::NodeMap<int> degrees;
  /// For each reduction, product or scatter that sums over rows: how many.
  ir::NodeMap<int64_t> totals;

  int degree(const ir::Value& x) const;
};

Polynomials find_polynomials(const ir::Values& results);

}  // namespace tenfold::rewriting

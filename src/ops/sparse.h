// Compressed sparse matrices, as the three tensors that hold them.
#pragma once

#include "ops/indexing.h"

namespace tenfold::ops {

/// CSR, or with `by_columns` CSC. A line is a row of the first and a column of the second. Indices
/// may repeat and be in any order. The functions here trust the structure: see `checked_sparse`.
struct Sparse {
  Value data;
  Value indices;  ///< int32, with the extent of `data`.
  Value indptr;   ///< int32. Where each line starts, and then where the last one ends.
  Extent rows;
  Extent columns;
  bool by_columns = false;

  const Extent& lines() const { return by_columns ? columns : rows; }
  const Extent& line_length() const { return by_columns ? rows : columns; }
  Sparse transposed() const { return {data, indices, indptr, columns, rows, !by_columns}; }
  Sparse with_data(const Value& x) const { return {x, indices, indptr, rows, columns, by_columns}; }
};

/// The same matrix, from integers of any width and a structure that is checked when the graph runs.
/// As in SciPy, elements past the end of the last line are dropped.
Sparse checked_sparse(const Sparse& given);
/// The elements of a matrix that are not zero.
Sparse sparse_from_dense(const Value& x, bool by_columns);
/// From vectors of rows and of columns, which are NumPy's indices. Each line keeps the order given.
Sparse sparse_from_coordinates(const Value& data, const Values& places, const Shape& shape,
                               bool by_columns);
/// The row and the column of each stored element, as int64.
Values coordinates(const Sparse& a);
Value to_dense(const Sparse& a);

/// A change of format leaves the indices of each line in order.
Sparse in_format(const Sparse& a, bool by_columns);
/// With indices that rise along each line. Elements at a repeated index are added up.
Sparse tidied(const Sparse& a);
Sparse without_zeros(const Sparse& a);
/// Both tidied, in a's format, and storing every place that either stores. Dtypes are promoted.
std::pair<Sparse, Sparse> align_sparse(const Sparse& a, const Sparse& b);
/// The sum or the elementwise product, in a's format, with no zero stored. Dtypes are promoted.
Sparse combine_sparse(const Sparse& a, const Sparse& b, bool multiplies);
/// Along an axis, 0 or 1. Dtypes are promoted.
Sparse concatenate_sparse(const std::vector<Sparse>& blocks, int axis, bool by_columns);

/// The rows, or for axis 1 the columns, at a vector of NumPy's indices.
Sparse take_sparse(const Sparse& a, const Value& positions, int axis);
Sparse slice_sparse(const Sparse& a, const Slice& which, int axis);
/// `a[rows, columns]`, for NumPy's indices of one shape.
Value elements_at(const Sparse& a, const Value& rows, const Value& columns);

/// In a's format, with no zero stored. Dtypes are promoted.
Sparse sparse_matmul(const Sparse& a, const Sparse& b);
/// With a dense matrix or vector. Dtypes are promoted. This checks the structure as it goes.
Value sparse_product(const Sparse& given, const Value& b);
/// The elements of `x y^T` at the places of those that `pattern` stores.
Value sampled_product(const Sparse& pattern, const Value& x, const Value& y);
Value sampled_sparse_product(const Sparse& pattern, const Sparse& x, const Sparse& y);
/// The elements of `a` at the places of those that `pattern`, of the same format, stores.
Value resample(const Sparse& pattern, const Sparse& a);

}  // namespace tenfold::ops

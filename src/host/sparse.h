// Routines on compressed sparse matrices, whose inputs and results ops/sparse.cpp describes.
//
// A line is a row of a CSR matrix or a column of a CSC one. Its indices may repeat and be in any
// order. The routines trust the structure, which `sparse_check_routine` has seen. Only
// `sparse_product_routine` checks for itself.
#pragma once

#include "host/routines.h"

namespace tenfold::host {

/// The first two inputs.
struct Structure {
  explicit Structure(Inputs inputs)
      : indices(static_cast<const int32_t*>(inputs[0].data)),
        starts(static_cast<const int32_t*>(inputs[1].data)),
        stored(inputs[0].shape[0]),
        lines(inputs[1].shape[0] - 1) {}

  const int32_t* indices;
  const int32_t* starts;
  int64_t stored;
  int64_t lines;
};

template <class T>
struct Line {
  /// Whether each index is above the one before.
  bool rises() const {
    int falls = 0;
    for (int64_t i = 1; i < count; ++i) falls |= indices[i] <= indices[i - 1];
    return !falls;
  }

  const int32_t* indices;
  const T* data;
  int64_t count;
};

/// The first three inputs.
template <class T>
struct Compressed : Structure {
  explicit Compressed(Inputs inputs)
      : Structure(inputs), data(static_cast<const T*>(inputs[2].data)), dtype(inputs[2].dtype) {}
  Line<T> operator[](int64_t line) const {
    return {indices + starts[line], data + starts[line], starts[line + 1] - starts[line]};
  }

  const T* data;
  DType dtype;
};

// ---- With dense results

RoutinePointer sparse_check_routine();
RoutinePointer sparse_lines_routine();
RoutinePointer sparse_product_routine(bool by_columns);
RoutinePointer sampled_product_routine();
RoutinePointer sampled_sparse_product_routine();
RoutinePointer resample_routine();
RoutinePointer sparse_lookup_routine();

// ---- With a new matrix as their results: its indices, its indptr and its data

RoutinePointer sparse_compress_routine();
RoutinePointer sparse_tidy_routine();
RoutinePointer sparse_drop_zeros_routine();
RoutinePointer sparse_take_lines_routine();
/// On a new number for each index, or -1 to drop its elements.
RoutinePointer sparse_renumber_routine();
/// A fourth result is the second matrix's data.
RoutinePointer sparse_align_routine();
RoutinePointer sparse_combine_routine(bool multiplies);
RoutinePointer sparse_matmul_routine();

}  // namespace tenfold::host

// Products of a compressed sparse matrix and dense ones. A line is a row of a CSR matrix or a
// column of a CSC one. The structure was checked where the matrix entered the graph.
#include <numeric>

#include "host/matrices.h"
#include "host/simd/vector_kernels.h"

namespace tenfold::host {
namespace {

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
T sparse_dot(const T* weights, const int32_t* indices, int64_t count, const T* x, int64_t step) {
  T even{}, odd{};
  int64_t i = 0;
  for (; i + 1 < count; i += 2) {
    even += weights[i] * x[indices[i] * step];
    odd += weights[i + 1] * x[indices[i + 1] * step];
  }
  if (i < count) even += weights[i] * x[indices[i] * step];
  return even + odd;
}

/// For a matrix whose lines are rows.
template <class T>
void gather_product(const Structure& a, const T* data, const T* x, int64_t width, T* product) {
  for (int64_t line = 0; line < a.lines; ++line) {
    const int64_t first = a.starts[line], count = a.starts[line + 1] - first;
    if (width == 1) {
      product[line] = sparse_dot(data + first, a.indices + first, count, x, 1);
    } else if constexpr (std::is_floating_point_v<T>) {
      vector_kernels<T>().gather_rows(data + first, a.indices + first, count, x, width,
                                      product + line * width);
    } else {
      for (int64_t j = 0; j < width; ++j) {
        product[line * width + j] =
            sparse_dot(data + first, a.indices + first, count, x + j, width);
      }
    }
  }
}

/// For a matrix whose lines are columns.
template <class T>
void scatter_product(const Structure& a, const T* data, const T* x, int64_t width, T* product) {
  for (int64_t line = 0; line < a.lines; ++line) {
    const int64_t first = a.starts[line], end = a.starts[line + 1];
    if (width == 1) {
      const T factor = x[line];
      for (int64_t i = first; i < end; ++i) product[a.indices[i]] += data[i] * factor;
    } else if constexpr (std::is_floating_point_v<T>) {
      vector_kernels<T>().scatter_row(data + first, a.indices + first, end - first,
                                      x + line * width, width, product);
    } else {
      for (int64_t i = first; i < end; ++i) {
        T* row = product + a.indices[i] * width;
        for (int64_t j = 0; j < width; ++j) row[j] += data[i] * x[line * width + j];
      }
    }
  }
}

template <class T>
void sample_product(const Structure& a, const Matrices<T>& by_line, const T* by_index, T* samples) {
  const int64_t width = by_line.columns;
  for (int64_t line = 0; line < a.lines; ++line) {
    const int64_t first = a.starts[line], end = a.starts[line + 1];
    const T* row = by_line.data + line * width;
    if constexpr (std::is_floating_point_v<T>) {
      if (width > 3) {
        vector_kernels<T>().dot_rows(row, a.indices + first, end - first, by_index, width,
                                     samples + first);
        continue;
      }
    }
    for (int64_t i = first; i < end; ++i) {
      samples[i] = std::inner_product(row, row + width, by_index + a.indices[i] * width, T{});
    }
  }
}

/// Spreads each line of `a` over a dense one, from which the pattern picks.
template <class T>
void resample(const Structure& pattern, const Structure& a, const T* data, int64_t length,
              T* picked) {
  Scratch scratch;
  T* dense = scratch.take<T>(length);
  std::fill_n(dense, length, T{});
  for (int64_t line = 0; line < a.lines; ++line) {
    const int64_t first = a.starts[line], end = a.starts[line + 1];
    for (int64_t i = first; i < end; ++i) dense[a.indices[i]] += data[i];
    for (int64_t i = pattern.starts[line]; i < pattern.starts[line + 1]; ++i) {
      picked[i] = dense[pattern.indices[i]];
    }
    for (int64_t i = first; i < end; ++i) dense[a.indices[i]] = T{};
  }
}

}  // namespace

RoutinePointer sparse_check_routine() {
  return make_routine("sparse_check", [](Inputs inputs, ir::Results& results) {
    const Structure a(inputs);
    check_sparse_structure({a.indices, static_cast<size_t>(a.stored)},
                           {a.starts, static_cast<size_t>(a.lines + 1)},
                           *static_cast<const int64_t*>(inputs[2].data));
    *static_cast<bool*>(results.allocate(0, DType::Bool, {})) = true;
  });
}

void check_sparse_structure(std::span<const int32_t> indices, std::span<const int32_t> starts,
                            int64_t line_length) {
  int falls = 0;
  for (size_t i = 1; i < starts.size(); ++i) falls |= starts[i] < starts[i - 1];
  if (starts.empty() || starts.front() != 0 || falls || starts.back() != std::ssize(indices)) {
    fail(ErrorKind::Value, "a sparse matrix's indptr must rise from 0 to its {} stored elements",
         indices.size());
  }
  const auto last = static_cast<int32_t>(std::min<int64_t>(line_length - 1, INT32_MAX));
  int outside = 0;
  for (const int32_t index : indices) outside |= (index < 0) | (index > last);
  if (outside) {
    fail(ErrorKind::Index, "a sparse matrix has an index outside an axis of length {}",
         line_length);
  }
}

RoutinePointer sparse_lines_routine() {
  return make_routine("sparse_lines", [](Inputs inputs, ir::Results& results) {
    const Structure a(inputs);
    auto* lines = static_cast<int64_t*>(results.allocate(0, DType::Int64, inputs[0].shape));
    for (int64_t line = 0; line < a.lines; ++line) {
      std::fill(lines + a.starts[line], lines + a.starts[line + 1], line);
    }
  });
}

RoutinePointer sparse_product_routine(bool by_columns) {
  const std::string name = text("sparse_product {:d}", by_columns);
  return make_routine(name, [=](Inputs inputs, ir::Results& results) {
    visit_summed_type(inputs[2].dtype, [&]<class T>(T) {
      const Matrices<T> x(inputs[3]);
      const int64_t rows = *static_cast<const int64_t*>(inputs[4].data);
      T* product =
          static_cast<T*>(allocate_stack(results, 0, inputs[2].dtype, {}, {rows, x.columns}));
      std::fill_n(product, rows * x.columns, T{});
      (by_columns ? scatter_product<T> : gather_product<T>)(Structure(inputs),
                                                            static_cast<const T*>(inputs[2].data),
                                                            x.data, x.columns, product);
    });
  });
}

RoutinePointer sampled_product_routine() {
  return make_routine("sampled_product", [](Inputs inputs, ir::Results& results) {
    visit_summed_type(inputs[2].dtype, [&]<class T>(T) {
      sample_product(Structure(inputs), Matrices<T>(inputs[2]),
                     static_cast<const T*>(inputs[3].data),
                     static_cast<T*>(results.allocate(0, inputs[2].dtype, inputs[0].shape)));
    });
  });
}

RoutinePointer resample_routine() {
  return make_routine("resample", [](Inputs inputs, ir::Results& results) {
    visit_summed_type(inputs[4].dtype, [&]<class T>(T) {
      resample(Structure(inputs), Structure(inputs.subspan(2)),
               static_cast<const T*>(inputs[4].data), *static_cast<const int64_t*>(inputs[5].data),
               static_cast<T*>(results.allocate(0, inputs[4].dtype, inputs[0].shape)));
    });
  });
}

}  // namespace tenfold::host

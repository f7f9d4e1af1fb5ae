// The routines that read a sparse matrix and give dense results.
#include "host/sparse.h"

#include <array>
#include <numeric>

#include "host/matrices.h"
#include "host/simd/vector_kernels.h"

namespace tenfold::host {
namespace {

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

/// As `sample_product`, of the lines of sparse matrices. Those of `by_line` are spread in turn.
template <class T>
void sample_product(const Structure& a, const Compressed<T>& by_line, const Compressed<T>& by_index,
                    int64_t length, T* samples) {
  Scratch scratch;
  T* dense = scratch.take<T>(length);
  bool* is_stored = scratch.take<bool>(length);
  std::fill_n(dense, length, T{});
  std::fill_n(is_stored, length, false);
  for (int64_t line = 0; line < a.lines; ++line) {
    const Line<T> x = by_line[line];
    for (int64_t k = 0; k < x.count; ++k) {
      dense[x.indices[k]] += x.data[k];
      is_stored[x.indices[k]] = true;
    }
    for (int64_t i = a.starts[line]; i < a.starts[line + 1]; ++i) {
      const Line<T> y = by_index[a.indices[i]];
      T sum{};
      for (int64_t k = 0; k < y.count; ++k) {
        if (is_stored[y.indices[k]]) sum += dense[y.indices[k]] * y.data[k];
      }
      samples[i] = sum;
    }
    for (int64_t k = 0; k < x.count; ++k) {
      dense[x.indices[k]] = T{};
      is_stored[x.indices[k]] = false;
    }
  }
}

template <class T>
void look_up(const Compressed<T>& a, std::span<const int64_t> lines, const int64_t* indices,
             T* found) {
  constexpr int64_t kShortLine = 32;  // A plain scan is the faster up to here.
  enum class Order : uint8_t { Unknown, Rising, Other };
  Scratch scratch;
  auto* orders = scratch.take<Order>(a.lines);
  std::fill_n(orders, a.lines, Order::Unknown);
  for (size_t i = 0; i < lines.size(); ++i) {
    const Line<T> line = a[lines[i]];
    Order& order = orders[lines[i]];
    if (line.count > kShortLine && order == Order::Unknown)
      order = line.rises() ? Order::Rising : Order::Other;
    std::ranges::subrange candidates(line.indices, line.indices + line.count);
    if (order == Order::Rising) candidates = std::ranges::equal_range(candidates, indices[i]);
    T sum{};
    for (const int32_t& index : candidates) {
      const std::array term{T{}, line.data[&index - line.indices]};
      sum += term[index == indices[i]];
    }
    found[i] = sum;
  }
}

void check_structure(const Structure& a, int64_t line_length) {
  int falls = 0;
  for (int64_t i = 0; i < a.lines; ++i) falls |= a.starts[i + 1] < a.starts[i];
  if (a.lines < 0 || a.starts[0] != 0 || falls || a.starts[a.lines] != a.stored) {
    fail(ErrorKind::Value, "a sparse matrix's indptr must rise from 0 to its {} stored elements",
         a.stored);
  }
  const auto last = static_cast<int32_t>(std::min<int64_t>(line_length - 1, INT32_MAX));
  int outside = 0;
  for (int64_t i = 0; i < a.stored; ++i) outside |= (a.indices[i] < 0) | (a.indices[i] > last);
  if (outside) {
    fail(ErrorKind::Index, "a sparse matrix has an index outside an axis of length {}",
         line_length);
  }
}

}  // namespace

RoutinePointer sparse_check_routine() {
  return make_routine("sparse_check", [](Inputs inputs, ir::Results& results) {
    check_structure(Structure(inputs), *static_cast<const int64_t*>(inputs[2].data));
    *static_cast<bool*>(results.allocate(0, DType::Bool, {})) = true;
  });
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

RoutinePointer sampled_sparse_product_routine() {
  return make_routine("sampled_sparse_product", [](Inputs inputs, ir::Results& results) {
    visit_summed_type(inputs[4].dtype, [&]<class T>(T) {
      sample_product(Structure(inputs), Compressed<T>(inputs.subspan(2)),
                     Compressed<T>(inputs.subspan(5)), *static_cast<const int64_t*>(inputs[8].data),
                     static_cast<T*>(results.allocate(0, inputs[4].dtype, inputs[0].shape)));
    });
  });
}

RoutinePointer sparse_lookup_routine() {
  return make_routine("sparse_lookup", [](Inputs inputs, ir::Results& results) {
    visit_summed_type(inputs[2].dtype, [&]<class T>(T) {
      look_up(Compressed<T>(inputs),
              {static_cast<const int64_t*>(inputs[3].data), static_cast<size_t>(inputs[3].size())},
              static_cast<const int64_t*>(inputs[4].data),
              static_cast<T*>(results.allocate(0, inputs[2].dtype, inputs[3].shape)));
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

// The routines that read a sparse matrix and give dense results.
#include "host/sparse.h"

#include <array>
#include <numeric>

#include "host/matrices.h"
#include "host/simd/index_kernels.h"
#include "host/simd/vector_kernels.h"

namespace tenfold::host {
namespace {

void check_starts(const Structure& a) {
  int falls = 0;
  for (int64_t i = 0; i < a.lines; ++i) falls |= a.starts[i + 1] < a.starts[i];
  if (a.lines < 0 || a.starts[0] != 0 || falls || a.starts[a.lines] != a.stored) {
    fail(ErrorKind::Value, "a sparse matrix's indptr must rise from 0 to its {} stored elements",
         a.stored);
  }
}

[[noreturn, gnu::noinline]] void refuse_index(int64_t line_length) {
  fail(ErrorKind::Index, "a sparse matrix has an index outside an axis of length {}", line_length);
}

void check_indices(const Structure& a, int64_t line_length) {
  if (!are_all_below(a.indices, a.stored, line_length)) refuse_index(line_length);
}

/// For a product with a vector, which tests each index as it uses it. That is nearly free, whereas
/// a pass of its own would add a tenth.
template <class T>
struct Elements {
  int64_t index(int64_t i) const {
    const int64_t found = a.indices[i];
    if (static_cast<uint64_t>(found) >= static_cast<uint64_t>(line_length))
      refuse_index(line_length);
    return found;
  }

  /// Elements that outgrow the cache are fetched for one use, which leaves it to the vector.
  void prefetch(int64_t now) const {
    constexpr int64_t kLine = 64 / sizeof(T), kAhead = 256, kMostInCache = int64_t{1} << 21;
    if (a.stored <= kMostInCache) return;
    __builtin_prefetch(a.indices + now + kAhead, 0, 0);
    __builtin_prefetch(a.data + now + kAhead, 0, 0);
    __builtin_prefetch(a.data + now + kAhead + kLine, 0, 0);
  }

  Compressed<T> a;
  int64_t line_length;
};

/// For a matrix whose lines are rows.
template <class T>
[[gnu::noinline]] void gather_vector(const Elements<T> elements, const T* x, T* product) {
  const Compressed<T>& a = elements.a;
  for (int64_t line = 0, i = 0; line < a.lines; ++line) {
    const int64_t end = a.starts[line + 1];
    elements.prefetch(i);
    T even{}, odd{};
    for (; i + 1 < end; i += 2) {
      even += a.data[i] * x[elements.index(i)];
      odd += a.data[i + 1] * x[elements.index(i + 1)];
    }
    if (i < end) even += a.data[i] * x[elements.index(i)];
    product[line] = even + odd;
    i = end;
  }
}

/// For a matrix whose lines are columns.
template <class T>
[[gnu::noinline]] void scatter_vector(const Elements<T> elements, const T* x, T* product) {
  const Compressed<T>& a = elements.a;
  for (int64_t line = 0, i = 0; line < a.lines; ++line) {
    const T factor = x[line];
    elements.prefetch(i);
    for (const int64_t end = a.starts[line + 1]; i < end; ++i) {
      product[elements.index(i)] += a.data[i] * factor;
    }
  }
}

template <class T>
void add_matrix_product(const Compressed<T>& a, bool by_columns, const T* x, int64_t width,
                        T* product) {
  for (int64_t number = 0; number < a.lines; ++number) {
    const Line<T> line = a[number];
    const T* source = by_columns ? x + number * width : x;
    T* target = by_columns ? product : product + number * width;
    if constexpr (std::is_floating_point_v<T>) {
      const VectorKernels<T>& kernels = vector_kernels<T>();
      (by_columns ? kernels.scatter_row : kernels.gather_rows)(line.data, line.indices, line.count,
                                                               source, width, target);
    } else {
      for (int64_t k = 0; k < line.count; ++k) {
        const int64_t other = line.indices[k] * width, from = by_columns ? 0 : other;
        for (int64_t j = 0; j < width; ++j)
          target[other - from + j] += line.data[k] * source[from + j];
      }
    }
  }
}

template <class T>
void multiply(const Compressed<T>& a, bool by_columns, const Matrices<T>& x, int64_t rows,
              T* product) {
  check_starts(a);
  if (x.columns == 1 && !by_columns) return gather_vector<T>({a, x.rows}, x.data, product);
  std::fill_n(product, rows * x.columns, T{});
  if (x.columns == 1) return scatter_vector<T>({a, rows}, x.data, product);
  check_indices(a, by_columns ? rows : x.rows);
  add_matrix_product(a, by_columns, x.data, x.columns, product);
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

}  // namespace

RoutinePointer sparse_check_routine() {
  return make_routine("sparse_check", [](Inputs inputs, ir::Results& results) {
    check_starts(Structure(inputs));
    check_indices(Structure(inputs), *static_cast<const int64_t*>(inputs[2].data));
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
      multiply(Compressed<T>(inputs), by_columns, x, rows, product);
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

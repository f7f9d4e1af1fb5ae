// The routines that make a sparse matrix.
#include <array>
#include <numeric>

#include "host/matrices.h"
#include "host/sparse.h"

namespace tenfold::host {
namespace {

int32_t narrowed(int64_t count) {
  if (count > INT32_MAX) fail(ErrorKind::Value, "a sparse matrix is too large for 32-bit indices");
  return static_cast<int32_t>(count);
}

template <class T>
T* allocate_vector(ir::Results& results, size_t position, DType dtype, int64_t length) {
  return static_cast<T*>(allocate_stack(results, position, dtype, {}, {length}));
}

/// Writes a matrix line by line, when only a limit on its elements is known.
template <class T>
class Assembly {
 public:
  Assembly(Scratch& scratch, int64_t lines, int64_t limit, ir::Results& results)
      : results_(results),
        // `add_if` also writes an element that does not stay.
        indices_(scratch.take<int32_t>(limit + 1)),
        data_(scratch.take<T>(limit + 1)),
        end_of_line_(allocate_vector<int32_t>(results, 1, DType::Int32, lines + 1)) {
    *end_of_line_ = 0;
  }

  int64_t count() const { return count_; }
  void add(int32_t index, T value) {
    indices_[count_] = index;
    data_[count_++] = value;
  }
  void add_if(bool stays, int32_t index, T value) {
    add(index, value);
    count_ -= !stays;
  }
  void add_unless_zero(int32_t index, T value) { add_if(value != T{}, index, value); }
  void add(const Line<T>& line) {
    std::copy_n(line.indices, line.count, indices_ + count_);
    std::copy_n(line.data, line.count, data_ + count_);
    count_ += line.count;
  }
  void end_line() { *++end_of_line_ = narrowed(count_); }
  void finish(DType dtype) const {
    std::copy_n(indices_, count_, allocate_vector<int32_t>(results_, 0, DType::Int32, count_));
    std::copy_n(data_, count_, allocate_vector<T>(results_, 2, dtype, count_));
  }

 private:
  ir::Results& results_;
  int32_t* indices_;
  T* data_;
  int32_t* end_of_line_;
  int64_t count_ = 0;
};

/// Gives lines whose indices rise, adding up the elements at a repeated index.
template <class T>
class Tidier {
 public:
  /// The result lasts until the next call.
  Line<T> operator()(const Line<T>& line) {
    if (line.rises()) return line;
    order_.resize(line.count);
    for (int32_t i = 0; i < line.count; ++i) order_[i] = {line.indices[i], i};
    std::ranges::sort(order_);
    indices_.clear();
    data_.clear();
    for (const auto& [index, position] : order_) {
      if (!indices_.empty() && indices_.back() == index) {
        data_.back() += line.data[position];
      } else {
        indices_.push_back(index);
        data_.push_back(line.data[position]);
      }
    }
    return {indices_.data(), data_.data(), std::ssize(indices_)};
  }

 private:
  std::vector<std::pair<int32_t, int32_t>> order_;
  std::vector<int32_t> indices_;
  std::vector<T> data_;
};

/// Calls `meet(index, x, y)` at each place that either matrix stores, in order.
template <class T, class Meet>
void merge(const Compressed<T>& first, const Compressed<T>& second, Assembly<T>& assembly,
           const Meet& meet) {
  Tidier<T> tidy_first, tidy_second;
  for (int64_t line = 0; line < first.lines; ++line) {
    const Line<T> a = tidy_first(first[line]), b = tidy_second(second[line]);
    int64_t i = 0, j = 0;
    // Which line is ahead is a coin toss, so the loop indexes and does not branch.
    while (i < a.count && j < b.count) {
      const int32_t left = a.indices[i], right = b.indices[j];
      const bool in_a = left <= right, in_b = right <= left;
      const std::array from_a{T{}, a.data[i]}, from_b{T{}, b.data[j]};
      meet(std::min(left, right), from_a[in_a], from_b[in_b]);
      i += in_a;
      j += in_b;
    }
    for (; i < a.count; ++i) meet(a.indices[i], a.data[i], T{});
    for (; j < b.count; ++j) meet(b.indices[j], T{}, b.data[j]);
    assembly.end_line();
  }
}

/// How many elements a product can store. Lines of `a` pick lines of `b`, which have this length.
int64_t product_limit(const Structure& a, const Structure& b, int64_t length) {
  Scratch scratch;
  auto* seen_in = scratch.take<int64_t>(length);
  std::fill_n(seen_in, length, -1);
  int64_t limit = 0;
  for (int64_t line = 0; line < a.lines; ++line) {
    for (int64_t i = a.starts[line]; i < a.starts[line + 1]; ++i) {
      for (int64_t j = b.starts[a.indices[i]]; j < b.starts[a.indices[i] + 1]; ++j) {
        limit += std::exchange(seen_in[b.indices[j]], line) != line;
      }
    }
  }
  return narrowed(limit);
}

/// Gustavson's method: each line is summed in a dense one, of which only what it met is read.
template <class T>
void multiply(const Compressed<T>& a, const Compressed<T>& b, int64_t length, Scratch& scratch,
              Assembly<T>& assembly) {
  T* sums = scratch.take<T>(length);
  auto* is_met = scratch.take<bool>(length);
  auto* met = scratch.take<int32_t>(length + 1);
  std::fill_n(sums, length, T{});
  std::fill_n(is_met, length, false);
  for (int64_t line = 0; line < a.lines; ++line) {
    int64_t count = 0;
    for (int64_t i = a.starts[line]; i < a.starts[line + 1]; ++i) {
      const Line<T> picked = b[a.indices[i]];
      const T factor = a.data[i];
      for (int64_t j = 0; j < picked.count; ++j) {
        const int32_t index = met[count] = picked.indices[j];
        sums[index] += factor * picked.data[j];
        count += !std::exchange(is_met[index], true);
      }
    }
    // Latest first, which is SciPy's order.
    while (count-- > 0) {
      assembly.add_unless_zero(met[count], std::exchange(sums[met[count]], T{}));
      is_met[met[count]] = false;
    }
    assembly.end_line();
  }
}

/// `run` gets the first matrix, the inputs after it, and the results.
template <class Run>
RoutinePointer make_sparse_routine(std::string name, Run run) {
  return make_routine(std::move(name), [run](Inputs inputs, ir::Results& results) {
    visit_summed_type(inputs[2].dtype,
                      [&]<class T>(T) { run(Compressed<T>(inputs), inputs.subspan(3), results); });
  });
}

}  // namespace

RoutinePointer sparse_compress_routine() {
  return make_routine("sparse_compress", [](Inputs inputs, ir::Results& results) {
    const auto* lines = static_cast<const int64_t*>(inputs[0].data);
    const auto* given = static_cast<const int64_t*>(inputs[1].data);
    const int64_t count = narrowed(inputs[0].size());
    const int64_t line_count = *static_cast<const int64_t*>(inputs[3].data);
    auto* indices = allocate_vector<int32_t>(results, 0, DType::Int32, count);
    auto* starts = allocate_vector<int32_t>(results, 1, DType::Int32, line_count + 1);
    // A counting sort. `ends` begins as each line's start, and moves on as the line fills.
    std::fill_n(starts, line_count + 1, 0);
    int32_t* ends = starts + 1;
    for (int64_t i = 0; i < count; ++i) ++ends[lines[i]];
    std::exclusive_scan(ends, ends + line_count, ends, 0);
    visit_summed_type(inputs[2].dtype, [&]<class T>(T) {
      T* data = allocate_vector<T>(results, 2, inputs[2].dtype, count);
      for (int64_t i = 0; i < count; ++i) {
        const int32_t place = ends[lines[i]]++;
        indices[place] = narrowed(given[i]);
        data[place] = static_cast<const T*>(inputs[2].data)[i];
      }
    });
  });
}

RoutinePointer sparse_tidy_routine() {
  const auto run = []<class T>(const Compressed<T>& a, Inputs, ir::Results& results) {
    Scratch scratch;
    Assembly<T> assembly(scratch, a.lines, a.stored, results);
    Tidier<T> tidy;
    for (int64_t line = 0; line < a.lines; ++line) {
      assembly.add(tidy(a[line]));
      assembly.end_line();
    }
    assembly.finish(a.dtype);
  };
  return make_sparse_routine("sparse_tidy", run);
}

RoutinePointer sparse_drop_zeros_routine() {
  const auto run = []<class T>(const Compressed<T>& a, Inputs, ir::Results& results) {
    Scratch scratch;
    Assembly<T> assembly(scratch, a.lines, a.stored, results);
    for (int64_t line = 0; line < a.lines; ++line) {
      const Line<T> given = a[line];
      for (int64_t i = 0; i < given.count; ++i) {
        assembly.add_unless_zero(given.indices[i], given.data[i]);
      }
      assembly.end_line();
    }
    assembly.finish(a.dtype);
  };
  return make_sparse_routine("sparse_drop_zeros", run);
}

RoutinePointer sparse_take_lines_routine() {
  const auto run = []<class T>(const Compressed<T>& a, Inputs rest, ir::Results& results) {
    const std::span lines(static_cast<const int64_t*>(rest[0].data), rest[0].size());
    int64_t count = 0;
    for (const int64_t line : lines) count = narrowed(count + a[line].count);
    Scratch scratch;
    Assembly<T> assembly(scratch, std::ssize(lines), count, results);
    for (const int64_t line : lines) {
      assembly.add(a[line]);
      assembly.end_line();
    }
    assembly.finish(a.dtype);
  };
  return make_sparse_routine("sparse_take_lines", run);
}

RoutinePointer sparse_renumber_routine() {
  const auto run = []<class T>(const Compressed<T>& a, Inputs rest, ir::Results& results) {
    const auto* numbers = static_cast<const int32_t*>(rest[0].data);
    Scratch scratch;
    Assembly<T> assembly(scratch, a.lines, a.stored, results);
    for (int64_t line = 0; line < a.lines; ++line) {
      const Line<T> given = a[line];
      for (int64_t i = 0; i < given.count; ++i) {
        const int32_t index = numbers[given.indices[i]];
        assembly.add_if(index >= 0, index, given.data[i]);
      }
      assembly.end_line();
    }
    assembly.finish(a.dtype);
  };
  return make_sparse_routine("sparse_renumber", run);
}

RoutinePointer sparse_align_routine() {
  const auto run = []<class T>(const Compressed<T>& a, Inputs rest, ir::Results& results) {
    const Compressed<T> b(rest);
    Scratch scratch;
    Assembly<T> assembly(scratch, a.lines, a.stored + b.stored, results);
    T* others = scratch.take<T>(a.stored + b.stored);
    merge(a, b, assembly, [&](int32_t index, T x, T y) {
      others[assembly.count()] = y;
      assembly.add(index, x);
    });
    assembly.finish(a.dtype);
    const int64_t count = assembly.count();
    std::copy_n(others, count, allocate_vector<T>(results, 3, a.dtype, count));
  };
  return make_sparse_routine("sparse_align", run);
}

RoutinePointer sparse_combine_routine(bool multiplies) {
  const auto run = [=]<class T>(const Compressed<T>& a, Inputs rest, ir::Results& results) {
    const Compressed<T> b(rest);
    Scratch scratch;
    Assembly<T> assembly(scratch, a.lines, a.stored + b.stored, results);
    merge(a, b, assembly, [&](int32_t index, T x, T y) {
      assembly.add_unless_zero(index, multiplies ? x * y : x + y);
    });
    assembly.finish(a.dtype);
  };
  return make_sparse_routine(multiplies ? "sparse_multiply" : "sparse_add", run);
}

RoutinePointer sparse_matmul_routine() {
  const auto run = []<class T>(const Compressed<T>& a, Inputs rest, ir::Results& results) {
    const Compressed<T> b(rest);
    const int64_t length = *static_cast<const int64_t*>(rest[3].data);
    const int64_t limit = product_limit(a, b, length);
    Scratch scratch;
    Assembly<T> assembly(scratch, a.lines, limit, results);
    multiply(a, b, length, scratch, assembly);
    assembly.finish(a.dtype);
  };
  return make_sparse_routine("sparse_matmul", run);
}

}  // namespace tenfold::host

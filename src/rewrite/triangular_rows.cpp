#include "rewrite/triangular_rows.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "support/memory.h"
#include "support/real_types.h"

namespace tenfold::rewriting {
namespace {

constexpr int64_t kBlockRows = 512, kChains = 8;
constexpr double kLargest = 1e100, kSmallest = 1e-100;

/// The rows by group.
struct Grouping {
  /// Empty if there is one group.
  std::vector<int64_t> order;
  /// Where each group starts in that order, and then the number of rows.
  std::vector<int64_t> starts;

  int64_t row(int64_t position) const { return order.empty() ? position : order[position]; }
};

std::optional<Grouping> group_by(const std::vector<Array>& keys, int64_t rows, int64_t most) {
  if (keys.empty()) return Grouping{{}, {0, rows}};
  std::vector<int64_t> groups(rows);
  int64_t count = 1;
  for (const Array& key : keys) {
    std::unordered_map<int64_t, int64_t> numbers;
    for (int64_t i = 0; i < rows; ++i) {
      int64_t pair = 0;
      if (__builtin_mul_overflow(key.data<int64_t>()[i], count, &pair)) return std::nullopt;
      groups[i] = numbers.try_emplace(pair + groups[i], numbers.size()).first->second;
      if (std::ssize(numbers) > most) return std::nullopt;
    }
    count = std::ssize(numbers);
  }
  Grouping grouping{std::vector<int64_t>(rows), std::vector<int64_t>(count + 1)};
  for (const int64_t group : groups) ++grouping.starts[group + 1];
  std::partial_sum(grouping.starts.begin(), grouping.starts.end(), grouping.starts.begin());
  std::vector<int64_t> next = grouping.starts;
  for (int64_t i = 0; i < rows; ++i) grouping.order[next[groups[i]]++] = i;
  return grouping;
}

/// Calls `visit(first, step)` with the place of each column, in an array of this shape.
template <class Visit>
void for_each_column(std::span<const int64_t> shape, int axis, const Visit& visit) {
  const auto size_of = [](auto extents) { return ArrayView{nullptr, DType::Bool, extents}.size(); };
  const int64_t step = size_of(shape.subspan(axis + 1)), slab = step * shape[axis];
  for (int64_t start = 0; start < size_of(shape); start += slab) {
    for (int64_t i = 0; i < step; ++i) visit(start + i, step);
  }
}

/// Some rows of every column, padded with zeros to a whole number of chains.
class Block {
 public:
  explicit Block(int64_t columns) : columns_(columns), largest_(columns) {}

  void load(const Table& table, const Grouping& grouping, int64_t top, int64_t height) {
    height_ = static_cast<int64_t>(align_up(height, kChains));
    size_t j = 0;
    for (const Columns& array : table.arrays) {
      visit_real_type(array.data.dtype(), [&]<class T>(T) {
        for_each_column(array.data.shape(), array.axis, [&](int64_t first, int64_t step) {
          const T* source = static_cast<const T*>(array.data.raw()) + first;
          Column& column = columns_[j];
          double most = largest_[j];
          for (int64_t i = 0; i < height; ++i) {
            column[i] = static_cast<double>(source[grouping.row(top + i) * step]);
            most = std::max(most, std::abs(column[i]));
          }
          std::fill(column.begin() + height, column.begin() + height_, 0);
          largest_[j++] = most;
        });
      });
    }
  }

  /// Householder's reflections fold the rows into the row-major triangle above them.
  void fold_into(double* triangle) {
    const size_t count = columns_.size();
    for (size_t j = 0; j < count; ++j) {
      double* row = triangle + j * count;
      const Column& below = columns_[j];
      const double square = dot(below, below);
      if (square < kSmallest * kSmallest * kSmallest) continue;
      const double length = std::copysign(std::sqrt(row[j] * row[j] + square), row[j]);
      const double head = row[j] + length;
      for (size_t k = j + 1; k < count; ++k) {
        const double weight = (head * row[k] + dot(below, columns_[k])) / (head * length);
        row[k] -= weight * head;
        for (int64_t i = 0; i < height_; ++i) columns_[k][i] -= weight * below[i];
      }
      row[j] = -length;
    }
  }

  void copy_to(double* rows, int64_t height) const {
    for (int64_t i = 0; i < height; ++i) {
      for (const Column& column : columns_) *rows++ = column[i];
    }
  }

  bool has_seen_extremes() const {
    return std::ranges::any_of(largest_,
                               [](double x) { return x > kLargest || (x > 0 && x < kSmallest); });
  }

 private:
  using Column = std::array<double, kBlockRows>;

  /// In several chains, which the compiler may not choose by itself.
  double dot(const Column& a, const Column& b) const {
    std::array<double, kChains> sums{};
    for (int64_t i = 0; i < height_; i += kChains) {
      for (int64_t j = 0; j < kChains; ++j) sums[j] += a[i + j] * b[i + j];
    }
    return std::reduce(sums.begin(), sums.end());
  }

  std::vector<Column> columns_;
  std::vector<double> largest_;
  int64_t height_ = 0;
};

/// Reflections change each element of a column by about epsilon times their root mean square.
void estimate_doubts(const double* triangle, int64_t width, double* doubts) {
  for (int64_t j = 0; j < width; ++j) {
    double square = 0;
    for (int64_t i = 0; i <= j; ++i) square += triangle[i * width + j] * triangle[i * width + j];
    const double size = std::sqrt(square / static_cast<double>(width));
    for (int64_t i = 0; i < width; ++i) doubts[i * width + j] = size;
  }
}

/// An array like the one given, with the columns of a row-major matrix from `j` on.
Array array_like(const Columns& like, const std::vector<double>& matrix, int64_t width, int64_t j) {
  const int64_t rows = std::ssize(matrix) / width;
  std::vector<int64_t> shape = like.data.shape();
  shape[like.axis] = rows;
  Array array(DType::Float64, shape);
  for_each_column(shape, like.axis, [&](int64_t first, int64_t step) {
    for (int64_t i = 0; i < rows; ++i)
      array.data<double>()[first + i * step] = matrix[i * width + j];
    ++j;
  });
  return array;
}

}  // namespace

std::optional<Table> triangular_rows(const Table& table, int64_t most_rows) {
  const int64_t rows = table.arrays[0].data.shape()[table.arrays[0].axis];
  int64_t width = 0;
  for (const Columns& array : table.arrays) width += array.data.size() / rows;
  const auto grouping = group_by(table.keys, rows, most_rows);
  if (!grouping || width > kBlockRows) return std::nullopt;
  const std::vector<int64_t>& starts = grouping->starts;
  // For each row that is left, one of its group's.
  std::vector<int64_t> origins;
  for (size_t i = 1; i < starts.size(); ++i) {
    origins.insert(origins.end(), std::min(starts[i] - starts[i - 1], width),
                   grouping->row(starts[i - 1]));
  }
  if (std::ssize(origins) > most_rows) return std::nullopt;

  std::vector<double> matrix(origins.size() * width), doubts(matrix.size());
  double* next = matrix.data();
  Block block(width);
  for (size_t i = 1; i < starts.size(); ++i) {
    const int64_t size = starts[i] - starts[i - 1];
    for (int64_t top = starts[i - 1]; top < starts[i]; top += kBlockRows) {
      block.load(table, *grouping, top, std::min(kBlockRows, starts[i] - top));
      size > width ? block.fold_into(next) : block.copy_to(next, size);
    }
    if (size > width) estimate_doubts(next, width, &doubts[next - matrix.data()]);
    next += std::min(size, width) * width;
  }
  const auto is_finite = [](double x) { return std::isfinite(x); };
  if (block.has_seen_extremes() || !std::ranges::all_of(matrix, is_finite)) return std::nullopt;

  Table result;
  for (int64_t j = 0; const Columns& array : table.arrays) {
    result.arrays.push_back(
        {array_like(array, matrix, width, j), array.axis, array_like(array, doubts, width, j)});
    j += array.data.size() / rows;
  }
  for (const Array& key : table.keys) {
    const Array& kept = result.keys.emplace_back(DType::Int64, std::vector{std::ssize(origins)});
    std::ranges::transform(origins, kept.data<int64_t>(),
                           [&](int64_t row) { return key.data<int64_t>()[row]; });
  }
  return result;
}

}  // namespace tenfold::rewriting

#include "rewrite/triangular_rows.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "support/memory.h"
#include "support/real_types.h"

namespace tenfold::rewriting {
namespace {

constexpr int64_t kBlockRows = 512;
constexpr double kLargest = 1e100, kSmallest = 1e-100;

using Block = std::array<double, kBlockRows>;

/// In several chains, which the compiler may not choose by itself.
double dot(const Block& a, const Block& b) {
  std::array<double, 8> sums{};
  for (size_t i = 0; i < a.size(); i += sums.size()) {
    for (size_t j = 0; j < sums.size(); ++j) sums[j] += a[i + j] * b[i + j];
  }
  return std::reduce(sums.begin(), sums.end());
}

/// Householder's reflections fold a block of rows into the row-major triangle above it.
void absorb(std::vector<Block>& columns, std::vector<double>& triangle) {
  const size_t count = columns.size();
  for (size_t j = 0; j < count; ++j) {
    double* row = &triangle[j * count];
    const Block& below = columns[j];
    const double square = dot(below, below);
    if (square < kSmallest * kSmallest * kSmallest) continue;
    const double length = std::copysign(std::sqrt(row[j] * row[j] + square), row[j]);
    const double head = row[j] + length;
    for (size_t k = j + 1; k < count; ++k) {
      const double weight = (head * row[k] + dot(below, columns[k])) / (head * length);
      row[k] -= weight * head;
      for (size_t i = 0; i < below.size(); ++i) columns[k][i] -= weight * below[i];
    }
    row[j] = -length;
  }
}

/// Calls `visit(first, step)` with the place of each column, in an array of this shape.
template <class Visit>
void for_each_column(std::span<const int64_t> shape, int axis, const Visit& visit) {
  const int64_t step = dense_strides(shape)[axis], slab = step * shape[axis];
  const int64_t size = shape[0] * dense_strides(shape)[0];
  for (int64_t start = 0; start < size; start += slab) {
    for (int64_t i = 0; i < step; ++i) visit(start + i, step);
  }
}

}  // namespace

std::optional<std::vector<Array>> triangular_rows(const std::vector<Columns>& arrays) {
  const int64_t rows = arrays[0].data.shape()[arrays[0].axis];
  int64_t count = 0;
  for (const Columns& array : arrays) count += array.data.size() / rows;
  std::vector<Block> columns(count);
  std::vector<double> triangle(count * count), largest(count);
  for (int64_t top = 0; top < rows; top += kBlockRows) {
    const int64_t height = std::min(kBlockRows, rows - top);
    size_t j = 0;
    for (const Columns& array : arrays) {
      visit_real_type(array.data.dtype(), [&]<class T>(T) {
        for_each_column(array.data.shape(), array.axis, [&](int64_t first, int64_t step) {
          const T* source = static_cast<const T*>(array.data.raw()) + first + top * step;
          Block& column = columns[j];
          double most = largest[j];
          for (int64_t i = 0; i < height; ++i) {
            column[i] = static_cast<double>(source[i * step]);
            most = std::max(most, std::abs(column[i]));
          }
          std::fill(column.begin() + height, column.end(), 0);
          largest[j++] = most;
        });
      });
    }
    absorb(columns, triangle);
  }
  const auto is_extreme = [](double x) { return x > kLargest || (x > 0 && x < kSmallest); };
  const auto is_finite = [](double x) { return std::isfinite(x); };
  if (std::ranges::any_of(largest, is_extreme) || !std::ranges::all_of(triangle, is_finite))
    return std::nullopt;

  std::vector<Array> parts;
  int64_t j = 0;
  for (const Columns& array : arrays) {
    std::vector<int64_t> shape = array.data.shape();
    shape[array.axis] = count;
    double* target = parts.emplace_back(DType::Float64, shape).data<double>();
    for_each_column(shape, array.axis, [&](int64_t first, int64_t step) {
      for (int64_t i = 0; i < count; ++i) target[first + i * step] = triangle[i * count + j];
      ++j;
    });
  }
  return parts;
}

}  // namespace tenfold::rewriting

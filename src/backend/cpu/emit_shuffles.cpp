#include "backend/cpu/emit_shuffles.h"

#include <llvm/Analysis/VectorUtils.h>

#include <array>
#include <bit>

namespace tenfold::cpu {
namespace {

using llvm::Value;

/// `count` parts of `length` lanes, which start `stride` apart in the vectors laid end to end.
Registers cut(Builder& b, const Registers& vectors, int count, int stride, int length) {
  Value* whole = llvm::concatenateVectors(b, vectors);
  Registers parts;
  for (int i = 0; i < count; ++i) {
    parts.push_back(
        b.CreateShuffleVector(whole, llvm::createSequentialMask(i * stride, length, 0)));
  }
  return parts;
}

/// The inverse of `deinterleave`, for a power of two.
Registers interleave(Builder& b, const Registers& columns) {
  if (columns.size() == 1) return columns;
  std::array<Registers, 2> halves;
  for (size_t i = 0; i < columns.size(); ++i) halves[i % 2].push_back(columns[i]);
  const Registers even = interleave(b, halves[0]), odd = interleave(b, halves[1]);
  const int width = width_of(columns[0]);
  const auto mask = llvm::createInterleaveMask(width, 2);
  Registers rows;
  for (size_t i = 0; i < even.size(); ++i) {
    rows.push_back(b.CreateShuffleVector(even[i], odd[i], llvm::ArrayRef(mask).take_front(width)));
    rows.push_back(b.CreateShuffleVector(even[i], odd[i], llvm::ArrayRef(mask).take_back(width)));
  }
  return rows;
}

}  // namespace

Registers deinterleave(Builder& b, const Registers& rows) {
  const int count = static_cast<int>(rows.size()), width = width_of(rows[0]);
  if (count == 1) return rows;
  Registers columns(count);
  if (count % 2 == 0) {
    for (const int parity : {0, 1}) {
      Registers half;
      for (int i = 0; i < count; i += 2) {
        half.push_back(
            b.CreateShuffleVector(rows[i], rows[i + 1], llvm::createStrideMask(parity, 2, width)));
      }
      half = deinterleave(b, half);
      for (int i = 0; i < count / 2; ++i) columns[2 * i + parity] = half[i];
    }
    return columns;
  }
  // With an odd count, a column has a different lane in each vector. So blends, which are cheap,
  // collect it, and one permutation sorts it.
  for (int column = 0; column < count; ++column) {
    Value* blend = rows[0];
    llvm::SmallVector<int> order;
    for (int row = 0; row < width; ++row) order.push_back((row * count + column) % width);
    for (int i = 1; i < count; ++i) {
      llvm::SmallVector<int> mask;
      for (int lane = 0; lane < width; ++lane)
        mask.push_back((i * width + lane) % count == column ? width + lane : lane);
      blend = b.CreateShuffleVector(blend, rows[i], mask);
    }
    columns[column] = b.CreateShuffleVector(blend, order);
  }
  return columns;
}

Registers columns_of(Builder& b, const Registers& rows) {
  const int width = static_cast<int>(rows.size()), count = width_of(rows[0]);
  const auto padded = static_cast<int>(std::bit_ceil<unsigned>(count));
  Registers wide;
  for (Value* row : rows)
    wide.push_back(
        b.CreateShuffleVector(row, llvm::createSequentialMask(0, count, padded - count)));
  Registers columns = deinterleave(b, cut(b, wide, padded, width, width));
  columns.truncate(count);
  return columns;
}

Registers rows_of(Builder& b, Registers columns) {
  const int width = width_of(columns[0]), count = static_cast<int>(columns.size());
  columns.resize(std::bit_ceil(columns.size()), llvm::PoisonValue::get(columns[0]->getType()));
  return cut(b, interleave(b, columns), width, static_cast<int>(columns.size()), count);
}

}  // namespace tenfold::cpu

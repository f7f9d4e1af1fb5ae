// One real number with its dtype, and the exact meaning of the basic operations.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "graph/op.h"
#include "tenfold/dtype.h"

namespace tenfold::ir {

struct Scalar {
  DType dtype = DType::Float64;
  /// An integer's value, or the bits of a float widened to double.
  int64_t bits = 0;

  /// Converts as `Cast` does.
  static Scalar of(DType dtype, double value);
  static Scalar of_integer(DType dtype, int64_t value);
  static Scalar load(DType dtype, const void* source);
  /// The value that leaves any other unchanged under `combine`.
  static Scalar identity(Combine combine, DType dtype);

  void store(void* destination) const;
  double to_double() const;
  std::string to_string() const;
  bool operator==(const Scalar&) const = default;
};

/// Whether `apply` and `apply_each` take `op`: all basic operations that need no attributes.
bool is_plain_basic(Op op);

Scalar apply(Op op, DType result, std::span<const Scalar> operands);

/// Dense elements, or one element for all if `repeats`.
struct Column {
  const void* data;
  DType dtype;
  bool repeats = false;
};

/// `apply` on `count` elements. `destination` may be the first operand.
void apply_each(Op op, DType result, std::span<const Column> operands, void* destination,
                int64_t count);

}  // namespace tenfold::ir

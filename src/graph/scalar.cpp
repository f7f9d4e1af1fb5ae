// Every basic operation is total, so that any back end may compute a lane that it will discard:
// integers wrap, division by zero gives 0, and a float out of an integer's range saturates.
//
// Elements are widened to 64 bits in blocks, computed there, and narrowed again. That rounds
// correctly for all but Fma and the casts of large integers, which take care of themselves.
#include "graph/scalar.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "support/real_types.h"
#include "support/text.h"

namespace tenfold::ir {
namespace {

constexpr int64_t kBlock = 256;

double real(int64_t bits) { return std::bit_cast<double>(bits); }
int64_t bits_of(double value) { return std::bit_cast<int64_t>(value); }
uint64_t as_unsigned(int64_t value) { return static_cast<uint64_t>(value); }

void widen(DType dtype, const void* source, int64_t* wide, int64_t count) {
  visit_real_type(dtype, [&]<class T>(T) {
    for (int64_t i = 0; i < count; ++i) {
      T value;
      std::memcpy(&value, static_cast<const T*>(source) + i, sizeof value);
      if constexpr (std::is_integral_v<T>) {
        wide[i] = dtype == DType::Bool ? value != 0 : static_cast<int64_t>(value);
      } else {
        wide[i] = bits_of(static_cast<double>(value));
      }
    }
  });
}

void narrow(DType dtype, const int64_t* wide, void* destination, int64_t count) {
  visit_real_type(dtype, [&]<class T>(T) {
    for (int64_t i = 0; i < count; ++i) {
      T value;
      if constexpr (std::is_integral_v<T>) {
        value = static_cast<T>(dtype == DType::Bool ? wide[i] != 0 : wide[i]);
      } else {
        value = static_cast<T>(real(wide[i]));
      }
      std::memcpy(static_cast<T*>(destination) + i, &value, sizeof value);
    }
  });
}

/// Widened operands, and the result, which replaces the first.
struct Block {
  std::array<std::array<int64_t, kBlock>, 3> operands;
  int64_t count;

  template <class T, class F>
  void map(const F& f) {
    auto& [a, b, c] = operands;
    for (int64_t i = 0; i < count; ++i) {
      const auto result = [&] {
        const auto x = std::bit_cast<T>(a[i]);
        if constexpr (std::is_invocable_v<F, T>) {
          return f(x);
        } else if constexpr (std::is_invocable_v<F, T, T>) {
          return f(x, std::bit_cast<T>(b[i]));
        } else {
          return f(x, std::bit_cast<T>(b[i]), std::bit_cast<T>(c[i]));
        }
      }();
      if constexpr (std::is_same_v<decltype(result), const double>) {
        a[i] = bits_of(result);
      } else {
        a[i] = static_cast<int64_t>(result);
      }
    }
  }
};

template <class T>
bool apply_ordering(Op op, Block& block) {
  switch (op) {
    case Op::Eq: block.map<T>([](T a, T b) { return a == b; }); return true;
    case Op::Ne: block.map<T>([](T a, T b) { return a != b; }); return true;
    case Op::Lt: block.map<T>([](T a, T b) { return a < b; }); return true;
    case Op::Le: block.map<T>([](T a, T b) { return a <= b; }); return true;
    // A NaN on either side wins.
    case Op::Min: block.map<T>([](T a, T b) { return a < b || a != a ? a : b; }); return true;
    case Op::Max: block.map<T>([](T a, T b) { return a > b || a != a ? a : b; }); return true;
    default: return false;
  }
}

void apply_to_floats(Op op, DType dtype, Block& block) {
  using T = double;
  if (apply_ordering<T>(op, block)) return;
  switch (op) {
    case Op::Add: return block.map<T>([](T a, T b) { return a + b; });
    case Op::Sub: return block.map<T>([](T a, T b) { return a - b; });
    case Op::Mul: return block.map<T>([](T a, T b) { return a * b; });
    case Op::Div: return block.map<T>([](T a, T b) { return a / b; });
    case Op::Rem: return block.map<T>([](T a, T b) { return std::fmod(a, b); });
    case Op::Neg: return block.map<T>([](T a) { return -a; });
    case Op::Abs: return block.map<T>([](T a) { return std::fabs(a); });
    case Op::Sqrt: return block.map<T>([](T a) { return std::sqrt(a); });
    case Op::Floor: return block.map<T>([](T a) { return std::floor(a); });
    case Op::Ceil: return block.map<T>([](T a) { return std::ceil(a); });
    case Op::Trunc: return block.map<T>([](T a) { return std::trunc(a); });
    case Op::RoundEven: return block.map<T>([](T a) { return std::nearbyint(a); });
    case Op::CopySign: return block.map<T>([](T a, T b) { return std::copysign(a, b); });
    case Op::Fma:
      return block.map<T>([dtype](T a, T b, T c) -> T {
        if (dtype == DType::Float64) return std::fma(a, b, c);
        return std::fma(static_cast<float>(a), static_cast<float>(b), static_cast<float>(c));
      });
    default: fail(ErrorKind::Type, "{} does not take {}", name_of(op), name_of(dtype));
  }
}

void apply_to_integers(Op op, DType dtype, Block& block) {
  using S = int64_t;
  using U = uint64_t;
  const bool sign = is_signed(dtype);
  const U width = 8 * size_of(dtype);
  if (sign ? apply_ordering<S>(op, block) : apply_ordering<U>(op, block)) return;
  switch (op) {
    case Op::Add: return block.map<U>([](U a, U b) { return a + b; });
    case Op::Sub: return block.map<U>([](U a, U b) { return a - b; });
    case Op::Mul: return block.map<U>([](U a, U b) { return a * b; });
    case Op::Neg: return block.map<U>([](U a) { return -a; });
    case Op::And: return block.map<U>([](U a, U b) { return a & b; });
    case Op::Or: return block.map<U>([](U a, U b) { return a | b; });
    case Op::Xor: return block.map<U>([](U a, U b) { return a ^ b; });
    case Op::Not: return block.map<U>([dtype](U a) { return dtype == DType::Bool ? a ^ 1 : ~a; });
    case Op::Shl: return block.map<U>([width](U a, U b) { return b < width ? a << b : 0; });
    case Op::Abs:
      return block.map<S>([sign](S a) { return sign && a < 0 ? -as_unsigned(a) : as_unsigned(a); });
    case Op::Shr:
      if (!sign) return block.map<U>([width](U a, U b) { return b < width ? a >> b : 0; });
      return block.map<S>([](S a, S b) { return a >> std::min<U>(b, 63); });
    case Op::Div:
      if (!sign) return block.map<U>([](U a, U b) { return b == 0 ? 0 : a / b; });
      return block.map<S>([](S a, S b) -> U {
        return b == 0 ? 0 : b == -1 ? -as_unsigned(a) : as_unsigned(a / b);
      });
    case Op::Rem:
      if (!sign) return block.map<U>([](U a, U b) { return b == 0 ? 0 : a % b; });
      return block.map<S>([](S a, S b) { return b == 0 || b == -1 ? 0 : a % b; });
    default: fail(ErrorKind::Type, "{} does not take {}", name_of(op), name_of(dtype));
  }
}

template <class T>
void cast_integers_to_floats(DType to, Block& block) {
  block.map<T>([to](T a) -> double {
    if (to == DType::Float32) return static_cast<float>(a);
    return static_cast<double>(a);
  });
}

/// Floats reach the narrower integers by way of int64, and so wrap as they do in NumPy.
void apply_cast(DType from, DType to, Block& block) {
  constexpr double kLimit = 0x1p63;
  if (is_float(from) == is_float(to)) return;
  if (from == DType::UInt64) return cast_integers_to_floats<uint64_t>(to, block);
  if (is_float(to)) return cast_integers_to_floats<int64_t>(to, block);
  block.map<double>([to](double a) -> uint64_t {
    if (to == DType::Bool) return a != 0;
    if (to == DType::UInt64 && a >= kLimit) {
      return a < 2 * kLimit ? static_cast<uint64_t>(a) : std::numeric_limits<uint64_t>::max();
    }
    if (a >= kLimit) return std::numeric_limits<int64_t>::max();
    if (a <= -kLimit) return as_unsigned(std::numeric_limits<int64_t>::min());
    return std::isnan(a) ? 0 : as_unsigned(static_cast<int64_t>(a));
  });
}

/// The unsigned type of the same size, under which bits move unchanged.
DType raw_type(DType dtype) {
  return static_cast<DType>(static_cast<int>(DType::UInt8) + std::countr_zero(size_of(dtype)));
}

}  // namespace

bool is_plain_basic(Op op) {
  return role_of(op) == Role::Basic && op != Op::Lookup && op != Op::Iterate && op != Op::Foreign;
}

void apply_each(Op op, DType result, std::span<const Column> operands, void* destination,
                int64_t count) {
  const DType dtype = operands[0].dtype;
  const bool moves_bits = op == Op::Bitcast || op == Op::Select;
  Block block;
  for (int64_t start = 0; start < count; start += kBlock) {
    block.count = std::min(kBlock, count - start);
    for (size_t i = 0; i < operands.size(); ++i) {
      const Column& column = operands[i];
      const DType as = moves_bits ? raw_type(column.dtype) : column.dtype;
      int64_t* wide = block.operands[i].data();
      if (column.repeats) {
        widen(as, column.data, wide, 1);
        std::fill_n(wide, block.count, int64_t{wide[0]});
      } else {
        widen(as, static_cast<const char*>(column.data) + start * size_of(as), wide, block.count);
      }
    }
    if (op == Op::Select) {
      block.map<int64_t>([](int64_t which, int64_t a, int64_t b) { return which ? a : b; });
    } else if (op == Op::Cast) {
      apply_cast(dtype, result, block);
    } else if (op != Op::Bitcast) {
      is_float(dtype) ? apply_to_floats(op, dtype, block) : apply_to_integers(op, dtype, block);
    }
    narrow(moves_bits ? raw_type(result) : result, block.operands[0].data(),
           static_cast<char*>(destination) + start * size_of(result), block.count);
  }
}

Scalar apply(Op op, DType result, std::span<const Scalar> operands) {
  std::array<int64_t, 4> stored{};
  std::array<Column, 3> columns{};
  for (size_t i = 0; i < operands.size(); ++i) {
    operands[i].store(&stored[i]);
    columns[i] = {&stored[i], operands[i].dtype};
  }
  apply_each(op, result, std::span(columns).first(operands.size()), &stored[3], 1);
  return Scalar::load(result, &stored[3]);
}

Scalar Scalar::of(DType dtype, double value) {
  const Scalar wide{DType::Float64, bits_of(value)};
  return dtype == wide.dtype ? wide : apply(Op::Cast, dtype, {&wide, 1});
}

Scalar Scalar::of_integer(DType dtype, int64_t value) {
  const Scalar wide{DType::Int64, value};
  return dtype == wide.dtype ? wide : apply(Op::Cast, dtype, {&wide, 1});
}

Scalar Scalar::load(DType dtype, const void* source) {
  Scalar scalar{dtype};
  widen(dtype, source, &scalar.bits, 1);
  return scalar;
}

Scalar Scalar::identity(Combine combine, DType dtype) {
  if (combine == Combine::Mul) return of_integer(dtype, 1);
  if (combine == Combine::And) return of_integer(dtype, -1);
  if (combine != Combine::Min && combine != Combine::Max) return of_integer(dtype, 0);
  const bool highest = combine == Combine::Min;
  if (is_float(dtype)) return of(dtype, highest ? INFINITY : -INFINITY);
  if (!is_signed(dtype)) return of_integer(dtype, highest ? -1 : 0);
  const int64_t lowest = std::numeric_limits<int64_t>::min() >> (64 - 8 * size_of(dtype));
  return {dtype, highest ? ~lowest : lowest};
}

void Scalar::store(void* destination) const { narrow(dtype, &bits, destination, 1); }

double Scalar::to_double() const {
  if (is_float(dtype)) return real(bits);
  return is_unsigned(dtype) ? static_cast<double>(as_unsigned(bits)) : static_cast<double>(bits);
}

std::string Scalar::to_string() const {
  if (is_float(dtype)) return text("{}", real(bits));
  return is_unsigned(dtype) ? text("{}", as_unsigned(bits)) : text("{}", bits);
}

}  // namespace tenfold::ir

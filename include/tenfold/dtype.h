#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace tenfold {

/// The type of a tensor's elements. `Object` is an opaque host value, such as a random generator.
enum class DType : uint8_t {
  Bool,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Float16,
  Float32,
  Float64,
  Complex64,
  Complex128,
  Object,
};

/// NumPy's name for the type.
std::string_view name_of(DType dtype);
/// The inverse of `name_of`. Throws for an unknown name.
DType dtype_named(std::string_view name);
/// Bytes per element.
size_t size_of(DType dtype);

constexpr bool is_signed(DType t) { return t >= DType::Int8 && t <= DType::Int64; }
constexpr bool is_unsigned(DType t) { return t >= DType::UInt8 && t <= DType::UInt64; }
constexpr bool is_integer(DType t) { return is_signed(t) || is_unsigned(t); }
constexpr bool is_float(DType t) { return t >= DType::Float16 && t <= DType::Float64; }
constexpr bool is_complex(DType t) { return t == DType::Complex64 || t == DType::Complex128; }

/// The dtype of a C++ type.
template <class T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::Bool;
  } else if constexpr (std::is_integral_v<T>) {
    constexpr int kWidthRank = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
    constexpr DType kNarrowest = std::is_signed_v<T> ? DType::Int8 : DType::UInt8;
    return static_cast<DType>(static_cast<int>(kNarrowest) + kWidthRank);
  } else if constexpr (std::is_same_v<T, float>) {
    return DType::Float32;
  } else if constexpr (std::is_same_v<T, double>) {
    return DType::Float64;
  } else if constexpr (std::is_same_v<T, std::complex<float>>) {
    return DType::Complex64;
  } else {
    static_assert(std::is_same_v<T, std::complex<double>>, "not an element type");
    return DType::Complex128;
  }
}

}  // namespace tenfold

// Symbolic tensors: inputs, constants, shared values, indexing and operators.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tenfold/buffers.h"

namespace tenfold {

inline constexpr DType boolean = DType::Bool;
inline constexpr DType int8 = DType::Int8, int16 = DType::Int16;
inline constexpr DType int32 = DType::Int32, int64 = DType::Int64;
inline constexpr DType uint8 = DType::UInt8, uint16 = DType::UInt16;
inline constexpr DType uint32 = DType::UInt32, uint64 = DType::UInt64;
inline constexpr DType float16 = DType::Float16, float32 = DType::Float32, float64 = DType::Float64;
inline constexpr DType complex64 = DType::Complex64, complex128 = DType::Complex128;

/// In a static shape, a length that is known only when a function is called.
inline constexpr int64_t unknown = -1;

namespace api {
struct Expression;
}
class Tensor;
class Index;
using Tensors = std::vector<Tensor>;

/// An immutable expression. It is cheap to copy, and safe to share between threads.
class Tensor {
 public:
  /// No expression, as for an option that is left out.
  Tensor() = default;
  /// A number. Beside a tensor, it takes the narrowest dtype of its kind that holds it exactly.
  template <Element T>
  Tensor(T number) : Tensor(from_number(number)) {}
  explicit Tensor(std::shared_ptr<const api::Expression> expression)
      : expression_(std::move(expression)) {}

  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) = default;
  /// Only a named tensor can be assigned to, so that `x[0] = y` does not compile. See `set`.
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & = default;
  ~Tensor() = default;

  bool has_value() const { return expression_ != nullptr; }
  DType dtype() const;
  int ndim() const;
  /// The lengths that the type fixes, and `unknown` for the others.
  std::vector<int64_t> static_shape() const;
  /// An int64 scalar. A negative axis counts from the end.
  Tensor shape(int axis) const;
  Tensors shape() const;
  Tensor size() const;
  /// With the axes reversed.
  Tensor T() const;

  /// NumPy's `x[index]`.
  Tensor operator[](const Index& index) const;
  /// NumPy's `x[a, b, ...]`.
  template <class... Indices>
  Tensor operator()(const Indices&... indices) const {
    return at({Index(indices)...});
  }
  Tensor at(const std::vector<Index>& indices) const;
  /// For the result of indexing x: a copy of x with these elements replaced.
  [[nodiscard]] Tensor set(const Tensor& values) const;
  /// The same, with values added. At a repeated position, all are.
  [[nodiscard]] Tensor inc(const Tensor& values) const;

  /// Compiles and runs an expression that has no inputs.
  Array eval() const;

  /// Throws if there is none.
  const api::Expression& expression() const;

 private:
  static Tensor from_number(const Argument& number);

  std::shared_ptr<const api::Expression> expression_;
};

/// The graph behind a tensor, a node to a line.
std::string to_string(const Tensor& x);

// ---- Inputs and constants

/// Only an axis whose static length is 1 broadcasts.
Tensor tensor(const std::string& name, DType dtype, const std::vector<int64_t>& static_shape);
Tensor scalar(const std::string& name, DType dtype = float64);
Tensor vector(const std::string& name, DType dtype = float64);
Tensor matrix(const std::string& name, DType dtype = float64);
Tensor tensor3(const std::string& name, DType dtype = float64);

/// Copies the data. Work that depends on constants alone is done once, when a function compiles.
Tensor constant(const Argument& data);

/// A value that lives between calls. Functions read it without listing it, and may update it.
class Shared : public Tensor {
 public:
  /// A copy.
  Array get_value() const;
  /// Copies data of the same dtype and rank. The shape may change.
  void set_value(const Argument& data) const;

 private:
  explicit Shared(const Tensor& variable) : Tensor(variable) {}
  friend Shared shared(const Argument& data, const std::string& name);
};
Shared shared(const Argument& data, const std::string& name = "");

// ---- Indexing

/// Python's slice. Leave a part out with `{}`.
struct Slice {
  Tensor start, stop, step;
};
inline Slice slice(Tensor start = {}, Tensor stop = {}, Tensor step = {}) {
  return {std::move(start), std::move(stop), std::move(step)};
}
enum class Marker : uint8_t { NewAxis, Ellipsis };
inline constexpr Marker newaxis = Marker::NewAxis, ellipsis = Marker::Ellipsis;

/// An integer, a tensor of integers, a mask, a slice, `newaxis` or `ellipsis`.
class Index {
 public:
  template <std::integral T>
  Index(T position) : positions(position) {}
  Index(Tensor values) : positions(std::move(values)) {}
  Index(Slice bounds) : range(std::move(bounds)) {}
  Index(Marker which) : marker(which) {}

  Tensor positions;
  std::optional<Slice> range;
  std::optional<Marker> marker;
};

[[nodiscard]] inline Tensor set_subtensor(const Tensor& part, const Tensor& values) {
  return part.set(values);
}
[[nodiscard]] inline Tensor inc_subtensor(const Tensor& part, const Tensor& values) {
  return part.inc(values);
}

/// One axis or several. Negative ones count from the end.
class Axes {
 public:
  /// All of them.
  Axes() = default;
  Axes(int axis) : list(std::vector<int64_t>{axis}) {}
  Axes(std::initializer_list<int64_t> axes) : list(axes) {}
  Axes(std::vector<int64_t> axes) : list(std::move(axes)) {}

  std::optional<std::vector<int64_t>> list;
};

// ---- Operators, all elementwise

Tensor operator-(const Tensor& x);
Tensor operator+(const Tensor& a, const Tensor& b);
Tensor operator-(const Tensor& a, const Tensor& b);
Tensor operator*(const Tensor& a, const Tensor& b);
/// True division: integers give float64.
Tensor operator/(const Tensor& a, const Tensor& b);
/// With the sign of b, as in Python.
Tensor operator%(const Tensor& a, const Tensor& b);
Tensor operator==(const Tensor& a, const Tensor& b);
Tensor operator!=(const Tensor& a, const Tensor& b);
Tensor operator<(const Tensor& a, const Tensor& b);
Tensor operator<=(const Tensor& a, const Tensor& b);
Tensor operator>(const Tensor& a, const Tensor& b);
Tensor operator>=(const Tensor& a, const Tensor& b);
Tensor operator~(const Tensor& x);
Tensor operator&(const Tensor& a, const Tensor& b);
Tensor operator|(const Tensor& a, const Tensor& b);
Tensor operator^(const Tensor& a, const Tensor& b);
Tensor operator<<(const Tensor& a, const Tensor& b);
Tensor operator>>(const Tensor& a, const Tensor& b);
inline Tensor& operator+=(Tensor& a, const Tensor& b) { return a = a + b; }
inline Tensor& operator-=(Tensor& a, const Tensor& b) { return a = a - b; }
inline Tensor& operator*=(Tensor& a, const Tensor& b) { return a = a * b; }
inline Tensor& operator/=(Tensor& a, const Tensor& b) { return a = a / b; }

}  // namespace tenfold

// The typed tensor graph. Nodes are immutable and interned: equal computations are one node, so
// common subexpressions merge as they are built, and values compare by address.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "graph/op.h"
#include "tenfold/dtype.h"

namespace tenfold::ir {

struct Node;
class Extent;
struct Type;
using Shape = std::vector<Extent>;

/// A counted reference to a node. Safe to share between threads.
class Value {
 public:
  Value() = default;
  explicit Value(const Node* node);
  Value(const Value& other) : Value(other.node_) {}
  Value(Value&& other) noexcept : node_(std::exchange(other.node_, nullptr)) {}
  Value& operator=(Value other) noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  ~Value() {
    if (node_) release(node_);
  }

  explicit operator bool() const { return node_ != nullptr; }
  /// The same node. For elementwise equality, see `eq`.
  bool operator==(const Value&) const = default;
  const Node* node() const { return node_; }
  const Node* operator->() const { return node_; }

  Op op() const;
  const Type& type() const;
  DType dtype() const;
  const Shape& shape() const;
  const Extent& extent(int axis) const;
  int rank() const;
  const Value& input(size_t i) const;

 private:
  static void release(const Node* node);

  const Node* node_ = nullptr;
};
using Values = std::vector<Value>;

/// The length of an axis: a constant, or a symbol, which is any int64 value of rank 0.
class Extent {
 public:
  Extent(int64_t constant = 0) : constant_(constant) {}
  explicit Extent(const Value& value);

  bool is_constant() const { return !symbol_; }
  /// Only for a constant extent.
  int64_t constant() const { return constant_; }
  /// Null for a constant extent.
  const Value& symbol() const { return symbol_; }
  /// As an int64 value of rank 0.
  Value value() const;
  /// Known to be equal. Unlike symbols may still turn out equal when the graph runs.
  bool operator==(const Extent&) const = default;

 private:
  int64_t constant_ = 0;
  Value symbol_;
};

struct Type {
  DType dtype = DType::Float64;
  Shape shape;

  bool operator==(const Type&) const = default;
};

/// The extents, if all are constant.
std::optional<std::vector<int64_t>> static_shape(const Shape& shape);
/// The number of elements, if all extents are constant. It saturates where it would overflow.
std::optional<int64_t> static_size(const Shape& shape);
Shape shape_of(const std::vector<int64_t>& extents);

/// An attribute too rich for integers. Payloads are equal only to themselves, unless they say so.
class Payload {
 public:
  virtual ~Payload();
  virtual std::string describe() const = 0;
  virtual uint64_t hash() const;
  /// `other` is of the same class.
  virtual bool equals(const Payload& other) const;
};

struct Attributes {
  std::vector<int64_t> ints;
  Combine combine = Combine::Set;
  std::shared_ptr<const Payload> payload;
};

struct Node {
  Op op;
  Type type;
  Values inputs;
  Attributes attributes;

  /// The loops whose variables this node depends on without containing them, in rising order.
  std::vector<int64_t> free_loops;
  /// A check that is known to fail and that must run before this node, if there is one.
  const Node* certain_failure = nullptr;
  uint64_t hash = 0;
  mutable std::atomic<uint32_t> references{0};

  const std::vector<int64_t>& ints() const { return attributes.ints; }
  template <class T>
  const T& payload() const {
    return static_cast<const T&>(*attributes.payload);
  }
  bool varies_in(int64_t loop) const;
};

/// The one node with this content. It checks and simplifies nothing: see graph/primitives.h.
Value intern(Op op, Type type, Values inputs, Attributes attributes = {});

/// For tests of leaks.
size_t live_node_count();

/// A function. Each symbolic extent of a parameter is itself a parameter node, which is not listed
/// and takes its value from the argument's shape.
struct Graph {
  Values parameters;
  Values results;
};

inline Value::Value(const Node* node) : node_(node) {
  if (node_) node_->references.fetch_add(1, std::memory_order_relaxed);
}
inline Op Value::op() const { return node_->op; }
inline const Type& Value::type() const { return node_->type; }
inline DType Value::dtype() const { return node_->type.dtype; }
inline const Shape& Value::shape() const { return node_->type.shape; }
inline const Extent& Value::extent(int axis) const { return shape()[axis]; }
inline int Value::rank() const { return static_cast<int>(shape().size()); }
inline const Value& Value::input(size_t i) const { return node_->inputs[i]; }

}  // namespace tenfold::ir

template <>
struct std::hash<tenfold::ir::Value> {
  size_t operator()(const tenfold::ir::Value& value) const noexcept {
    return reinterpret_cast<size_t>(value.node());
  }
};

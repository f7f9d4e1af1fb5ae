#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

namespace tenfold {

/// An opaque host value. Whoever makes it knows its type; the compiler only passes it on.
using Object = std::shared_ptr<void>;

enum class ErrorKind : uint8_t {
  Type,         ///< A wrong dtype, rank or number of arguments.
  Value,        ///< A shape mismatch, or another bad value.
  Index,        ///< An index out of range.
  Assertion,    ///< An assertion in the graph failed.
  Memory,       ///< A size that overflows, or that memory cannot hold.
  Unsupported,  ///< A back end or an operation that is not available.
  Internal,     ///< A fault in Tenfold.
};

/// Everything that Tenfold throws. A function that has thrown can be called again.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message, Object tag = nullptr)
      : std::runtime_error(message), kind_(kind), tag_(std::move(tag)) {}
  ~Error() override;

  ErrorKind kind() const { return kind_; }
  /// What the author of a failed assertion attached to it, such as a Python exception class.
  const Object& tag() const { return tag_; }

 private:
  ErrorKind kind_;
  Object tag_;
};

}  // namespace tenfold

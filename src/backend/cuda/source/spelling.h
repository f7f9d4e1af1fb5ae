// Scalar expressions as CUDA C++. Expression n is the variable vn, and buffer n the pointer bn.
#pragma once

#include <string>

#include "loops/program.h"
#include "support/text.h"

namespace tenfold::cuda {

/// Source text, indented by its braces.
class Writer {
 public:
  template <class... Args>
  void line(const char* pattern, const Args&... arguments) {
    append(text(pattern, arguments...));
  }
  /// A line that ends in an opening brace.
  template <class... Args>
  void open(const char* pattern, const Args&... arguments) {
    const std::string head = text(pattern, arguments...);
    append(head.empty() ? "{" : head + " {");
    ++depth_;
  }
  void close(const char* tail = "") {
    --depth_;
    append(std::string("}") + tail);
  }
  const std::string& source() const { return source_; }

 private:
  void append(const std::string& words) { source_.append(2 * depth_, ' ').append(words) += '\n'; }

  std::string source_;
  size_t depth_ = 0;
};

/// In memory and in totals, a bool is a byte.
const char* stored_type(DType dtype);
/// Of the stored type.
std::string literal(ir::Scalar value);
/// The prelude's class for it.
const char* combiner(ir::Combine combine, DType dtype);
/// As an int64.
std::string spell(const loops::Affine& offset);
std::string spell(const loops::Count& count);
std::string spell(const loops::Cell& cell);

/// Defines the variable of an expression that is no load, axis or argument.
void define(Writer& out, const loops::Exprs& exprs, loops::ExprId id,
            const loops::Program& program);
/// Defines it as `value`, converted.
void define_as(Writer& out, const loops::Exprs& exprs, loops::ExprId id, const std::string& value);

/// The program's tables and its steps of `Iterate`, which `define` refers to.
void define_helpers(Writer& out, const loops::Program& program);

}  // namespace tenfold::cuda

// Formatting, and throwing with a formatted message.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <span>
#include <string>

#include "tenfold/error.h"

namespace tenfold {

/// fmt's engine is compiled once, behind this, since it is slow to compile.
std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

template <class... Args>
std::string text(const char* pattern, const Args&... arguments) {
  return format_arguments(pattern, fmt::make_format_args(arguments...));
}

template <class... Args>
[[noreturn]] void fail(ErrorKind kind, const char* pattern, const Args&... arguments) {
  throw Error(kind, text(pattern, arguments...));
}

/// For invariants. It throws, since the process must never abort.
inline void expect(bool holds, const char* what) {
  if (!holds) fail(ErrorKind::Internal, "internal error in Tenfold: expected {}", what);
}

template <class Range, class Describe>
std::string join(const Range& items, const Describe& describe, const char* separator = ", ") {
  std::string joined;
  bool first = true;
  for (const auto& item : items) {
    if (!first) joined += separator;
    joined += describe(item);
    first = false;
  }
  return joined;
}

/// As in "(2, 3)".
std::string to_string(std::span<const int64_t> numbers);
/// In double quotes, with quotes and control characters escaped.
std::string in_quotes(const std::string& words);

}  // namespace tenfold

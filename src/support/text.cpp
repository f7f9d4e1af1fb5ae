#define FMT_HEADER_ONLY
#include "support/text.h"

#include <fmt/format.h>

namespace tenfold {

Error::~Error() = default;

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string to_string(std::span<const int64_t> numbers) {
  return "(" + join(numbers, [](int64_t n) { return std::to_string(n); }) + ")";
}

std::string in_quotes(const std::string& words) { return text("{:?}", words); }

}  // namespace tenfold

#include "tenfold/dtype.h"

#include <array>

#include "support/text.h"

namespace tenfold {
namespace {

struct Row {
  std::string_view name;
  size_t size;
};

constexpr std::array<Row, 15> kRows{{
    {"bool", 1},
    {"int8", 1},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"uint8", 1},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
    {"float16", 2},
    {"float32", 4},
    {"float64", 8},
    {"complex64", 8},
    {"complex128", 16},
    {"object", sizeof(Object)},
}};

}  // namespace

std::string_view name_of(DType dtype) { return kRows[static_cast<size_t>(dtype)].name; }

size_t size_of(DType dtype) { return kRows[static_cast<size_t>(dtype)].size; }

DType dtype_named(std::string_view name) {
  for (size_t i = 0; i < kRows.size(); ++i) {
    if (kRows[i].name == name) return static_cast<DType>(i);
  }
  fail(ErrorKind::Type, "unknown dtype {}", name);
}

}  // namespace tenfold

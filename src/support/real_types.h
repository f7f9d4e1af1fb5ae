#pragma once

#include <cstdint>

#include "support/text.h"
#include "tenfold/dtype.h"

namespace tenfold {

/// Calls `visit` with a value of the C++ type that stores `dtype`. A bool is stored as a byte.
template <class Visit>
void visit_real_type(DType dtype, const Visit& visit) {
  switch (dtype) {
    case DType::Bool:
    case DType::UInt8: return visit(uint8_t{});
    case DType::Int8: return visit(int8_t{});
    case DType::Int16: return visit(int16_t{});
    case DType::Int32: return visit(int32_t{});
    case DType::Int64: return visit(int64_t{});
    case DType::UInt16: return visit(uint16_t{});
    case DType::UInt32: return visit(uint32_t{});
    case DType::UInt64: return visit(uint64_t{});
    case DType::Float16: return visit(_Float16{});
    case DType::Float32: return visit(float{});
    case DType::Float64: return visit(double{});
    default: fail(ErrorKind::Type, "{} is not a real type", name_of(dtype));
  }
}

}  // namespace tenfold

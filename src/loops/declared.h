#pragma once

#include "loops/program.h"

namespace tenfold::loops {

/// Throws if a routine asks for a result that does not fit the buffer planned for it.
void require_declared_result(const Call& call, size_t position, const Program& program, DType dtype,
                             std::span<const int64_t> shape);

}  // namespace tenfold::loops

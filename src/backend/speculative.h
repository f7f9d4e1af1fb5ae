#pragma once

#include <functional>

#include "backend/backend.h"

namespace tenfold::backend {

/// Runs `guessing`, and if that throws, the general code, which is compiled when first needed.
Executable with_fallback(Executable guessing, std::function<Executable()> compile_general);

}  // namespace tenfold::backend

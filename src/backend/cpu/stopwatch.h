// Times the stages of a program, by calls to the host placed between them.
#pragma once

#include <functional>
#include <vector>

#include "backend/backend.h"
#include "loops/outline.h"

namespace tenfold::cpu {

/// The median seconds of each stage, over about a tenth of a second of calls.
std::vector<double> time_stages(const loops::Program& program,
                                const std::vector<loops::Stage>& stages,
                                std::span<const ArrayView> inputs,
                                const std::function<backend::Executable(loops::Program)>& generate);

}  // namespace tenfold::cpu

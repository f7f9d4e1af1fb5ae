#pragma once

#include "backend/cpu/machine.h"

namespace tenfold::cpu {

struct Width {
  /// Lanes for each pass of the vector loop, and lanes of one register.
  int pass, vector;
};

/// A pass takes several vectors where one alone would wait on its own chain of results.
Width choose_width(const loops::Kernel& kernel, const loops::Program& program,
                   const Machine& machine);

}  // namespace tenfold::cpu

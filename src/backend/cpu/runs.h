// Indices that come in runs, as when rows are sorted by group.
//
// If a vector of indices holds only its first and its last value, a gather is two loads and a
// scatter is two sums. Generated code tests for that wherever it is likely.
#pragma once

#include "loops/program.h"

namespace tenfold::cpu {

/// Fills the kernel's `runs`.
void find_runs(loops::Kernel& kernel, const loops::Program& program);

}  // namespace tenfold::cpu

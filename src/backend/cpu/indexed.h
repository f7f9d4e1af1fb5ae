// Cheaper forms of the gathers and scatters that remain in an innermost loop.
#pragma once

#include "loops/program.h"

namespace tenfold::cpu {

/// With few targets, each keeps its total in a register, and takes the lanes that are meant for it.
void mask_small_scatters(loops::Kernel& kernel, const loops::Program& program);

/// Fills the kernel's `runs`. If a vector of indices holds only its first and its last value, as
/// when rows are sorted by group, a gather is two loads and a scatter is two sums.
void find_runs(loops::Kernel& kernel, const loops::Program& program);

}  // namespace tenfold::cpu

// Indices that come in runs, as when rows are sorted by group.
//
// If a vector of indices holds only its first and its last value, a gather is two loads and a
// scatter is two sums. Generated code tests for that wherever it is likely.
#pragma once

#include "loops/program.h"

namespace tenfold::cpu {

/// Fills each kernel's `runs`. Where a kernel only sums over fixed data, sorts its rows to make some.
void find_runs(loops::Program& program);

/// The one term of an address that is a computed index along the vector axis, or `kNone`.
loops::ExprId sole_index(const loops::Address& address, const loops::Kernel& kernel);

}  // namespace tenfold::cpu

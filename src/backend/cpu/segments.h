// Takes gathers and scatters out of a sum over fixed data.
//
// Such a kernel may visit its rows in any order. So the rows of each group are cut into segments of
// one length, the last padded, and each lane takes a segment. The group is then constant in the
// inner loop: its effects are gathered before it, and its gradients scattered after it.
#pragma once

#include "loops/program.h"

namespace tenfold::cpu {

/// Rewrites the kernel, on rearranged copies of its data, if that is possible and pays.
void group_into_segments(loops::Kernel& kernel, loops::Program& program);

}  // namespace tenfold::cpu

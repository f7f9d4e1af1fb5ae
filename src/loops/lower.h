// From a tensor graph to fused loops.
//
//   expand.h          writes the primitives that loops have no use for in terms of the others
//   unrolling.h       picks the axes that are loops, and those that are unrolled
//   plan.h            decides what goes to memory, and what each write waits for
//   schedule.h        orders the writes, and groups those of one domain into kernels
//   kernel_builder.h  turns a group into scalar expressions
//   loop_order.h      merges and orders a kernel's axes
#pragma once

#include <functional>

#include "graph/node.h"
#include "loops/program.h"

namespace tenfold::loops {

/// What lowering needs to know about the machine.
struct Target {
  /// Whether a fused multiply-add is an instruction.
  bool has_fma = true;
  /// The functions that the back end implements itself. The others' definitions are inlined.
  std::function<bool(ir::Op, DType)> is_native = [](ir::Op, DType) { return false; };
};

Program lower(const ir::Graph& graph, const Target& target);

}  // namespace tenfold::loops

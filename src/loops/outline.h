// A program in the terms of its user: a short list of stages, and what flows between them.
#pragma once

#include <string>
#include <vector>

#include "loops/program.h"

namespace tenfold::loops {

/// Neighbouring statements of a program's body: a loop nest, a call, a loop or a branch with all
/// that is inside it, or a run of scalar work and checks. Allocations join the stage after them.
struct Stage {
  /// "loop", "scalars", "call", "scan" or "branch".
  std::string kind;
  /// A loop's extents, a scan's steps, or what is called.
  std::string subject;
  /// Such as "2 gathers".
  std::vector<std::string> contents;
  /// Whether some of it is split among threads.
  bool is_parallel = false;
  /// Each routine that it calls, as that describes itself.
  std::vector<std::string> calls;
  /// Positions of the inputs and earlier stages that it reads, and of the outputs that it writes.
  std::vector<size_t> inputs, sources, outputs;
  /// One past its last statement.
  size_t end = 0;
};

std::vector<Stage> outline(const Program& program);

}  // namespace tenfold::loops

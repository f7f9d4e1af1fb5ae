// The library operations on the host. The evaluator and the CPU back end share them.
#pragma once

#include <memory>

#include "graph/control.h"

namespace tenfold::host {

using RoutinePointer = std::shared_ptr<const ir::Routine>;

/// The routine for a `Role::Library` node, on that node's inputs.
RoutinePointer routine_for(const ir::Node& node);

/// A flag says that the operand comes with its last two axes swapped.
RoutinePointer matmul_routine(bool a_transposed, bool b_transposed);
RoutinePointer cholesky_routine();
RoutinePointer solve_triangular_routine(bool lower, bool unit_diagonal);
RoutinePointer cumulate_routine(ir::Combine combine, int axis);
RoutinePointer sort_routine(bool gives_order);

/// Makes a routine of a function object.
template <class Run>
RoutinePointer make_routine(std::string name, Run run) {
  struct Wrapper : ir::Routine {
    Wrapper(std::string words, Run body) : name(std::move(words)), function(std::move(body)) {}
    std::string describe() const override { return name; }
    void run(std::span<const ArrayView> inputs, ir::Results& results) const override {
      function(inputs, results);
    }
    std::string name;
    Run function;
  };
  return std::make_shared<Wrapper>(std::move(name), std::move(run));
}

}  // namespace tenfold::host

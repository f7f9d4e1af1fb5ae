// The library operations on the host. The evaluator and the CPU back end share them.
#pragma once

#include <memory>

#include "graph/control.h"

namespace tenfold::host {

using RoutinePointer = std::shared_ptr<const ir::Routine>;

/// The routine for a `Role::Library` node, on that node's inputs.
RoutinePointer routine_for(const ir::Node& node);

/// The `Call` that does the work of a `Role::Library` node: a tuple for a tuple, or else its
/// result.
ir::Value as_call(const ir::Node& node);

/// A flag says that the operand comes with its last two axes swapped.
RoutinePointer matmul_routine(bool a_transposed, bool b_transposed);
RoutinePointer cholesky_routine();
RoutinePointer solve_triangular_routine(bool lower, bool unit_diagonal);
RoutinePointer cumulate_routine(ir::Combine combine, int axis);
RoutinePointer sort_routine(bool gives_order);
RoutinePointer nonzero_routine();

/// Makes a routine of a function object. Routines of one name and class are equal, so that equal
/// calls merge: the name must tell all that the function holds.
template <class Run>
RoutinePointer make_routine(std::string name, Run run) {
  struct Wrapper : ir::Routine {
    Wrapper(std::string words, Run body) : name(std::move(words)), function(std::move(body)) {}
    std::string describe() const override { return name; }
    uint64_t hash() const override { return std::hash<std::string>()(name); }
    bool equals(const Payload& other) const override { return other.describe() == name; }
    void run(std::span<const ArrayView> inputs, ir::Results& results) const override {
      function(inputs, results);
    }
    std::string name;
    Run function;
  };
  return std::make_shared<Wrapper>(std::move(name), std::move(run));
}

}  // namespace tenfold::host

#include "host/routines.h"

#include "graph/library.h"
#include "graph/primitives.h"
#include "support/text.h"

namespace tenfold::host {

RoutinePointer routine_for(const ir::Node& node) {
  using ir::Op;
  const auto& ints = node.ints();
  switch (node.op) {
    case Op::Cumulate: return cumulate_routine(node.attributes.combine, static_cast<int>(ints[0]));
    case Op::Sort: return sort_routine(false);
    case Op::ArgSort: return sort_routine(true);
    case Op::MatMul: return matmul_routine(false, false);
    case Op::Cholesky: return cholesky_routine();
    case Op::SolveTriangular: return solve_triangular_routine(ints[0] != 0, ints[1] != 0);
    default: fail(ErrorKind::Internal, "{} has no host routine", name_of(node.op));
  }
}

ir::Value as_call(const ir::Node& node) {
  if (!is_tuple(node.op)) {
    return call(routine_for(node), node.inputs, {ir::CallResult::of(node.type)})[0];
  }
  return make(ir::Op::Call, node.type, node.inputs,
              {.ints = result_layout(node), .payload = routine_for(node)});
}

}  // namespace tenfold::host

#include "ops/ordering.h"

#include "graph/control.h"
#include "graph/elementwise.h"
#include "graph/primitives.h"
#include "host/routines.h"
#include "support/text.h"

namespace tenfold::ops {

using namespace ir;

Values nonzero(const Value& x) {
  if (x.rank() == 0) fail(ErrorKind::Value, "nonzero: needs rank 1 or more");
  const Value mask = x.dtype() == DType::Bool ? x : ne(x, 0);
  Values positions = call(host::nonzero_routine(), {mask},
                          std::vector<CallResult>(x.rank(), {DType::Int64, {std::nullopt}}));
  for (size_t axis = 1; axis < positions.size(); ++axis) {
    positions[axis] = result(positions[0].input(0), axis, positions[0].type());
  }
  return positions;
}

}  // namespace tenfold::ops

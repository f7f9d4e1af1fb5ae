#include "math/definitions.h"

#include "support/text.h"

namespace tenfold::math {

const ir::Graph& definition(ir::Op op, DType dtype) {
  fail(ErrorKind::Unsupported, "{} is not defined for {}", name_of(op), name_of(dtype));
}

}  // namespace tenfold::math

#include "loops/declared.h"

#include "support/text.h"

namespace tenfold::loops {

void require_declared_result(const Call& call, size_t position, const Program& program, DType dtype,
                             std::span<const int64_t> shape) {
  const Call::Result& result = call.results.at(position);
  const Buffer& buffer = program.buffers[result.buffer];
  if (dtype != buffer.dtype || shape.size() != result.extents.size() ||
      (buffer.size && *buffer.size != ArrayView{nullptr, dtype, shape}.size())) {
    fail(ErrorKind::Value, "{} gave {} of shape {} as result {}, which is not what it declared",
         call.routine->describe(), name_of(dtype), tenfold::to_string(shape), position);
  }
}

}  // namespace tenfold::loops

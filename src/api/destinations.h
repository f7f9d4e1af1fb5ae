// A function's results, in the caller's memory.
#pragma once

#include <map>

#include "graph/control.h"
#include "tenfold/buffers.h"

namespace tenfold::api {

class Destinations : public ir::Results {
 public:
  /// Throws unless there are `count` dense buffers, of which no two overlap.
  Destinations(std::span<const Destination> outputs, size_t count);

  bool overlaps(const ArrayView& view) const;
  void* allocate(size_t position, DType dtype, std::span<const int64_t> shape) override;
  /// After the call: throws if a result did not fit its buffer.
  void require_fit() const;

 private:
  std::span<const Destination> outputs_;
  /// A back end may guess, and ask again for another shape. So a result that does not fit goes
  /// here, and is an error only if it stays.
  std::map<size_t, Array> misfits_;
  std::complex<double> nothing_;
};

}  // namespace tenfold::api

// NumPy's `Generator` as a value in a graph. A value never changes: a draw gives a new one.
#pragma once

#include "bindings/boundary.h"
#include "random/source.h"

namespace tenfold::random {

struct Generator {
  /// Unless `is_native`, the state is in `python`.
  Pcg64 pcg;
  bool is_native = true;
  /// The seed sequence of a native generator, or else a bit generator that only this one refers to.
  Object python;
};

/// A copy that draws may advance. Only a generator that is not native takes the GIL for this.
std::shared_ptr<Generator> fork(const Object& generator);
Source source_of(Generator& generator);

python::ObjectKind generator_kind();

}  // namespace tenfold::random

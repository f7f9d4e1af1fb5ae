// The one place that knows about instruction sets.
#pragma once

#include <string>

#include "loops/lower.h"

namespace tenfold::cpu {

struct Machine {
  /// As LLVM names them.
  std::string triple, processor, features;
  int vector_bits = 128;
  bool has_fma = true;
  /// With it come scaling by powers of two, exponents, mantissas and table lookups.
  bool has_avx512 = false;

  /// This machine, limited to `vector_bits`. 0 takes TENFOLD_VECTOR_BITS, or the widest it has.
  static Machine host(int vector_bits);
  loops::Target target() const;
};

}  // namespace tenfold::cpu

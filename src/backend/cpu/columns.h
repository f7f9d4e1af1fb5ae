// What the passes over gathers and scatters ask about a kernel's indices and its fixed data.
#pragma once

#include <vector>

#include "loops/program.h"

namespace tenfold::cpu {

/// The one term of an address that is a computed index along the vector axis, or `kNone`.
loops::ExprId sole_index(const loops::Address& address, const loops::Kernel& kernel);

/// Whether the expression loads one constant element for each row of a kernel that has one loop.
bool is_fixed_column(const loops::Expr& load, const loops::Kernel& kernel, const loops::Program& program);

/// The first element of a fixed column.
const std::byte* column_data(const loops::Expr& load, const loops::Program& program);

/// An index that gathers or scatters go by.
struct Key {
  loops::ExprId index;
  /// Roughly the instructions that those take for a vector of rows.
  int cost = 0;
  /// Empty unless the indices are fixed.
  std::vector<int64_t> values;
};

/// The costliest first.
std::vector<Key> keys_of(const loops::Kernel& kernel, const loops::Program& program);

}  // namespace tenfold::cpu

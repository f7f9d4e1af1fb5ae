// How a kernel's lanes meet memory: its strides, its indices and its fixed data.
#pragma once

#include <vector>

#include "backend/cpu/machine.h"

namespace tenfold::cpu {

/// The lanes that choices made before a kernel's width is known count on.
inline constexpr int64_t kLanes = 8;
/// With fewer rows than this, it does not pay to look at how their indices are grouped.
inline constexpr int64_t kFewestRows = 64;

/// How an address moves from one lane to the next.
enum class Access : uint8_t { Uniform, Forward, Backward, ByLane };

Access access_of(const loops::Address& address, const loops::Kernel& kernel);

/// For each expression, its address if it is a load, or else null.
std::vector<const loops::Address*> load_addresses(const loops::Kernel& kernel);

/// If the addresses are all the columns of a narrow row-major matrix whose rows are the lanes: for
/// the one at `member`, the positions of the group by column. Otherwise empty.
std::vector<size_t> column_group(const std::vector<const loops::Address*>& addresses, size_t member,
                                 const loops::Kernel& kernel);

/// Likewise for neighbouring elements of rows that lie apart, or that an index picks.
std::vector<size_t> row_group(const std::vector<const loops::Address*>& addresses, size_t member,
                              const loops::Kernel& kernel);

/// Whether the kernel does nothing but copy or clear long runs of elements.
bool is_plain_copy(const loops::Kernel& kernel);

/// Whether a gather's table fits in vector registers, where one permutation serves all lanes.
bool is_permutation(const loops::Expr& load, const loops::Kernel& kernel, const Machine& machine);

/// The one term of an address that is a computed index along the vector axis, or `kNone`.
loops::ExprId sole_index(const loops::Address& address, const loops::Kernel& kernel);

/// If an index is one that was loaded, and then wrapped and clamped: that load, or else `kNone`.
/// The two are equal unless the loaded index is negative or wrong, and both fit the load's dtype.
loops::ExprId before_clamping(loops::ExprId index, const loops::Kernel& kernel);

/// Whether the expression loads one constant element for each row of a kernel that has one loop.
bool is_fixed_column(const loops::Expr& load, const loops::Kernel& kernel,
                     const loops::Program& program);

/// The first element of a fixed column.
const std::byte* column_data(const loops::Expr& load, const loops::Program& program);

/// If a scatter has so few targets that each can keep its total in a register, how many. Else 0.
int64_t few_targets(const loops::Sink& sink, const loops::Kernel& kernel,
                    const loops::Program& program);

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

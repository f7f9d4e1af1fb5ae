#include "backend/cpu/runs.h"

#include <algorithm>

#include "backend/cpu/columns.h"

namespace tenfold::cpu {
namespace {

constexpr int64_t kLanes = 8;
constexpr int64_t kFewestRows = 64;

bool comes_in_runs(const std::vector<int64_t>& values) {
  int64_t simple = 0;
  for (auto first = values.begin(); values.end() - first >= kLanes; first += kLanes) {
    simple += std::all_of(first, first + kLanes, [&](int64_t v) { return v == first[0] || v == first[kLanes - 1]; });
  }
  return 2 * simple * kLanes >= std::ssize(values);
}

}  // namespace

void find_runs(loops::Kernel& kernel, const loops::Program& program) {
  const loops::Count& rows = kernel.extents[kernel.vector_axis];
  if (rows.is_constant() && rows.factor < kFewestRows) return;
  for (const Key& key : keys_of(kernel, program)) {
    // Indices that are not known are tested too: it costs little beside the work of a miss.
    if (key.values.empty() || comes_in_runs(key.values)) kernel.runs.push_back(key.index);
  }
}

}  // namespace tenfold::cpu

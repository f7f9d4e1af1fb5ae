#include "backend/cpu/streams.h"

#include <algorithm>
#include <set>

#include "backend/cpu/access.h"

namespace tenfold::cpu {
namespace {

using namespace loops;

/// About what a core's own cache holds, and what the cache that cores share does.
constexpr double kPrivateCache = 1 << 20, kSharedCache = 32 << 20;
/// The bytes to have on their way, over all streams. More would crowd out the loads themselves.
constexpr int64_t kFromSharedCache = 2048, kFromMemory = 8192;
constexpr int64_t kFarthest = 2048;
/// With more, the processor's own prefetching has enough on its way.
constexpr int64_t kMostStreams = 4;

/// A step of a loop reads one row of a long sequence, and can ask for the next step's meanwhile.
Streams next_rows(const Kernel& kernel, const Program& program) {
  constexpr int64_t kShortestRow = 1024, kLongestRow = 1 << 17;
  Streams streams{std::vector<bool>(kernel.exprs.size())};
  for (size_t id = 0; id < kernel.exprs.size(); ++id) {
    const Expr& expr = kernel.exprs[id];
    if (expr.kind != Expr::Kind::Load || access_of(expr.address, kernel) != Access::Forward)
      continue;
    const auto element = static_cast<int64_t>(size_of(expr.dtype));
    if (program.buffers[expr.address.buffer].size.value_or(0) <
        static_cast<int64_t>(kSharedCache) / element)
      continue;
    for (const auto& [term, factor] : expr.address.offset.terms) {
      const bool is_row = kernel.exprs[term].axes == 0 && std::abs(factor) == *kernel.points();
      if (!is_row || std::abs(factor) < kShortestRow / element ||
          std::abs(factor) > kLongestRow / element)
        continue;
      if (streams.distance == 0) streams.distance = factor * element;
      streams.is_stream[id] = streams.distance == factor * element;
    }
  }
  return streams;
}

}  // namespace

Streams streams_of(const Kernel& kernel, const Program& program) {
  const Streams none{std::vector<bool>(kernel.exprs.size())};
  const auto points = kernel.points();
  if (!points || kernel.order.empty()) return none;
  uint64_t all_axes = 0;
  for (const int axis : kernel.order) all_axes |= uint64_t{1} << axis;

  Streams streams = none;
  std::set<BufferId> buffers;
  double bytes = 0;
  for (size_t id = 0; id < kernel.exprs.size(); ++id) {
    const Expr& expr = kernel.exprs[id];
    if (expr.kind != Expr::Kind::Load) continue;
    if (sole_index(expr.address, kernel) != kNone) {
      streams.bypass_cache = true;
    } else if ((expr.axes & all_axes) == all_axes) {
      streams.is_stream[id] = true;
      buffers.insert(expr.address.buffer);
      bytes += static_cast<double>(*points) * static_cast<double>(size_of(expr.dtype));
    }
  }
  bool stores = false;
  for (const Sink& sink : kernel.sinks) {
    streams.bypass_cache |= sole_index(sink.address, kernel) != kNone;
    stores |= sink.combine == ir::Combine::Set;
  }
  // Stores, or several arrays at once, keep the way from the shared cache full by themselves.
  const bool is_far = bytes >= kSharedCache || streams.bypass_cache;
  if (bytes < kPrivateCache) return next_rows(kernel, program);
  if ((stores && !streams.bypass_cache) || (buffers.size() > 1 && !is_far)) return none;
  const int64_t count = std::ranges::count(streams.is_stream, true);
  if (count > kMostStreams) return none;
  streams.distance = std::min((is_far ? kFromMemory : kFromSharedCache) / count, kFarthest);
  return streams;
}

}  // namespace tenfold::cpu

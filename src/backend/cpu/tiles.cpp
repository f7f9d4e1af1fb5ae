#include "backend/cpu/tiles.h"

#include <algorithm>
#include <map>

#include "backend/cpu/split.h"

namespace tenfold::cpu {
namespace {

using namespace loops;

/// Less than this stays in a core's cache without help. A tile takes a small part of that cache.
constexpr int64_t kFewestBytes = 3 << 19, kTileBytes = 1 << 18;
constexpr int64_t kMostTiles = 1024;
/// How many statements ahead to look, and the most accesses to compare in each.
constexpr size_t kWindow = 16, kMostAccesses = 128;

/// The offsets `per_row * row + rest`, for a `rest` from `lowest` to `highest`.
struct Reach {
  int64_t per_row = 0, lowest = 0, highest = 0;
};

struct Touch {
  BufferId buffer;
  bool writes;
  /// Empty for a scatter, and if the offsets depend on data.
  std::optional<Reach> reach;
};
using Touches = std::vector<Touch>;

std::optional<Reach> reach_of(const Affine& offset, const Kernel& kernel) {
  Reach reach{0, offset.constant, offset.constant};
  for (const auto& [id, factor] : offset.terms) {
    const Expr& expr = kernel.exprs[id];
    if (expr.kind != Expr::Kind::Axis) return std::nullopt;
    if (expr.immediate == kernel.order[0]) {
      reach.per_row = factor;
    } else {
      (factor < 0 ? reach.lowest : reach.highest) +=
          factor * (kernel.extents[expr.immediate].factor - 1);
    }
  }
  return reach;
}

/// No array has more elements than this, and below it offsets cannot overflow.
bool has_known_size(const Kernel& kernel) {
  return kernel.points().value_or(INT64_MAX) < (int64_t{1} << 48);
}

Touches touches_of(const Kernel& kernel) {
  Touches touches;
  for (const Expr& expr : kernel.exprs) {
    if (expr.kind != Expr::Kind::Load) continue;
    touches.push_back({expr.address.buffer, false, reach_of(expr.address.offset, kernel)});
  }
  for (const Sink& sink : kernel.sinks) {
    // What goes to private copies reaches its buffer only after the last tile.
    const auto reach = sink.is_indexed ? std::nullopt : reach_of(sink.address.offset, kernel);
    touches.push_back({sink.address.buffer, true, reach});
  }
  return touches;
}

/// Whether two accesses can meet at an element only in the same one of `rows` rows.
bool keep_to_their_rows(const Touch& a, const Touch& b, int64_t rows) {
  if (!a.reach || !b.reach || a.reach->per_row != b.reach->per_row || a.reach->per_row <= 0)
    return false;
  const int64_t step = a.reach->per_row, least = a.reach->lowest - b.reach->highest,
                most = a.reach->highest - b.reach->lowest;
  return (least > -step && most < step) || least / step >= rows || most / step <= -rows;
}

/// Whether the order of two kernels matters. With `rows`, only across their rows.
bool depend(const Touches& earlier, const Touches& later, std::optional<int64_t> rows = {}) {
  return std::ranges::any_of(later, [&](const Touch& b) {
    return std::ranges::any_of(earlier, [&](const Touch& a) {
      return a.buffer == b.buffer && (a.writes || b.writes) &&
             !(rows && keep_to_their_rows(a, b, *rows));
    });
  });
}

class Joiner {
 public:
  Joiner(std::span<Statement> window, const Program& program)
      : window_(window), program_(program) {}

  /// Returns how many statements it has taken from the window and put in `block`.
  size_t join(Block& block) {
    for (const Statement& statement : window_) {
      const auto* kernel = std::get_if<Kernel>(&statement.node);
      if (!kernel || !has_known_size(*kernel) || !add(*kernel)) break;
    }
    if (reread_bytes_ < kFewestBytes) return 0;
    places_.resize(worth_taking_);
    std::vector<Kernel> members;
    for (size_t i = 0; i < places_.size(); ++i) {
      if (places_[i] == Place::Before) block.push_back(std::move(window_[i]));
      if (places_[i] != Place::Inside) continue;
      Kernel& member = members.emplace_back(std::get<Kernel>(std::move(window_[i].node)));
      member.tiling.rows = rows_;
      member.chunks = {std::clamp<int64_t>(reread_bytes_ / kTileBytes, 2, most_tiles())};
    }
    block.push_back({joined(std::move(members))});
    for (size_t i = 0; i < places_.size(); ++i) {
      if (places_[i] == Place::After) block.push_back(std::move(window_[i]));
    }
    return places_.size();
  }

 private:
  enum class Place : uint8_t { Before, Inside, After };

  int64_t most_tiles() const { return std::min(kMostTiles, rows_ / (2 * kChunkAlignment)); }

  /// Returns whether to look further.
  bool add(const Kernel& kernel) {
    const Touches touches = touches_of(kernel);
    if (touches.size() > kMostAccesses) return false;
    if (places_.empty() && !kernel.order.empty()) rows_ = kernel.extents[kernel.order[0]].factor;
    const Place place = depend(after_, touches)                                ? Place::After
                        : can_join(kernel) && !depend(inside_, touches, rows_) ? Place::Inside
                        : depend(inside_, touches)                             ? Place::After
                                                                               : Place::Before;
    if (places_.empty() && place != Place::Inside) return false;
    places_.push_back(place);
    if (place == Place::Inside) count_rereads(kernel, touches);
    if (place != Place::Before) {
      std::ranges::copy(touches, std::back_inserter(place == Place::Inside ? inside_ : after_));
    }
    return true;
  }

  /// What a kernel accumulates across its rows needs a copy for each tile, so it must be small.
  bool can_join(const Kernel& kernel) const {
    if (kernel.order.empty() || kernel.extents[kernel.order[0]].factor != rows_ || most_tiles() < 2)
      return false;
    const int64_t room = std::max<int64_t>(*kernel.points() / rows_, 1) * 16;
    return std::ranges::all_of(kernel.sinks, [&](const Sink& sink) {
      const auto size = program_.buffers[sink.address.buffer].size;
      return !is_contended(sink, kernel) ||
             (sink.combine != ir::Combine::Set && size.value_or(room + 1) <= room);
    });
  }

  void count_rereads(const Kernel& kernel, const Touches& touches) {
    std::map<BufferId, int64_t> bytes;
    for (const Touch& touch : touches) {
      const Buffer& buffer = program_.buffers[touch.buffer];
      if (touch.writes || !touch.reach || touch.reach->per_row == 0 || !buffer.size ||
          std::ranges::count(inside_, touch.buffer, &Touch::buffer) == 0) {
        continue;
      }
      const auto element = static_cast<int64_t>(size_of(buffer.dtype));
      int64_t& total = bytes[touch.buffer];
      total = element * std::min(*buffer.size, total / element + *kernel.points());
    }
    int64_t total = 0;
    for (const auto& [buffer, count] : bytes) total += count;
    if (total >= kFewestBytes) worth_taking_ = places_.size();
    reread_bytes_ = std::max(reread_bytes_, total);
  }

  std::span<Statement> window_;
  const Program& program_;
  int64_t rows_ = 0;
  std::vector<Place> places_;
  Touches inside_, after_;
  /// The most that one kernel reads of what those before it have touched, and the number of
  /// statements up to the last kernel that reads much so.
  int64_t reread_bytes_ = 0;
  size_t worth_taking_ = 0;
};

}  // namespace

void join_in_tiles(Block& block, const Program& program) {
  Block given = std::exchange(block, {});
  for (std::span rest(given); !rest.empty();) {
    size_t taken = Joiner(rest.first(std::min(rest.size(), kWindow)), program).join(block);
    if (taken == 0) block.push_back(std::move(rest[taken++]));
    rest = rest.subspan(taken);
  }
}

}  // namespace tenfold::cpu

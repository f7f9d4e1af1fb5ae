#include "backend/cuda/schedule/mapping.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "backend/cuda/schedule/constants.h"
#include "backend/cuda/schedule/partials.h"
#include "loops/expressions.h"
#include "support/memory.h"

namespace tenfold::cuda {
namespace {

using namespace loops;
using ir::Combine;

/// In instructions. One block gets through its share in about the time of two more launches.
constexpr int64_t kLargestThreadWork = 160, kLargestBlockWork = 400'000;
/// An unknown extent is planned for as if it were this long.
constexpr int64_t kNominalExtent = 1 << 16;
/// A processor reaches the memory's bandwidth with this many bytes of loads under way.
constexpr int64_t kBytesInFlight = 64 << 10;
constexpr int64_t kRegistersPerProcessor = 1 << 16;
/// Shared memory that a kernel needs besides its copies, and the most that replicas may fill.
constexpr int64_t kReservedSharedBytes = 12 << 10, kLargestReplicatedBytes = 64 << 10;
/// Elements of all blocks' copies of one target.
constexpr int64_t kLargestPartials = 1 << 25;

int64_t ceil_div(int64_t a, int64_t b) { return (a - 1) / b + 1; }
int64_t power_below(int64_t n) {
  return std::bit_floor<uint32_t>(std::clamp<int64_t>(n, 1, 1 << 30));
}
int64_t power_above(int64_t n) {
  return std::bit_ceil<uint32_t>(std::clamp<int64_t>(n, 1, 1 << 30));
}

uint64_t mask_of(const std::vector<int>& axes) {
  uint64_t mask = 0;
  for (const int axis : axes) mask |= uint64_t{1} << axis;
  return mask;
}

uint64_t kept_axes(const Sink& sink, const Kernel& kernel) {
  return axes_of(sink.address.offset, kernel.exprs) & mask_of(kernel.order);
}

/// Any scatter counts as `Atomic` here.
Method plain_method(const Sink& sink, const Kernel& kernel) {
  // The graph has been rewritten so that stores to one address agree.
  if (sink.combine == Combine::Set || kernel.order.empty()) return Method::Direct;
  if (sink.is_indexed) return Method::Atomic;
  const uint64_t kept = kept_axes(sink, kernel);
  if (kept == mask_of(kernel.order)) return Method::Direct;
  return kept == 0 ? Method::Total : Method::RowTotal;
}

int64_t weight_of(const Kernel& kernel) {
  int64_t weight = 1;
  for (const Sink& sink : kernel.sinks) weight += sink.is_indexed ? 64 : 8;
  for (const Expr& expr : kernel.exprs) {
    if (expr.axes == 0) continue;
    const bool is_slow = expr.op == ir::Op::Iterate || expr.op == ir::Op::Div;
    weight += is_slow ? 16 : expr.kind == Expr::Kind::Load ? 8 : 1;
  }
  return weight;
}

std::optional<int64_t> product_of(const Kernel& kernel, const std::vector<int>& axes) {
  Kernel part;
  for (const int axis : axes) part.extents.push_back(kernel.extents[axis]);
  return part.points();
}

/// The last axis is the one along which the largest arrays are contiguous.
std::vector<int> axes_by_speed(const Kernel& kernel) {
  std::map<int64_t, int64_t> scores;
  const auto count = [&](const Affine& offset) {
    const int rank = std::popcount(axes_of(offset, kernel.exprs));
    for (const auto& [id, factor] : offset.terms) {
      const Expr& expr = kernel.exprs[id];
      if (expr.kind == Expr::Kind::Axis && std::abs(factor) == 1) {
        scores[expr.immediate] += int64_t{1} << std::min(4 * rank, 40);
      }
    }
  };
  for (const Expr& expr : kernel.exprs) count(expr.address.offset);
  for (const Sink& sink : kernel.sinks) count(sink.address.offset);
  std::vector<int> axes = kernel.order;
  std::ranges::stable_sort(axes, {}, [&](int axis) { return scores[axis]; });
  return axes;
}

class Mapper {
 public:
  Mapper(const Kernel& kernel, const Program& program, const Limits& limits)
      : kernel_(kernel), program_(program), limits_(limits) {
    uint64_t kept = 0;
    for (const Sink& sink : kernel.sinks) {
      m_.methods.push_back(plain_method(sink, kernel));
      if (m_.methods.back() == Method::RowTotal) kept = kept_axes(sink, kernel);
    }
    m_.partials.resize(kernel.sinks.size(), kNone);
    for (const int axis : axes_by_speed(kernel)) {
      m_.is_team_adjacent = !(kept >> axis & 1);
      (m_.is_team_adjacent ? m_.column_axes : m_.row_axes).push_back(axis);
    }
    m_.rows = product_of(kernel, m_.row_axes);
    m_.columns = product_of(kernel, m_.column_axes);
    rows_ = m_.rows.value_or(kNominalExtent);
    columns_ = m_.columns.value_or(m_.row_axes.empty() ? int64_t{1} << 24 : kNominalExtent);
    points_ = kernel.points().value_or(int64_t{1} << 24);
    for (const Expr& expr : kernel.exprs) {
      if (!is_streamed(expr, kernel, m_)) continue;
      const size_t bytes = size_of(program.buffers[expr.address.buffer].dtype);
      streamed_bytes_ += static_cast<int64_t>(bytes);
      streamed_words_ += bytes == 8 ? 2 : 1;
    }
  }

  Mapping to_block(int threads) {
    m_.threads = threads;
    choose_scatter_methods();
    form_teams(threads);
    if (threads > 1 && weight_of(kernel_) <= 120) m_.batch = batch_within(4);
    return std::move(m_);
  }

  Mapping to_grid() {
    m_.threads = kWarp;
    choose_scatter_methods();
    const int64_t resident = resident_threads();
    const int64_t spread = std::max<int64_t>(power_above(points_ / limits_.processors), 128);
    const int64_t widest = uses(Method::InTurn) ? 256 : uses(Method::Atomic) ? 1024 : 512;
    m_.threads = static_cast<int>(std::min({spread, widest, resident}));
    m_.resident_blocks = static_cast<int>(resident / m_.threads);
    form_teams(limits_.processors * resident);

    // Where each block leaves something to be joined, one wave of them is best.
    const bool is_joined = uses(Method::Total) || uses(Method::Atomic) || uses(Method::InTurn);
    deal_blocks(
        limit_for_copies(int64_t{limits_.processors} * m_.resident_blocks * (is_joined ? 1 : 4)));
    place_copies();
    m_.batch = batch_within(wanted_batch(resident));
    return std::move(m_);
  }

 private:
  bool uses(Method method) const { return std::ranges::count(m_.methods, method) > 0; }
  const Buffer& target_of(const Sink& sink) const { return program_.buffers[sink.address.buffer]; }

  /// Whether the order of its updates must be fixed.
  bool is_ordered(const Sink& sink) const {
    return limits_.reproducible && is_float(target_of(sink).dtype);
  }

  void choose_scatter_methods() {
    for (size_t i = 0; i < kernel_.sinks.size(); ++i) {
      const Sink& sink = kernel_.sinks[i];
      if (m_.methods[i] != Method::Atomic) continue;
      m_.methods[i] = m_.threads == 1                          ? Method::Direct
                      : is_ordered(sink)                       ? Method::InTurn
                      : comes_in_runs(sink, kernel_, program_) ? Method::Runs
                                                               : Method::Atomic;
    }
  }

  int64_t wanted_batch(int64_t resident) const {
    const int64_t for_memory = kBytesInFlight / resident / std::max<int64_t>(streamed_bytes_, 1);
    return std::min<int64_t>({power_below(for_memory), power_below(600 / weight_of(kernel_)), 16});
  }

  int batch_within(int64_t wanted) const {
    const int64_t steps = ceil_div(columns_, m_.team * m_.splits.value_or(1));
    return streamed_bytes_ == 0 ? 1 : static_cast<int>(std::min(wanted, power_below(steps)));
  }

  /// The most threads on a processor that leave each enough registers.
  int64_t resident_threads() const {
    std::set<ExprId> held;
    int64_t varying = 0;
    for (const Expr& expr : kernel_.exprs) {
      if (expr.axes == 0) continue;
      ++varying;
      for (const ExprId id : expr.operands) {
        const Expr& operand = kernel_.exprs[id];
        if (operand.axes == 0 && operand.kind != Expr::Kind::Constant) held.insert(id);
      }
    }
    for (size_t i = 0; i < kernel_.sinks.size(); ++i) {
      if (m_.methods[i] != Method::Direct) held.insert(kernel_.sinks[i].value);
    }
    int64_t words = 20 + std::min<int64_t>(varying / 12, 40);
    for (const ExprId id : held) words += size_of(kernel_.exprs[id].dtype) == 8 ? 2 : 1;
    int64_t threads = 1024;
    while (threads > 256 &&
           threads * (words + streamed_words_ * wanted_batch(threads)) > kRegistersPerProcessor) {
      threads /= 2;
    }
    return threads;
  }

  /// A team is as small as it can be while `capacity` threads have work and loads are coalesced.
  void form_teams(int64_t capacity) {
    int64_t team = power_below(capacity / rows_);
    if (m_.is_team_adjacent) {
      team = std::max(team, std::min<int64_t>(power_below(columns_ / 4), kWarp));
    } else {
      const int64_t widest = m_.threads / std::min<int64_t>(power_above(rows_), kWarp);
      team = m_.rows ? std::min(team, widest) : widest;
    }
    if (!m_.row_axes.empty()) team = std::min(team, power_above(columns_));
    m_.team = m_.row_axes.empty() ? m_.threads
                                  : static_cast<int>(std::clamp<int64_t>(team, 1, m_.threads));
  }

  /// In a fixed order, each block needs a whole copy of a scatter's target.
  int64_t limit_for_copies(int64_t blocks) const {
    for (size_t i = 0; i < kernel_.sinks.size(); ++i) {
      if (m_.methods[i] != Method::InTurn) continue;
      const int64_t size = target_of(kernel_.sinks[i]).size.value_or(kLargestPartials);
      const int64_t room = 16 * std::min(points_, kLargestPartials / 16);
      blocks = std::clamp<int64_t>(room / std::max<int64_t>(size, 1), 1, blocks);
    }
    return blocks;
  }

  void deal_blocks(int64_t most) {
    const int64_t tiles = ceil_div(rows_, m_.teams());
    if (!m_.row_axes.empty() && !kernel_.points()) {
      m_.blocks = most;
      if (!limits_.reproducible) m_.splits.reset();
      return;
    }
    const int64_t shortest_split = m_.team * (m_.row_axes.empty() ? 1 : 8);
    m_.splits = std::clamp<int64_t>(most / tiles, 1, ceil_div(columns_, shortest_split));
    m_.blocks = std::min(tiles, most) * *m_.splits;
  }

  void place_copies() {
    const int64_t points_per_block = points_ / m_.blocks;
    // Blocks that take turns would rather wait for a place than work in device memory.
    const int64_t room = limits_.shared_bytes / (uses(Method::InTurn) ? 1 : m_.resident_blocks) -
                         kReservedSharedBytes;
    std::vector<PrivateCopy> copies;
    int64_t bytes = 0;
    for (size_t i = 0; i < kernel_.sinks.size(); ++i) {
      const Sink& sink = kernel_.sinks[i];
      const auto size = target_of(sink).size;
      const bool is_needed = m_.methods[i] == Method::InTurn && m_.blocks > 1;
      const bool pays = m_.methods[i] == Method::Atomic && size && *size <= points_per_block;
      if ((!is_needed && !pays) ||
          std::ranges::count(copies, sink.address.buffer, &PrivateCopy::target) > 0) {
        continue;
      }
      PrivateCopy copy{sink.address.buffer, sink.combine, *size};
      if (bytes + bytes_of(copy) <= room) {
        copy.shared_offset = 0;
        bytes += bytes_of(copy);
      }
      if (copy.shared_offset || is_needed) copies.push_back(copy);
    }
    const int64_t fitting = std::min(room, kLargestReplicatedBytes) / std::max<int64_t>(bytes, 1);
    for (PrivateCopy& copy : copies) {
      if (!copy.shared_offset) continue;
      if (!uses(Method::InTurn)) {
        const int64_t useful = points_per_block / std::max<int64_t>(copy.size, 1);
        copy.replicas = power_below(std::min<int64_t>({fitting, useful, kWarp}));
      }
      copy.shared_offset = m_.shared_bytes;
      m_.shared_bytes += bytes_of(copy);
    }
    m_.copies = std::move(copies);
  }

  int64_t bytes_of(const PrivateCopy& copy) const {
    const size_t element = size_of(program_.buffers[copy.target].dtype);
    return static_cast<int64_t>(align_up(copy.size * copy.replicas * element, 8));
  }

  const Kernel& kernel_;
  const Program& program_;
  const Limits& limits_;
  Mapping m_;
  /// Nominal, if unknown.
  int64_t rows_, columns_, points_;
  /// For each point.
  int64_t streamed_bytes_ = 0, streamed_words_ = 0;
};

}  // namespace

std::vector<Kernel> separate_reductions(Kernel kernel) {
  std::map<uint64_t, std::vector<Sink>> groups;
  std::vector<Sink> others;
  for (const Sink& sink : kernel.sinks) {
    const bool keeps_rows = plain_method(sink, kernel) == Method::RowTotal;
    (keeps_rows ? groups[kept_axes(sink, kernel)] : others).push_back(sink);
  }
  if (groups.size() <= 1) return {std::move(kernel)};
  std::ranges::move(others, std::back_inserter(groups.begin()->second));
  std::vector<Kernel> kernels;
  for (auto& [kept, sinks] : groups) {
    Kernel& part = kernels.emplace_back(kernel);
    part.sinks = std::move(sinks);
    remove_unused(part.exprs, part.sinks);
  }
  return kernels;
}

Width width_of(const Kernel& kernel) {
  const auto points = kernel.points();
  if (!points) return Width::Grid;
  const int64_t weight = weight_of(kernel);
  if (*points <= std::max<int64_t>(kLargestThreadWork / weight, 1)) return Width::Thread;
  return *points <= std::max<int64_t>(kLargestBlockWork / weight, 128) ? Width::Block : Width::Grid;
}

bool is_streamed(const Expr& expr, const Kernel& kernel, const Mapping& mapping) {
  const uint64_t columns = mask_of(mapping.column_axes);
  return expr.kind == Expr::Kind::Load && (expr.axes & columns) != 0 &&
         std::ranges::all_of(expr.address.offset.terms, [&](const Affine::Term& term) {
           const Expr& part = kernel.exprs[term.expr];
           return part.kind == Expr::Kind::Axis || (part.axes & columns) == 0;
         });
}

Mapping map_to_block(const Kernel& kernel, const Program& program, int threads,
                     const Limits& limits) {
  return Mapper(kernel, program, limits).to_block(threads);
}

Mapping map_to_grid(const Kernel& kernel, Program& program, const Limits& limits,
                    std::vector<Kernel>& merges) {
  Mapping mapping = Mapper(kernel, program, limits).to_grid();
  merges = add_partials(kernel, mapping, program);
  return mapping;
}

}  // namespace tenfold::cuda

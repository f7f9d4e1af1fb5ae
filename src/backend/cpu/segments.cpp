#include "backend/cpu/segments.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backend/cpu/access.h"
#include "loops/expressions.h"
#include "support/real_types.h"

namespace tenfold::cpu {
namespace {

using namespace loops;
using ir::Combine;
using ir::Op;

/// The kernel's new axes, from the outermost.
enum : int { kBlock, kLane, kStep };

bool order_is_free(const Kernel& kernel, const Program& program) {
  const ExprId row = kernel.axis_expr(kernel.vector_axis);
  const auto is_sum = [&](const Sink& sink) {
    return sink.combine != Combine::Set && sink.value != row &&
           sink.address.offset.factor_of(row) == 0;
  };
  const auto can_follow = [&](const Expr& expr) {
    return std::ranges::count(expr.operands, row) == 0 &&
           (expr.address.offset.factor_of(row) == 0 || is_fixed_column(expr, kernel, program));
  };
  return std::ranges::all_of(kernel.sinks, is_sum) && std::ranges::all_of(kernel.exprs, can_follow);
}

struct Grouping {
  /// Sorted by group.
  std::vector<int64_t> rows;
  /// Where each group starts, and then the number of rows.
  std::vector<int64_t> starts;
  int64_t segment_length = 1;
  /// Of the keys that are not constant in a group, and so stay in the inner loop.
  int64_t inner_cost = 0;
  double cost = 0;
};

/// Splits each group by one more key. Empty if the key's values are too scattered to count.
Grouping refined(const Grouping& groups, const std::vector<int64_t>& key) {
  const auto [lowest, highest] = std::ranges::minmax(key);
  if (lowest < 0 || highest >= std::ssize(key)) return {};
  std::vector<int64_t> next(highest + 2), group_of(key.size());
  for (const int64_t value : key) ++next[value + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  Grouping finer{std::vector<int64_t>(key.size())};
  for (int64_t group = 0; group + 1 < std::ssize(groups.starts); ++group) {
    for (int64_t i = groups.starts[group]; i < groups.starts[group + 1]; ++i) {
      const int64_t position = next[key[groups.rows[i]]]++;
      finer.rows[position] = groups.rows[i];
      group_of[position] = group * (highest + 1) + key[groups.rows[i]];
    }
  }
  for (int64_t i = 0; i < std::ssize(key); ++i) {
    if (i == 0 || group_of[i] != group_of[i - 1]) finer.starts.push_back(i);
  }
  finer.starts.push_back(std::ssize(key));
  return finer;
}

/// Longer segments mean fewer gathers, but more padding.
void choose_length(Grouping& groups, int64_t outer_cost) {
  groups.cost = INFINITY;
  for (const int64_t length : {2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32, 48, 64}) {
    int64_t segments = 0;
    for (size_t i = 1; i < groups.starts.size(); ++i) {
      segments += (groups.starts[i] - groups.starts[i - 1] + length - 1) / length;
    }
    const int64_t blocks = (segments + kLanes - 1) / kLanes;
    const auto cost = static_cast<double>(blocks * (length * groups.inner_cost + outer_cost));
    if (cost >= groups.cost) continue;
    groups.cost = cost;
    groups.segment_length = length;
  }
}

Grouping best_grouping(const Kernel& kernel, const Program& program) {
  const std::vector<Key> keys = keys_of(kernel, program);
  const int64_t rows = *kernel.points();
  int64_t total = std::ssize(kernel.sinks);
  for (const Expr& expr : kernel.exprs) total += expr.axes != 0;
  for (const Key& key : keys) total += key.cost;
  // Less than a tenth is not worth a second copy of the data.
  Grouping best{.starts = {0, rows},
                .inner_cost = total,
                .cost = 0.9 * static_cast<double>(total * rows) / kLanes};
  for (const Key& key : keys) {
    if (key.values.empty()) continue;
    if (best.rows.empty()) {
      best.rows.resize(rows);
      std::iota(best.rows.begin(), best.rows.end(), 0);
    }
    Grouping finer = refined(best, key.values);
    if (finer.rows.empty()) continue;
    finer.inner_cost = best.inner_cost - key.cost;
    choose_length(finer, total - finer.inner_cost + kLanes);
    if (finer.cost < best.cost) best = std::move(finer);
  }
  return best;
}

class Rearranger {
 public:
  Rearranger(const Grouping& groups, Program& program)
      : groups_(groups), program_(program), length_(groups.segment_length) {
    for (size_t i = 1; i < groups.starts.size(); ++i) {
      for (int64_t first = groups.starts[i - 1]; first < groups.starts[i]; first += length_) {
        segments_.push_back({first, std::min(length_, groups.starts[i] - first)});
      }
    }
    // With enough segments, a block is several vectors, whose work can overlap.
    lanes_ = std::ssize(segments_) >= 64 * kLanes   ? 4 * kLanes
             : std::ssize(segments_) >= 24 * kLanes ? 2 * kLanes
                                                    : kLanes;
    while (segments_.size() % lanes_ != 0) segments_.push_back({segments_.back().first, 0});
    for (const int axis : {kBlock, kLane, kStep}) {
      add({.kind = Expr::Kind::Axis,
           .dtype = DType::Int64,
           .immediate = axis,
           .axes = uint64_t{1} << axis});
    }
  }

  Kernel rearranged(const Kernel& kernel) {
    const Array counts(DType::Int64, {std::ssize(segments_)});
    std::ranges::transform(segments_, counts.data<int64_t>(), &Segment::count);
    const ExprId count = add(
        {.kind = Expr::Kind::Load, .dtype = DType::Int64, .address = address_in(counts, false)});
    const ExprId is_real = add({Expr::Kind::Apply, DType::Bool, Op::Lt, 0, {kStep, count}});

    const auto shift = static_cast<ExprId>(exprs_.size());
    const auto shifted = [&](Address address) {
      for (Affine::Term& term : address.offset.terms) term.expr += shift;
      return address;
    };
    for (Expr expr : kernel.exprs) {
      expr.address =
          is_fixed_column(expr, kernel, program_) ? rearranged(expr) : shifted(expr.address);
      for (ExprId& operand : expr.operands) operand += shift;
      expr.axes = 0;
      add(std::move(expr));
    }
    std::vector<Sink> sinks = kernel.sinks;
    for (Sink& sink : sinks) {
      const DType dtype = kernel.exprs[sink.value].dtype;
      const ExprId identity = add({.kind = Expr::Kind::Constant,
                                   .dtype = dtype,
                                   .immediate = ir::Scalar::identity(sink.combine, dtype).bits});
      sink.value =
          add({Expr::Kind::Apply, dtype, Op::Select, 0, {is_real, sink.value + shift, identity}});
      sink.address = shifted(sink.address);
    }
    remove_unused(exprs_, sinks);
    return {{{std::ssize(segments_) / lanes_}, {lanes_}, {length_}},
            {kBlock, kLane, kStep},
            kLane,
            std::move(exprs_),
            std::move(sinks)};
  }

 private:
  struct Segment {
    int64_t first, count;
  };

  ExprId add(Expr expr) { return append(exprs_, std::move(expr)); }

  Address address_in(const Array& data, bool by_step) {
    program_.buffers.push_back({Buffer::Kind::Constant, data.dtype(), data.size(), 0, data});
    Affine offset{0, {{kBlock, by_step ? lanes_ * length_ : lanes_}, {kLane, 1}}};
    if (by_step) offset.terms.push_back({kStep, lanes_});
    return {static_cast<BufferId>(program_.buffers.size() - 1), offset};
  }

  /// A column that is constant in every segment has one element for each. Padding repeats a row, so
  /// that it holds nothing that the real data does not.
  Address rearranged(const Expr& load) {
    Array data;
    bool by_step = false;
    visit_real_type(load.dtype, [&]<class T>(T) {
      const auto* column = reinterpret_cast<const T*>(column_data(load, program_));
      const auto at = [&](const Segment& segment, int64_t step) {
        return column + groups_.rows[segment.first + (step < segment.count ? step : 0)];
      };
      for (auto segment = segments_.begin(); segment != segments_.end() && !by_step; ++segment) {
        for (int64_t step = 1; step < segment->count; ++step) {
          // By bits, so that a NaN equals itself and the two zeros differ.
          by_step |= !std::ranges::equal(std::as_bytes(std::span(at(*segment, 0), 1)),
                                         std::as_bytes(std::span(at(*segment, step), 1)));
        }
      }
      const int64_t steps = by_step ? length_ : 1;
      data = Array(load.dtype, {std::ssize(segments_) * steps});
      for (int64_t i = 0; i < std::ssize(segments_); ++i) {
        T* lane = static_cast<T*>(data.raw()) + i / lanes_ * lanes_ * steps + i % lanes_;
        for (int64_t step = 0; step < steps; ++step) lane[step * lanes_] = *at(segments_[i], step);
      }
    });
    return address_in(data, by_step);
  }

  const Grouping& groups_;
  Program& program_;
  int64_t length_, lanes_ = 0;
  std::vector<Segment> segments_;
  Exprs exprs_;
};

}  // namespace

void group_into_segments(Kernel& kernel, Program& program) {
  if (kernel.order.size() != 1 || kernel.points().value_or(0) < kFewestRows ||
      !order_is_free(kernel, program))
    return;
  const Grouping groups = best_grouping(kernel, program);
  if (groups.segment_length > 1) kernel = Rearranger(groups, program).rearranged(kernel);
}

}  // namespace tenfold::cpu

#include "backend/cpu/strips.h"

#include <algorithm>

#include "backend/cpu/access.h"
#include "loops/expressions.h"

namespace tenfold::cpu {
namespace {

using namespace loops;
using ir::Combine;
using ir::Op;

/// A strip repeats the kernel's code for each of its rows, which only much data pays for.
constexpr int64_t kFewestPoints = 4096;
constexpr int64_t kMostExpressions = 400;
constexpr int64_t kTileRows = 8, kSharingRows = 4;

/// The rows of a strip, or 1 if there is nothing to gain.
int64_t rows_for(const Kernel& kernel) {
  if (kernel.order.size() < 2 || kernel.order.back() != kernel.vector_axis ||
      kernel.points().value_or(0) < kFewestPoints) {
    return 1;
  }
  const int axis = kernel.order.end()[-2];
  const uint64_t row = uint64_t{1} << axis, column = uint64_t{1} << kernel.vector_axis;
  const auto is_shared = [&](uint64_t axes) { return (axes & (row | column)) == column; };
  const auto lies_transposed = [&](const Address& address) {
    return std::abs(address.offset.factor_of(kernel.axis_expr(axis))) == 1 &&
           access_of(address, kernel) == Access::ByLane && sole_index(address, kernel) == kNone;
  };
  bool turns = false, shares_total = false, shares_load = false, sums_rows = false;
  for (const Sink& sink : kernel.sinks) {
    const uint64_t axes = axes_of(sink.address.offset, kernel.exprs);
    if (sink.is_indexed || (sink.combine == Combine::Set && !(axes & row))) return 1;
    turns |= sink.combine == Combine::Set && lies_transposed(sink.address);
    shares_total |= is_shared(axes);
    sums_rows |= sink.combine == Combine::Add && (axes & (row | column)) == row;
  }
  int64_t repeated = std::ssize(kernel.sinks);
  for (const Expr& expr : kernel.exprs) {
    repeated += (expr.axes & row) != 0;
    if (expr.kind != Expr::Kind::Load) continue;
    turns |= lies_transposed(expr.address);
    shares_load |= is_shared(expr.axes);
  }
  // Beside this much arithmetic, a shared load or total saves nothing that shows.
  const bool is_light = repeated <= 12;
  const int64_t rows = turns                                                      ? kTileRows
                       : is_light && (shares_total || (sums_rows && shares_load)) ? kSharingRows
                                                                                  : 1;
  return rows * repeated <= kMostExpressions && kernel.extents[axis].factor >= 2 * rows ? rows : 1;
}

/// Builds the kernel whose step `s` along the second innermost axis does the `rows` rows from
/// `first + s * rows`.
class Strip {
 public:
  Strip(const Kernel& kernel, int64_t first, int64_t rows)
      : kernel_(kernel),
        axis_(kernel.order.end()[-2]),
        position_(kernel.axis_expr(axis_)),
        first_(first),
        copies_(rows, std::vector<ExprId>(kernel.exprs.size())) {
    for (ExprId id = 0; id < std::ssize(kernel.exprs); ++id) {
      if (id == position_) step_ = append(exprs_, kernel.exprs[id]);
      for (int64_t row = 0; row < rows; ++row) {
        const bool is_same = row > 0 && !varies(kernel.exprs[id].axes);
        copies_[row][id] = is_same ? copies_[0][id] : copy(id, row);
      }
    }
  }

  Kernel finish(int64_t steps, bool has_fma) {
    Kernel strip{kernel_.extents, kernel_.order, kernel_.vector_axis};
    strip.extents[axis_] = {steps};
    strip.chunks = kernel_.chunks;
    strip.tiling = kernel_.tiling;
    if (strip.tiling.rows > 0 && axis_ == kernel_.order[0]) {
      strip.tiling.first = first_;
      strip.tiling.per_step = std::ssize(copies_);
    }
    for (Sink sink : kernel_.sinks) {
      const Address address = sink.address;
      const ExprId value = sink.value;
      const bool is_shared = !varies(axes_of(address.offset, kernel_.exprs));
      // The strips before this one have begun the total.
      if (is_shared && first_ > 0) sink.fresh = false;
      for (int64_t row = 0; row < (is_shared ? 1 : std::ssize(copies_)); ++row) {
        sink.address = moved(address, row);
        sink.value = is_shared ? total_of(value, sink.combine, has_fma) : copies_[row][value];
        strip.sinks.push_back(sink);
      }
    }
    strip.exprs = std::move(exprs_);
    remove_unused(strip.exprs, strip.sinks);
    return strip;
  }

 private:
  bool varies(uint64_t axes) const { return (axes >> axis_ & 1) != 0; }

  ExprId apply(Op op, DType dtype, std::vector<ExprId> operands) {
    return append(exprs_, {Expr::Kind::Apply, dtype, op, 0, std::move(operands)});
  }

  ExprId copy(ExprId id, int64_t row) {
    if (id == position_) {
      const auto number = [&](int64_t n) {
        return append(exprs_,
                      {.kind = Expr::Kind::Constant, .dtype = DType::Int64, .immediate = n});
      };
      const ExprId start = apply(Op::Mul, DType::Int64, {step_, number(std::ssize(copies_))});
      return apply(Op::Add, DType::Int64, {start, number(first_ + row)});
    }
    Expr expr = kernel_.exprs[id];
    for (ExprId& operand : expr.operands) operand = copies_[row][operand];
    expr.address = moved(expr.address, row);
    return append(exprs_, std::move(expr));
  }

  Address moved(const Address& address, int64_t row) const {
    Affine offset{address.offset.constant};
    for (const auto& [id, factor] : address.offset.terms) {
      const Affine term = id == position_ ? Affine{first_ + row, {{step_, std::ssize(copies_)}}}
                                          : Affine{0, {{copies_[row][id], 1}}};
      offset = offset + term * factor;
    }
    return {address.buffer, offset};
  }

  ExprId total_of(ExprId value, Combine combine, bool has_fma) {
    ExprId total = copies_[0][value];
    for (size_t row = 1; row < copies_.size(); ++row) {
      const Expr term = exprs_[copies_[row][value]];
      const bool fuses =
          has_fma && combine == Combine::Add && term.op == Op::Mul && is_float(term.dtype);
      total = fuses ? apply(Op::Fma, term.dtype, {term.operands[0], term.operands[1], total})
                    : apply(op_of(combine), term.dtype, {total, copies_[row][value]});
    }
    return total;
  }

  const Kernel& kernel_;
  int axis_;
  ExprId position_, step_ = kNone;
  int64_t first_;
  /// For each row of the strip, what each of the kernel's expressions has become.
  std::vector<std::vector<ExprId>> copies_;
  Exprs exprs_;
};

void append_strips(Kernel kernel, bool has_fma, std::vector<Kernel>& kernels) {
  const int64_t rows = rows_for(kernel);
  if (rows == 1) return kernels.push_back(std::move(kernel));
  const auto [strips, left] = std::div(kernel.extents[kernel.order.end()[-2]].factor, rows);
  kernels.push_back(Strip(kernel, 0, rows).finish(strips, has_fma));
  if (left > 0) kernels.push_back(Strip(kernel, strips * rows, 1).finish(left, has_fma));
}

}  // namespace

void walk_in_strips(Block& block, const Machine& machine) {
  for (Statement& statement : std::exchange(block, {})) {
    auto* kernel = std::get_if<Kernel>(&statement.node);
    if (!kernel) {
      block.push_back(std::move(statement));
      continue;
    }
    std::vector<Kernel> followers = std::exchange(kernel->followers, {}), kernels;
    append_strips(std::move(*kernel), machine.has_fma, kernels);
    for (Kernel& follower : followers) append_strips(std::move(follower), machine.has_fma, kernels);
    if (!followers.empty()) {
      block.push_back({joined(std::move(kernels))});
    } else {
      for (Kernel& part : kernels) block.push_back({std::move(part)});
    }
  }
}

}  // namespace tenfold::cpu

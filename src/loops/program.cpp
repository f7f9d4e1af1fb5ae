#include "loops/program.h"

#include <algorithm>
#include <limits>

#include "support/overloaded.h"

namespace tenfold::loops {
namespace {

// Offsets into an array that is too big to exist may overflow; its allocation then fails first.
int64_t wrapping_sum(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}

int64_t wrapping_product(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
}

}  // namespace

int64_t Affine::factor_of(ExprId expr) const {
  const auto term = std::ranges::find(terms, expr, &Term::expr);
  return term == terms.end() ? 0 : term->factor;
}

Affine operator+(const Affine& a, const Affine& b) {
  Affine sum{wrapping_sum(a.constant, b.constant), a.terms};
  for (const Affine::Term& term : b.terms) {
    const auto place = std::ranges::lower_bound(sum.terms, term.expr, {}, &Affine::Term::expr);
    if (place == sum.terms.end() || place->expr != term.expr) {
      sum.terms.insert(place, term);
    } else if (place->factor = wrapping_sum(place->factor, term.factor); place->factor == 0) {
      sum.terms.erase(place);
    }
  }
  return sum;
}

Affine operator*(const Affine& a, int64_t factor) {
  if (factor == 0) return {};
  Affine product{wrapping_product(a.constant, factor), a.terms};
  for (Affine::Term& term : product.terms) term.factor = wrapping_product(term.factor, factor);
  return product;
}

uint64_t axes_of(const Affine& affine, const Exprs& exprs) {
  uint64_t axes = 0;
  for (const Affine::Term& term : affine.terms) axes |= exprs[term.expr].axes;
  return axes;
}

ExprId append(Exprs& exprs, Expr expr) {
  for (const ExprId operand : expr.operands) expr.axes |= exprs[operand].axes;
  expr.axes |= axes_of(expr.address.offset, exprs);
  exprs.push_back(std::move(expr));
  return static_cast<ExprId>(exprs.size() - 1);
}

ExprId Kernel::axis_expr(int axis) const {
  const auto found = std::ranges::find_if(exprs, [&](const Expr& expr) {
    return expr.kind == Expr::Kind::Axis && expr.immediate == axis;
  });
  return found == exprs.end() ? kNone : static_cast<ExprId>(found - exprs.begin());
}

std::optional<int64_t> Kernel::points() const {
  int64_t product = 1;
  for (const Count& extent : extents) {
    if (!extent.is_constant()) return std::nullopt;
    if (__builtin_mul_overflow(product, extent.factor, &product)) {
      product = std::numeric_limits<int64_t>::max();
    }
  }
  return product;
}

Kernel joined(std::vector<Kernel> members) {
  Kernel first = std::move(members[0]);
  members.erase(members.begin());
  first.followers = std::move(members);
  return first;
}

BufferId Program::add_temporary(DType dtype, std::optional<int64_t> size) {
  buffers.push_back({Buffer::Kind::Temporary, dtype, size});
  return static_cast<BufferId>(buffers.size() - 1);
}

std::vector<Use> uses_of(const Statement& statement) {
  std::vector<Use> uses;
  const auto add = [&](BufferId buffer, bool is_fixed) {
    if (buffer != kNone) uses.push_back({buffer, is_fixed});
  };
  const auto add_counts = [&](const Counts& counts, bool is_fixed) {
    for (const Count& count : counts) add(count.symbol.buffer, is_fixed);
  };
  const auto add_kernel = [&](const Kernel& kernel) {
    const bool is_serial = kernel.chunks == Count{1};
    add_counts(kernel.extents, is_serial);
    add(kernel.chunks.symbol.buffer, false);
    for (const Expr& expr : kernel.exprs) {
      add(expr.address.buffer, is_serial && expr.address.offset.terms.empty());
    }
    for (const Sink& sink : kernel.sinks) {
      add(sink.address.buffer, is_serial && sink.address.offset.terms.empty());
    }
  };
  const auto add_call = [&](const Call& call) {
    for (const Argument& argument : call.arguments) {
      add(argument.start.buffer, false);
      add_counts(argument.shape, false);
    }
    for (const Call::Result& result : call.results) {
      add(result.buffer, false);
      for (const BufferId extent : result.extents) add(extent, false);
    }
  };
  std::visit(
      Overloaded{[&](const Kernel& kernel) { for_each_member(kernel, add_kernel); }, add_call,
                 [&](const Allocate& allocate) {
                   add(allocate.buffer, false);
                   add_counts(allocate.shape, false);
                 },
                 [&](const Check& check) {
                   add(check.condition.buffer, true);
                   add_counts(check.details, false);
                 },
                 [&](const CopyObject& copy) {
                   add(copy.from, false);
                   add(copy.to, false);
                 },
                 [&](const Loop& loop) {
                   add(loop.count.symbol.buffer, true);
                   add(loop.index, true);
                   add(loop.stop.buffer, true);
                 },
                 [&](const Branch& branch) { add(branch.condition.buffer, true); }},
      statement.node);
  return uses;
}

void release_unused_constants(Program& program) {
  std::vector<bool> is_used(program.buffers.size());
  for_each_statement(program.body, [&](const Statement& statement) {
    for (const Use& use : uses_of(statement)) is_used[use.buffer] = true;
  });
  for (size_t id = 0; id < is_used.size(); ++id) {
    if (!is_used[id]) program.buffers[id].data = {};
  }
}

}  // namespace tenfold::loops

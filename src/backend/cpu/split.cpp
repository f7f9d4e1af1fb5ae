#include "backend/cpu/split.h"

#include <algorithm>
#include <bit>
#include <map>

#include "loops/expressions.h"
#include "loops/loop_order.h"
#include "support/memory.h"

namespace tenfold::cpu {
namespace {

using namespace loops;
using ir::Combine;
using ir::Op;

/// The work of a chunk, in instructions on elements: about 20 microseconds.
constexpr int64_t kChunkWork = 1 << 20;
constexpr int64_t kMaxChunks = 64;
/// Adding to the address just added to waits for that store. With this many copies, it need not.
constexpr int64_t kLaneCopies = 4;
/// The largest private copy for each lane, or where the number of points is not known.
constexpr int64_t kLargestSmallCopy = 1024;

class Splitter {
 public:
  explicit Splitter(Program& program) : shared_{std::move(program), target_} {}

  Program split() {
    Block body = std::move(shared_.program.body);
    split(body, false);
    shared_.program.body = std::move(body);
    return std::move(shared_.program);
  }

 private:
  /// The sinks into one buffer that chunks cannot share.
  struct Contended {
    std::vector<Sink*> sinks;
    int64_t size = 0;
  };

  /// A kernel that fills or merges copies, shared by those of one number and length.
  struct Pass {
    ExpressionBuilder build;
    std::vector<Sink> sinks;
  };
  using Passes = std::map<std::pair<int64_t, int64_t>, Pass>;

  void split(Block& block, bool in_loop) {
    Block result;
    for (Statement& statement : block) {
      if (auto* loop = std::get_if<Loop>(&statement.node)) split(loop->body, true);
      if (auto* branch = std::get_if<Branch>(&statement.node)) {
        split(branch->if_true, in_loop);
        split(branch->if_false, in_loop);
      }
      Block after;
      auto* kernel = std::get_if<Kernel>(&statement.node);
      if (kernel && !kernel->order.empty()) {
        for_each_member(*kernel, [&](Kernel& member) { split(member, in_loop, result, after); });
      }
      result.push_back(std::move(statement));
      std::ranges::move(after, std::back_inserter(result));
    }
    block = std::move(result);
  }

  void split(Kernel& kernel, bool in_loop, Block& before, Block& after) {
    const auto points = kernel.points();
    std::map<BufferId, Contended> contended;
    bool can_share = points || !in_loop;
    int64_t largest = 1;
    for (Sink& sink : kernel.sinks) {
      if (!is_contended(sink, kernel)) continue;
      const auto size = shared_.program.buffers[sink.address.buffer].size;
      if (!size || sink.combine == Combine::Set) {
        can_share = false;
        continue;
      }
      contended[sink.address.buffer].sinks.push_back(&sink);
      largest = std::max(largest, contended[sink.address.buffer].size = *size);
    }
    int64_t most_chunks = 1;
    if (kernel.tiling.rows > 0) {
      most_chunks = kernel.chunks.factor;
    } else if (can_share && points) {
      const int64_t rows = kernel.extents[kernel.order[0]].factor / smallest_chunk(kernel);
      const int64_t by_work = *points / std::max<int64_t>(kChunkWork / weight_of(kernel), 1);
      const int64_t limit = std::min({kMaxChunks, rows, by_work, *points / largest / 8});
      most_chunks = static_cast<int64_t>(std::bit_floor<uint64_t>(std::max<int64_t>(limit, 1)));
      kernel.chunks = {most_chunks};
    } else if (can_share && largest <= kLargestSmallCopy) {
      most_chunks = kMaxChunks;
      kernel.chunks = count_chunks(kernel, before);
    }
    for (const auto& [buffer, group] : contended) {
      const bool collides = std::ranges::any_of(group.sinks, [&](const Sink* sink) {
        return sink->is_indexed && std::ranges::any_of(sink->address.offset.terms, [&](auto term) {
                 const Expr& expr = kernel.exprs[term.expr];
                 return (expr.axes >> kernel.vector_axis & 1) && expr.kind != Expr::Kind::Axis;
               });
      });
      // The innermost loop may have been summed in registers.
      const bool is_innermost = kernel.order.back() == kernel.vector_axis;
      const bool has_room = is_innermost && group.size <= kLargestSmallCopy &&
                            points.value_or(0) / most_chunks / kLaneCopies / 8 >= group.size;
      const int64_t lanes = collides && has_room ? kLaneCopies : 1;
      if (lanes * most_chunks > 1) privatise(kernel, group, most_chunks, lanes);
    }
    emit_passes(fills_, kernel.chunks, before);
    emit_passes(merges_, kernel.chunks, after);
  }

  static int64_t smallest_chunk(const Kernel& kernel) {
    return kernel.order[0] == kernel.vector_axis ? 2 * kChunkAlignment : 1;
  }

  /// Appends a kernel that works out the number of chunks from the extents.
  Count count_chunks(const Kernel& kernel, Block& before) {
    ExpressionBuilder build(shared_);
    const auto number = [&](int64_t n) { return build.constant({DType::Int64, n}); };
    const auto apply = [&](Op op, ExprId a, ExprId b) {
      return build.apply(op, DType::Int64, {a, b});
    };
    const auto value_of = [&](const Count& count) {
      if (count.is_constant()) return number(count.factor);
      return apply(Op::Mul, build.load({count.symbol.buffer, {count.symbol.offset}}),
                   number(count.factor));
    };
    ExprId work = number(weight_of(kernel));
    for (const Count& extent : kernel.extents) work = apply(Op::Mul, work, value_of(extent));
    const ExprId rows =
        apply(Op::Div, value_of(kernel.extents[kernel.order[0]]), number(smallest_chunk(kernel)));
    const ExprId wanted = apply(Op::Min, apply(Op::Div, work, number(kChunkWork)), rows);
    const ExprId chunks = apply(Op::Max, apply(Op::Min, wanted, number(kMaxChunks)), number(1));
    const BufferId buffer = shared_.program.add_temporary(DType::Int64, 1);
    before.push_back({Kernel{.exprs = build.exprs(), .sinks = {{{buffer}, chunks}}}});
    return {1, {buffer}};
  }

  void privatise(Kernel& kernel, const Contended& group, int64_t most_chunks, int64_t lanes) {
    const Sink original = *group.sinks[0];
    const DType dtype = shared_.program.buffers[original.address.buffer].dtype;
    // Whole cache lines, so that threads share none.
    const auto stride =
        static_cast<int64_t>(align_up(group.size * size_of(dtype)) / size_of(dtype));
    const BufferId copies = shared_.program.add_temporary(dtype, most_chunks * lanes * stride);
    Affine copy;
    if (most_chunks > 1) {
      copy.terms.push_back(
          {append(kernel.exprs, {Expr::Kind::Chunk, DType::Int64}), lanes * stride});
    }
    if (lanes > 1) {
      const Expr lane{.kind = Expr::Kind::Lane,
                      .dtype = DType::Int64,
                      .immediate = lanes,
                      .axes = uint64_t{1} << kernel.vector_axis};
      copy.terms.push_back({append(kernel.exprs, lane), stride});
    }
    for (Sink* sink : group.sinks) sink->address = {copies, sink->address.offset + copy};

    const auto in_copies = [&](ExpressionBuilder& build) {
      return Address{copies,
                     Affine{0, {{build.axis(0), stride}}} + Affine{0, {{build.axis(1), 1}}}};
    };
    if (!original.fresh) {
      Pass& fill = pass_for(fills_, lanes, stride);
      fill.sinks.push_back({in_copies(fill.build),
                            fill.build.constant(ir::Scalar::identity(original.combine, dtype))});
    }
    Pass& merge = pass_for(merges_, lanes, group.size);
    merge.sinks.push_back({{original.address.buffer, {0, {{merge.build.axis(1), 1}}}},
                           merge.build.load(in_copies(merge.build)),
                           original.combine,
                           original.fresh});
  }

  Pass& pass_for(Passes& passes, int64_t lanes, int64_t length) {
    return passes.try_emplace({lanes, length}, Pass{ExpressionBuilder(shared_)}).first->second;
  }

  static void emit_passes(Passes& passes, const Count& chunks, Block& block) {
    for (auto& [size, pass] : std::exchange(passes, {})) {
      const Count copies{chunks.factor * size.first, chunks.symbol};
      Kernel kernel{.extents = {copies, {size.second}},
                    .order = {1, 0},
                    .vector_axis = 1,
                    .exprs = pass.build.exprs(),
                    .sinks = std::move(pass.sinks)};
      if (kernel.sinks[0].combine == Combine::Set) order_loops(kernel);
      block.push_back({std::move(kernel)});
    }
  }

  Passes fills_, merges_;
  Target target_;
  Shared shared_;
};

}  // namespace

int64_t weight_of(const Kernel& kernel) {
  // Memory is slower than arithmetic, and elements that come one by one are slower still.
  int64_t weight = 1;
  for (const Sink& sink : kernel.sinks) weight += sink.is_indexed ? 16 : 4;
  for (const Expr& expr : kernel.exprs) {
    if (expr.axes == 0) continue;
    const bool is_call = expr.op == Op::Iterate || expr.op == Op::Foreign;
    weight += is_call ? 30 : expr.kind == Expr::Kind::Load ? 4 : 1;
  }
  return weight;
}

bool is_contended(const Sink& sink, const Kernel& kernel) {
  return sink.is_indexed || !(axes_of(sink.address.offset, kernel.exprs) >> kernel.order[0] & 1);
}

void split_kernels(Program& program) { program = Splitter(program).split(); }

}  // namespace tenfold::cpu

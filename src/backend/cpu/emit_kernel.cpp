// A kernel as explicit vector code.
//
// The last vector of a loop steps back to end with the data, so it overlaps the one before. Loads
// and stores then need no mask on any instruction set, a long body is emitted once, and no lane
// holds junk. Only what accumulates masks out the lanes that it has seen already.
#include <llvm/Analysis/VectorUtils.h>

#include <algorithm>
#include <bit>

#include "backend/cpu/emit_shuffles.h"
#include "backend/cpu/emit_values.h"
#include "backend/cpu/split.h"

namespace tenfold::cpu {
namespace {

using namespace loops;
using ir::Combine;
using ir::Op;
using llvm::Value;

constexpr int64_t kMaxTotals = 8;
/// Stepping back costs each pass a few instructions. A body this short, in a loop this long, is
/// emitted twice instead.
constexpr size_t kLongestRepeatedBody = 32;
constexpr int64_t kFewestPlainPasses = 4;

class KernelEmitter {
 public:
  /// `begin` and `end` are the range of the outermost axis.
  KernelEmitter(FunctionEmitter& function, const Kernel& kernel, Width width, Value* begin,
                Value* end)
      : f_(function),
        b_(function.b),
        ops_(function.operations),
        kernel_(kernel),
        width_(width.pass),
        vector_width_(width.vector),
        begin_(begin),
        end_(end),
        values_(function, kernel, width),
        totals_(kernel.sinks.size()) {
    for (const Sink& sink : kernel.sinks) {
      stores_.push_back(sink.combine == Combine::Set && !sink.is_indexed ? &sink.address : nullptr);
      scatters_.push_back(sink.combine == Combine::Add && sink.is_indexed ? &sink.address
                                                                          : nullptr);
    }
  }

  /// Level 0 is outside all loops, and level n is inside the first n.
  void emit_level(size_t level = 0) {
    std::vector<ExprId> here;
    for (ExprId id = 0; id < std::ssize(kernel_.exprs); ++id) {
      if (level_of(kernel_.exprs[id].axes) == level) here.push_back(id);
    }
    values_.emit(here);
    const bool is_innermost = level == kernel_.order.size();
    for (size_t i = 0; i < kernel_.sinks.size(); ++i) {
      const Sink& sink = kernel_.sinks[i];
      if (is_innermost && level_of(sink) == level) {
        write(i);
      } else if (is_innermost) {
        accumulate(sink, totals_[i]);
      } else if (level_of(sink) == level) {
        // Many totals would not fit in registers at the width of a whole pass.
        const bool is_narrow =
            spans_lanes(sink) && std::ssize(kernel_.sinks) * width_ > kMaxTotals * vector_width_;
        Value* identity = identity_of(sink, is_narrow ? vector_width_ : width_);
        totals_[i] = ops_.local(identity->getType());
        b_.CreateStore(identity, totals_[i]);
      }
    }
    if (is_innermost) return;
    emit_loop(level);
    for (size_t i = 0; i < kernel_.sinks.size(); ++i) {
      if (level_of(kernel_.sinks[i]) == level) write(i);
    }
  }

 private:
  size_t level_of(uint64_t axes) const {
    size_t level = kernel_.order.size();
    while (level > 0 && !(axes >> kernel_.order[level - 1] & 1)) --level;
    return level;
  }

  size_t level_of(const Sink& sink) const {
    if (sink.combine == Combine::Set) return kernel_.order.size();
    return level_of(axes_of(sink.address.offset, kernel_.exprs));
  }

  void emit_loop(size_t level) {
    const int axis = kernel_.order[level];
    const Count& extent = kernel_.extents[axis];
    const int64_t step = axis == kernel_.vector_axis ? width_ : 1;
    Value* begin = level == 0 ? begin_ : f_.number(0);
    Value* end = level == 0 ? end_ : f_.value_of(extent);
    if (begin == f_.number(0) && end == f_.number(step)) return emit_level(level + 1);

    if (axis == kernel_.vector_axis && is_plain_copy(kernel_)) return copy_rows(begin, end);

    const bool has_rest = step > 1 && (extent.factor % step != 0);
    const bool repeats_body = has_rest && !is_search(level) &&
                              kernel_.exprs.size() + kernel_.sinks.size() <= kLongestRepeatedBody &&
                              extent.is_constant() && extent.factor >= kFewestPlainPasses * step;
    const bool overlaps = has_rest && !repeats_body;
    Value* last = b_.CreateSub(end, f_.number(step));
    const auto emit_pass = [&](Value* nominal, Value* position) {
      values_.positions[axis] = position;
      if (position != nominal) unseen_ = lanes_from(b_.CreateSub(nominal, position));
      emit_level(level + 1);
      if (position != nominal) unseen_ = nullptr;
    };
    llvm::AllocaInst* counter = ops_.local(b_.getInt64Ty());
    b_.CreateStore(begin, counter);
    f_.emit_repeat([&] {
      Value* nominal = b_.CreateLoad(b_.getInt64Ty(), counter);
      emit_pass(nominal, overlaps ? ops_.apply(Op::Min, DType::Int64, {nominal, last}) : nominal);
      Value* next = b_.CreateNSWAdd(nominal, f_.number(step));
      b_.CreateStore(next, counter);
      Value* again = b_.CreateICmpSLT(next, repeats_body ? last : end);
      return width_ > 1 && is_search(level) ? b_.CreateAnd(again, is_undecided()) : again;
    });
    if (repeats_body) emit_pass(b_.CreateLoad(b_.getInt64Ty(), counter), last);
  }

  /// The C library knows the fastest way to copy on each processor.
  void copy_rows(Value* begin, Value* end) {
    values_.positions[kernel_.vector_axis] = begin;
    for (const Sink& sink : kernel_.sinks) {
      const auto size = static_cast<int64_t>(size_of(values_.dtype_of(sink.address)));
      Value *target = values_.base_of(sink.address),
            *bytes = b_.CreateMul(b_.CreateSub(end, begin), f_.number(size));
      if (const Expr& value = kernel_.exprs[sink.value]; value.kind == Expr::Kind::Load) {
        b_.CreateMemCpy(target, {}, values_.base_of(value.address), {}, bytes);
      } else {
        b_.CreateMemSet(target, b_.getInt8(0), bytes, {});
      }
    }
  }

  /// Whether the loop is all of an `any`, an `all` or a search for the first position at which
  /// something holds. These can stop once a lane has the answer.
  bool is_search(size_t level) const {
    if (kernel_.sinks.size() != 1 || level + 1 != kernel_.order.size()) return false;
    const Sink& sink = kernel_.sinks[0];
    if (!spans_lanes(sink) || kernel_.order[level] != kernel_.vector_axis) return false;
    const Expr& value = kernel_.exprs[sink.value];
    if (value.dtype == DType::Bool)
      return sink.combine == Combine::And || sink.combine == Combine::Or;
    if (sink.combine != Combine::Min || value.op != Op::Select || level_of(sink) != level)
      return false;
    const Expr& otherwise = kernel_.exprs[value.operands[2]];
    return value.operands[1] == kernel_.axis_expr(kernel_.vector_axis) &&
           otherwise.kind == Expr::Kind::Constant && otherwise.immediate == INT64_MAX;
  }

  Value* is_undecided() {
    Value* total = outgoing(0);
    return b_.CreateAndReduce(
        b_.CreateICmpEQ(total, identity_of(kernel_.sinks[0], width_of(total))));
  }

  Value* lanes_from(Value* first) {
    if (f_.unit.machine.has_avx512) {
      Value* bits = b_.CreateTrunc(b_.CreateShl(f_.number(-1), first), b_.getIntNTy(width_));
      return b_.CreateBitCast(bits, ops_.type_of(DType::Bool, width_));
    }
    return b_.CreateICmpSGE(values_.lane_numbers(DType::Int64), ops_.widen(first, width_));
  }

  /// Adding -0 changes nothing, whereas an empty sum is +0.
  Value* identity_of(const Sink& sink, int width) {
    const DType dtype = values_.dtype_of(sink.address);
    const bool adds = sink.combine == Combine::Add && !sink.fresh;
    return ops_.constant(
        adds ? ir::Scalar::of(dtype, -0.0) : ir::Scalar::identity(sink.combine, dtype), width);
  }

  /// `total` combined with `value`, in the lanes of `mask` if there is one.
  Value* combined(Combine combine, ExprId value, Value* total, Value* mask) {
    const Expr& term = kernel_.exprs[value];
    const auto is_zero = [&](ExprId id) {
      return kernel_.exprs[id].kind == Expr::Kind::Constant && kernel_.exprs[id].immediate == 0;
    };
    if (combine == Combine::Add && term.op == Op::Select && is_zero(term.operands[2])) {
      Value* chosen = values_.vector_of(term.operands[0]);
      return combined(combine, term.operands[1], total, mask ? b_.CreateAnd(mask, chosen) : chosen);
    }
    const bool fuses = combine == Combine::Add && term.op == Op::Mul && is_float(term.dtype) &&
                       f_.unit.machine.has_fma;
    const bool counts_repeats =
        combine == Combine::Add || combine == Combine::Mul || combine == Combine::Xor;
    const int lanes = width_of(total);
    for (int first = 0; first < width_; first += lanes) {
      const auto part = [&](Value* whole) {
        return lanes == width_
                   ? whole
                   : b_.CreateShuffleVector(whole, llvm::createSequentialMask(first, lanes, 0));
      };
      const auto part_of = [&](ExprId id) { return part(values_.vector_of(id)); };
      Value* next = fuses
                        ? ops_.apply(Op::Fma, term.dtype,
                                     {part_of(term.operands[0]), part_of(term.operands[1]), total})
                        : ops_.apply(op_of(combine), term.dtype, {total, part_of(value)});
      total = mask && counts_repeats ? b_.CreateSelect(part(mask), next, total) : next;
    }
    return total;
  }

  /// Otherwise a total is complete before the vector loop moves on, and is masked when written.
  bool spans_lanes(const Sink& sink) const {
    return level_of(sink) < level_of(uint64_t{1} << kernel_.vector_axis);
  }

  void accumulate(const Sink& sink, llvm::AllocaInst* slot) {
    Value* total = b_.CreateLoad(slot->getAllocatedType(), slot);
    b_.CreateStore(combined(sink.combine, sink.value, total, spans_lanes(sink) ? unseen_ : nullptr),
                   slot);
  }

  /// Stores that fill the rows of a narrow matrix go out together, with the first of them.
  bool store_columns(size_t sink) {
    const auto group =
        width_ > 1 && stores_[sink] ? column_group(stores_, sink, kernel_) : std::vector<size_t>();
    if (group.empty() || group[0] != sink) return !group.empty();
    Registers columns;
    for (const size_t member : group)
      columns.push_back(values_.vector_of(kernel_.sinks[member].value));
    Value* rows = b_.CreateShuffleVector(llvm::concatenateVectors(b_, columns),
                                         llvm::createInterleaveMask(width_, group.size()));
    f_.store(values_.base_of(*stores_[sink]), values_.dtype_of(*stores_[sink]), rows);
    return true;
  }

  /// Likewise for stores, or scatters that add, to neighbouring elements of rows that lie apart:
  /// one vector for each lane's row.
  bool write_rows(size_t sink) {
    const bool adds = scatters_[sink] != nullptr;
    const std::vector<const Address*>& peers = adds ? scatters_ : stores_;
    const auto group =
        width_ > 1 && peers[sink] ? row_group(peers, sink, kernel_) : std::vector<size_t>();
    if (group.empty() || group[0] != sink) return !group.empty();
    const Address& first = *peers[sink];
    const DType dtype = values_.dtype_of(first);
    Registers columns;
    for (const size_t member : group) {
      columns.push_back(adds ? unseen_part(kernel_.sinks[member], outgoing(member))
                             : outgoing(member));
    }
    Value* base = values_.base_of(first);
    const Registers rows = rows_of(b_, columns);
    for (int lane = 0; lane < width_; ++lane) {
      Value* pointer = values_.pointer_in_lane(base, first, lane);
      Value* row = rows[lane];
      if (adds) row = ops_.apply(Op::Add, dtype, {f_.load(pointer, dtype, width_of(row)), row});
      f_.store(pointer, dtype, row);
    }
    return true;
  }

  /// The sink's total if it keeps one, or else its value.
  Value* outgoing(size_t sink) {
    llvm::AllocaInst* total = totals_[sink];
    return total ? b_.CreateLoad(total->getAllocatedType(), total)
                 : values_.vector_of(kernel_.sinks[sink].value);
  }

  Value* unseen_part(const Sink& sink, Value* value) {
    return unseen_ ? b_.CreateSelect(unseen_, value, identity_of(sink, width_)) : value;
  }

  void write(size_t number) {
    if (store_columns(number) || write_rows(number)) return;
    const Sink& sink = kernel_.sinks[number];
    Value* value = outgoing(number);
    const Address& address = sink.address;
    const DType dtype = values_.dtype_of(address);
    const Access access = values_.access(address);
    const bool overwrites = sink.combine == Combine::Set || sink.fresh;
    const auto put = [&](Value* pointer, Value* part) {
      if (!overwrites) {
        part =
            ops_.apply(op_of(sink.combine), dtype, {f_.load(pointer, dtype, width_of(part)), part});
      }
      f_.store(pointer, dtype, part);
    };
    Value* base = values_.base_of(address);
    if (access == Access::Forward && !overwrites && !totals_[number]) {
      return f_.store(base, dtype,
                      combined(sink.combine, sink.value, f_.load(base, dtype, width_), unseen_));
    }
    if (!overwrites) value = unseen_part(sink, value);
    if (access == Access::Forward) return put(base, value);
    if (access == Access::Backward)
      return put(values_.moved(base, address, 1 - width_), b_.CreateVectorReverse(value));
    if (access == Access::Uniform) {
      if (width_ > 1 && sink.combine == Combine::Set)
        return put(base, b_.CreateExtractElement(value, width_ - 1));
      return put(base, width_ == 1 ? value : ops_.across_lanes(op_of(sink.combine), dtype, value));
    }
    const auto by_lane = [&] {
      llvm::AllocaInst* spill = nullptr;
      Value* loaded =
          totals_[number] || unseen_ ? nullptr : values_.first_lane_in_memory(sink.value);
      for (int lane = 0; lane < width_; ++lane) {
        put(values_.pointer_in_lane(base, address, lane),
            loaded ? f_.load(values_.moved(loaded, address, lane), dtype)
                   : values_.lane_of(value, dtype, lane, spill));
      }
    };
    const KernelValues::Runs* runs = overwrites ? nullptr : values_.runs_of(address);
    if (!runs) return by_lane();
    const auto by_run = [&] {
      Value* totals = totals_of_runs(sink, value, runs->is_first);
      for (const int run : {0, 1})
        put(values_.pointer_in_run(base, address, run), b_.CreateExtractElement(totals, run));
    };
    f_.emit_if(runs->holds, by_run, by_lane);
  }

  /// Two lanes: the total of the lanes in `is_first`, and that of the others.
  Value* totals_of_runs(const Sink& sink, Value* value, Value* is_first) {
    const DType dtype = values_.dtype_of(sink.address);
    Value* identity = ops_.constant(ir::Scalar::identity(sink.combine, dtype), width_);
    Value* first = b_.CreateSelect(is_first, value, identity);
    Value* last = b_.CreateSelect(is_first, identity, value);
    llvm::SmallVector<int> even, odd;
    for (int lane = 0; lane < width_; lane += 2) {
      even.append({lane, width_ + lane});
      odd.append({lane + 1, width_ + lane + 1});
    }
    const Op op = op_of(sink.combine);
    Value* pairs = ops_.apply(
        op, dtype,
        {b_.CreateShuffleVector(first, last, even), b_.CreateShuffleVector(first, last, odd)});
    return ops_.fold_halves(op, dtype, pairs, 2);
  }

  FunctionEmitter& f_;
  Builder& b_;
  Operations& ops_;
  const Kernel& kernel_;
  const int width_, vector_width_;
  Value *const begin_, *const end_;
  KernelValues values_;
  std::vector<llvm::AllocaInst*> totals_;
  /// For each sink, its address if it is a plain store, and if it is a scatter that adds.
  std::vector<const Address*> stores_, scatters_;
  /// Inside a vector loop that may overlap: the lanes that no earlier pass has seen.
  Value* unseen_ = nullptr;
};

}  // namespace

void emit_kernel(FunctionEmitter& f, const Kernel& kernel) {
  if (std::ranges::count(kernel.extents, 0, &Count::factor) > 0) return;
  Builder& b = f.b;
  const Width width = choose_width(kernel, f.unit.program, f.unit.machine);
  if (kernel.order.empty()) return KernelEmitter(f, kernel, width, nullptr, nullptr).emit_level();

  Value* begin = f.number(0);
  Value* end = f.value_of(kernel.extents[kernel.order[0]]);
  if (kernel.chunks != Count{1}) {
    const auto [rows, first_row, rows_per_step] = kernel.tiling;
    Value *length = end, *chunks = f.value_of(kernel.chunks);
    const auto edge = [&](Value* chunk) {
      Value* exact = b.CreateUDiv(b.CreateMul(rows > 0 ? f.number(rows) : length, chunk), chunks);
      if (rows == 0 && kernel.order[0] != kernel.vector_axis) return exact;
      Value* aligned = b.CreateAnd(exact, -kChunkAlignment);
      // The few rows that strips leave over are all in the last tile.
      return first_row > 0 ? f.number(0) : b.CreateUDiv(aligned, f.number(rows_per_step));
    };
    Value* next = b.CreateAdd(f.function->getArg(2), f.number(1));
    begin = edge(f.function->getArg(2));
    end = b.CreateSelect(b.CreateICmpEQ(next, chunks), length, edge(next));
  }
  Value* has_points = kernel.tiling.first > 0 ? b.CreateICmpSLT(begin, end) : b.getTrue();
  for (const Count& extent : kernel.extents) {
    has_points = b.CreateAnd(b.CreateICmpSGT(f.value_of(extent), f.number(0)), has_points);
  }
  f.emit_if(has_points, [&] {
    f.emit_if(
        b.CreateICmpSGE(f.value_of(kernel.extents[kernel.vector_axis]), f.number(width.pass)),
        [&] { KernelEmitter(f, kernel, width, begin, end).emit_level(); },
        [&] { KernelEmitter(f, kernel, {1, 1}, begin, end).emit_level(); });
  });
}

}  // namespace tenfold::cpu

// A kernel as explicit vector code.
//
// The last vector of a loop steps back to end with the data, so it overlaps the one before. Loads
// and stores then need no mask on any instruction set, the body is emitted once, and no lane holds
// junk. Only what accumulates masks out the lanes that it has seen already.
#include <algorithm>
#include <bit>

#include "backend/cpu/emit_function.h"
#include "backend/cpu/split.h"

namespace tenfold::cpu {
namespace {

using namespace loops;
using ir::Combine;
using ir::Op;
using llvm::Value;

/// How an address moves from one lane to the next.
enum class Access : uint8_t { Uniform, Forward, Backward, ByLane };

class KernelEmitter {
 public:
  KernelEmitter(FunctionEmitter& function, const Kernel& kernel, int width, Value* begin,
                Value* end)
      : f_(function),
        b_(function.b),
        ops_(function.operations),
        kernel_(kernel),
        width_(width),
        begin_(begin),
        end_(end),
        values_(kernel.exprs.size()),
        repeated_(kernel.exprs.size()),
        spilled_(kernel.exprs.size()),
        positions_(kernel.extents.size(), function.number(0)),
        totals_(kernel.sinks.size()) {}

  void emit() {
    for (const Expr& expr : kernel_.exprs) {
      if (expr.kind == Expr::Kind::Load) find_start(expr.address);
      for (const ExprId operand : expr.operands) {
        if (is_vector(expr.axes)) wants_repeating_.insert(operand);
      }
    }
    for (const Sink& sink : kernel_.sinks) find_start(sink.address);
    emit_level(0);
  }

 private:
  // Level 0 is outside all loops, and level n is inside the first n.
  size_t level_of(uint64_t axes) const {
    size_t level = kernel_.order.size();
    while (level > 0 && !(axes >> kernel_.order[level - 1] & 1)) --level;
    return level;
  }

  size_t level_of(const Sink& sink) const {
    if (sink.combine == Combine::Set) return kernel_.order.size();
    return level_of(axes_of(sink.address.offset, kernel_.exprs));
  }

  bool is_vector(uint64_t axes) const { return width_ > 1 && (axes >> kernel_.vector_axis & 1); }
  DType dtype_of(const Address& address) const {
    return f_.unit.program.buffers[address.buffer].dtype;
  }

  // ---- Loops

  void emit_level(size_t level) {
    for (size_t id = 0; id < kernel_.exprs.size(); ++id) {
      if (level_of(kernel_.exprs[id].axes) == level) emit_expr(static_cast<ExprId>(id));
    }
    const bool is_innermost = level == kernel_.order.size();
    for (size_t i = 0; i < kernel_.sinks.size(); ++i) {
      const Sink& sink = kernel_.sinks[i];
      if (is_innermost && level_of(sink) == level) {
        write(sink, vector_of(sink.value), true);
      } else if (is_innermost) {
        accumulate(sink, totals_[i]);
      } else if (level_of(sink) == level) {
        Value* identity = identity_of(sink);
        totals_[i] = ops_.local(identity->getType());
        b_.CreateStore(identity, totals_[i]);
      }
    }
    if (is_innermost) return;
    emit_loop(level);
    for (size_t i = 0; i < kernel_.sinks.size(); ++i) {
      if (level_of(kernel_.sinks[i]) != level) continue;
      write(kernel_.sinks[i], b_.CreateLoad(totals_[i]->getAllocatedType(), totals_[i]), false);
    }
  }

  void emit_loop(size_t level) {
    const int axis = kernel_.order[level];
    const Count& extent = kernel_.extents[axis];
    const int64_t step = axis == kernel_.vector_axis ? width_ : 1;
    Value* begin = level == 0 ? begin_ : f_.number(0);
    Value* end = level == 0 ? end_ : f_.value_of(extent);
    if (begin == f_.number(0) && end == f_.number(step)) return emit_level(level + 1);

    const bool overlaps = step > 1 && (extent.factor % step != 0);
    Value* last = b_.CreateSub(end, f_.number(step));
    llvm::AllocaInst* counter = ops_.local(b_.getInt64Ty());
    b_.CreateStore(begin, counter);
    f_.emit_repeat([&] {
      Value* nominal = b_.CreateLoad(b_.getInt64Ty(), counter);
      positions_[axis] = overlaps ? ops_.apply(Op::Min, DType::Int64, {nominal, last}) : nominal;
      if (overlaps) {
        Value* seen = b_.CreateTrunc(b_.CreateSub(nominal, positions_[axis]), b_.getInt32Ty());
        unseen_ = b_.CreateICmpSGE(lane_numbers(DType::Int32), ops_.widen(seen, width_));
      }
      emit_level(level + 1);
      if (overlaps) unseen_ = nullptr;
      Value* next = b_.CreateNSWAdd(nominal, f_.number(step));
      b_.CreateStore(next, counter);
      return b_.CreateICmpSLT(next, end);
    });
  }

  // ---- Values

  Value* lane_numbers(DType dtype) {
    return ops_.from_lanes(width_, [&](int lane) { return ops_.constant({dtype, lane}); });
  }

  Value* vector_of(ExprId id) {
    return repeated_[id] ? repeated_[id] : ops_.widen(values_[id], width_);
  }

  void emit_expr(ExprId id) {
    const Expr& expr = kernel_.exprs[id];
    const bool varies = is_vector(expr.axes);
    Value*& value = values_[id];
    switch (expr.kind) {
      case Expr::Kind::Constant: value = ops_.constant({expr.dtype, expr.immediate}); break;
      case Expr::Kind::Chunk: value = f_.function->getArg(2); break;
      case Expr::Kind::Lane: value = f_.number(0); break;
      case Expr::Kind::Load: value = load(expr.address); break;
      case Expr::Kind::Axis:
        value = positions_[expr.immediate];
        if (varies) value = b_.CreateAdd(ops_.widen(value, width_), lane_numbers(DType::Int64));
        break;
      default: {
        Registers operands;
        for (const ExprId operand : expr.operands) {
          const bool as_it_is = !varies || expr.kind == Expr::Kind::State;
          operands.push_back(as_it_is ? values_[operand] : vector_of(operand));
        }
        value = ops_.apply(expr, kernel_.exprs, operands);
      }
    }
    if (!varies && wants_repeating_.contains(id)) repeated_[id] = ops_.widen(value, width_);
  }

  /// Lanes come out of memory faster than out of a wide register.
  Value* lane_of(Value* vector, DType dtype, int lane, llvm::AllocaInst*& spill) {
    if (width_ <= 4 || dtype == DType::Bool) return b_.CreateExtractElement(vector, lane);
    if (lane == 0) {
      if (!spill) spill = ops_.local(vector->getType());
      b_.CreateStore(vector, spill);
      return b_.CreateExtractElement(vector, lane);
    }
    return f_.load(b_.CreateConstGEP1_32(f_.stored_type(dtype), spill, lane), dtype);
  }

  /// One lane of an index. Lanes must be asked for in order.
  Value* index_in_lane(ExprId id, int lane) {
    const Expr& expr = kernel_.exprs[id];
    if (expr.kind == Expr::Kind::Lane) return f_.number(lane % expr.immediate);
    if (expr.kind == Expr::Kind::Axis)
      return b_.CreateNSWAdd(positions_[expr.immediate], f_.number(lane));
    const Expr& source = expr.op == Op::Cast ? kernel_.exprs[expr.operands[0]] : expr;
    if (source.kind == Expr::Kind::Load && access_of(source.address) == Access::Forward) {
      Value* index =
          f_.load(moved(base_of(source.address), source.address, f_.number(lane)), source.dtype);
      return ops_.cast(index, source.dtype, expr.dtype);
    }
    return lane_of(values_[id], expr.dtype, lane, spilled_[id]);
  }

  // ---- Memory

  void find_start(const Address& address) {
    if (f_.unit.layout.in_registers[address.buffer] || starts_.contains(address.buffer)) return;
    starts_[address.buffer] = f_.start_of(address.buffer);
  }

  Access access_of(const Address& address) const {
    Access access = Access::Uniform;
    for (const auto& [id, factor] : address.offset.terms) {
      const Expr& expr = kernel_.exprs[id];
      if (!is_vector(expr.axes)) continue;
      if (expr.kind != Expr::Kind::Axis || std::abs(factor) != 1) return Access::ByLane;
      access = factor == 1 ? Access::Forward : Access::Backward;
    }
    return access;
  }

  Value* moved(Value* pointer, const Address& address, Value* elements) {
    return b_.CreateGEP(f_.stored_type(dtype_of(address)), pointer, elements);
  }

  Value* scaled(Value* index, int64_t factor) {
    return factor == 1 ? index : b_.CreateMul(index, f_.number(factor));
  }

  /// The address in lane 0, less the terms that are neither uniform nor positions along an axis.
  Value* base_of(const Address& address) {
    const Affine& offset = address.offset;
    if (!starts_.contains(address.buffer)) return f_.pointer_to({address.buffer, offset.constant});
    Value* pointer = starts_[address.buffer];
    for (const auto& [id, factor] : offset.terms) {
      const Expr& expr = kernel_.exprs[id];
      if (expr.kind == Expr::Kind::Axis) {
        pointer = moved(pointer, address, scaled(positions_[expr.immediate], factor));
      } else if (!is_vector(expr.axes)) {
        pointer = moved(pointer, address, scaled(values_[id], factor));
      }
    }
    return offset.constant == 0 ? pointer : moved(pointer, address, f_.number(offset.constant));
  }

  Value* pointer_in_lane(Value* base, const Address& address, int lane) {
    int64_t fixed = 0;
    for (const auto& [id, factor] : address.offset.terms) {
      const Expr& expr = kernel_.exprs[id];
      if (!is_vector(expr.axes)) continue;
      if (expr.kind == Expr::Kind::Axis) {
        fixed += lane * factor;
      } else if (expr.kind == Expr::Kind::Lane) {
        fixed += lane % expr.immediate * factor;
      } else {
        base = moved(base, address, scaled(index_in_lane(id, lane), factor));
      }
    }
    return fixed == 0 ? base : moved(base, address, f_.number(fixed));
  }

  Value* load(const Address& address) {
    const DType dtype = dtype_of(address);
    Value* base = base_of(address);
    switch (access_of(address)) {
      case Access::Uniform: return f_.load(base, dtype);
      case Access::Forward: return f_.load(base, dtype, width_);
      case Access::Backward:
        return b_.CreateVectorReverse(
            f_.load(moved(base, address, f_.number(1 - width_)), dtype, width_));
      default:
        return ops_.from_lanes(
            width_, [&](int lane) { return f_.load(pointer_in_lane(base, address, lane), dtype); });
    }
  }

  // ---- Sinks

  /// Adding -0 changes nothing, whereas an empty sum is +0.
  Value* identity_of(const Sink& sink) {
    const DType dtype = dtype_of(sink.address);
    const bool adds = sink.combine == Combine::Add && !sink.fresh;
    return ops_.constant(
        adds ? ir::Scalar::of(dtype, -0.0) : ir::Scalar::identity(sink.combine, dtype), width_);
  }

  /// Whether the sink's total spans the vector loop, so that each lane is a part of it.
  bool sums_lanes(const Sink& sink) const {
    return level_of(sink) < level_of(uint64_t{1} << kernel_.vector_axis);
  }

  /// `total` combined with the sink's value.
  Value* combined(const Sink& sink, Value* total) {
    const Expr& term = kernel_.exprs[sink.value];
    if (sink.combine == Combine::Add && term.op == Op::Mul && is_float(term.dtype) &&
        f_.unit.machine.has_fma) {
      return ops_.apply(Op::Fma, term.dtype,
                        {vector_of(term.operands[0]), vector_of(term.operands[1]), total});
    }
    return ops_.apply(op_of(sink.combine), term.dtype, {total, vector_of(sink.value)});
  }

  void accumulate(const Sink& sink, llvm::AllocaInst* slot) {
    Value* total = b_.CreateLoad(slot->getAllocatedType(), slot);
    Value* next = combined(sink, total);
    b_.CreateStore(unseen_ && sums_lanes(sink) ? b_.CreateSelect(unseen_, next, total) : next,
                   slot);
  }

  /// `is_own` says that `value` is the sink's own expression, and not a total.
  void write(const Sink& sink, Value* value, bool is_own) {
    const Address& address = sink.address;
    const DType dtype = dtype_of(address);
    const Access access = access_of(address);
    const bool overwrites = sink.combine == Combine::Set || sink.fresh;
    const auto put = [&](Value* pointer, Value* part) {
      if (!overwrites) {
        part =
            ops_.apply(op_of(sink.combine), dtype, {f_.load(pointer, dtype, width_of(part)), part});
      }
      f_.store(pointer, dtype, part);
    };
    Value* base = base_of(address);
    if (access == Access::Forward && !overwrites && is_own) {
      Value* old = f_.load(base, dtype, width_);
      Value* next = combined(sink, old);
      return f_.store(base, dtype, unseen_ ? b_.CreateSelect(unseen_, next, old) : next);
    }
    if (unseen_ && !overwrites) value = b_.CreateSelect(unseen_, value, identity_of(sink));
    if (access == Access::Forward) return put(base, value);
    if (access == Access::Backward) {
      return put(moved(base, address, f_.number(1 - width_)), b_.CreateVectorReverse(value));
    }
    if (access == Access::Uniform) {
      if (width_ > 1 && sink.combine == Combine::Set)
        return put(base, b_.CreateExtractElement(value, width_ - 1));
      return put(base, width_ == 1 ? value : ops_.across_lanes(op_of(sink.combine), dtype, value));
    }
    llvm::AllocaInst* spill = nullptr;
    for (int lane = 0; lane < width_; ++lane) {
      put(pointer_in_lane(base, address, lane), lane_of(value, dtype, lane, spill));
    }
  }

  FunctionEmitter& f_;
  Builder& b_;
  Operations& ops_;
  const Kernel& kernel_;
  const int width_;
  /// The range of the outermost axis.
  Value *const begin_, *const end_;

  /// For each expression: its value; that value in every lane; and a slot for taking it apart.
  std::vector<Value*> values_, repeated_;
  std::vector<llvm::AllocaInst*> spilled_;
  llvm::SmallDenseSet<ExprId> wants_repeating_;
  /// For each axis, the position of lane 0.
  std::vector<Value*> positions_;
  std::vector<llvm::AllocaInst*> totals_;
  std::map<BufferId, Value*> starts_;
  /// Inside a vector loop that may overlap: the lanes that no earlier pass has seen.
  Value* unseen_ = nullptr;
};

/// Lanes for each pass. A small body takes several vectors at once, to hide their latency.
int choose_width(const Kernel& kernel, const Program& program, const Machine& machine) {
  if (kernel.order.empty()) return 1;
  size_t widest_float = 0, widest = 1, work = 0;
  bool goes_by_lane = false;
  const auto note = [&](const Address& address) {
    widest = std::max(widest, size_of(program.buffers[address.buffer].dtype));
    for (const auto& [id, factor] : address.offset.terms) {
      const Expr& expr = kernel.exprs[id];
      goes_by_lane |= (expr.axes >> kernel.vector_axis & 1) &&
                      (expr.kind != Expr::Kind::Axis || std::abs(factor) != 1);
    }
  };
  for (const Sink& sink : kernel.sinks) note(sink.address);
  for (const Expr& expr : kernel.exprs) {
    if (!(expr.axes >> kernel.vector_axis & 1)) continue;
    if (is_float(expr.dtype)) widest_float = std::max(widest_float, size_of(expr.dtype));
    if (expr.kind == Expr::Kind::Load) note(expr.address);
    goes_by_lane |= expr.op == Op::Foreign || expr.op == Op::Rem ||
                    (expr.op == Op::Div && !is_float(expr.dtype));
    ++work;
  }
  const size_t element =
      std::max<size_t>(widest_float ? widest_float : widest, goes_by_lane ? 8 : 4);
  const auto lanes = static_cast<int64_t>(machine.vector_bits / 8 / element);
  const Count& extent = kernel.extents[kernel.vector_axis];
  if (!extent.is_constant()) return static_cast<int>(lanes);
  int64_t vectors = goes_by_lane || kernel.sinks.size() > 8  ? 1
                    : work <= 16 && kernel.sinks.size() <= 3 ? 4
                    : work <= 200                            ? 2
                                                             : 1;
  while (vectors > 1 && extent.factor < 8 * lanes * vectors &&
         extent.factor % (lanes * vectors) != 0)
    vectors /= 2;
  return static_cast<int>(
      std::min<uint64_t>(lanes * vectors, std::bit_floor<uint64_t>(extent.factor)));
}

}  // namespace

void emit_kernel(FunctionEmitter& f, const Kernel& kernel) {
  Builder& b = f.b;
  const int width = choose_width(kernel, f.unit.program, f.unit.machine);
  if (kernel.order.empty()) return KernelEmitter(f, kernel, width, nullptr, nullptr).emit();

  Value* begin = f.number(0);
  Value* end = f.value_of(kernel.extents[kernel.order[0]]);
  if (kernel.chunks != Count{1}) {
    Value *length = end, *chunks = f.value_of(kernel.chunks);
    const auto edge = [&](Value* chunk) {
      Value* exact = b.CreateUDiv(b.CreateMul(length, chunk), chunks);
      return kernel.order[0] == kernel.vector_axis ? b.CreateAnd(exact, -kChunkAlignment) : exact;
    };
    Value* next = b.CreateAdd(f.function->getArg(2), f.number(1));
    begin = edge(f.function->getArg(2));
    end = b.CreateSelect(b.CreateICmpEQ(next, chunks), length, edge(next));
  }
  Value* has_points = b.getTrue();
  for (const Count& extent : kernel.extents) {
    has_points = b.CreateAnd(b.CreateICmpSGT(f.value_of(extent), f.number(0)), has_points);
  }
  f.emit_if(has_points, [&] {
    f.emit_if(
        b.CreateICmpSGE(f.value_of(kernel.extents[kernel.vector_axis]), f.number(width)),
        [&] { KernelEmitter(f, kernel, width, begin, end).emit(); },
        [&] { KernelEmitter(f, kernel, 1, begin, end).emit(); });
  });
}

}  // namespace tenfold::cpu

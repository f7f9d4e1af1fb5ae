#include "backend/cpu/emit_values.h"

#include <llvm/Analysis/VectorUtils.h>

#include <algorithm>

#include "backend/cpu/emit_shuffles.h"

namespace tenfold::cpu {

using namespace loops;
using llvm::Value;

KernelValues::KernelValues(FunctionEmitter& function, const Kernel& kernel, Width width)
    : positions(kernel.extents.size(), function.number(0)),
      f_(function),
      b_(function.b),
      ops_(function.operations),
      kernel_(kernel),
      width_(width.pass),
      vector_width_(width.vector),
      emitted_(kernel.exprs.size()),
      addresses_(load_addresses(kernel)),
      streams_(streams_of(kernel, function.unit.program)) {
  const auto find_start = [&](BufferId buffer) {
    if (!f_.unit.layout.in_registers[buffer] && !starts_.contains(buffer))
      starts_[buffer] = f_.start_of(buffer);
  };
  const auto note_indices = [&](const Address& address) {
    for (const Affine::Term& term : address.offset.terms) emitted_[term.expr].is_index = true;
  };
  for (const Sink& sink : kernel.sinks) {
    find_start(sink.address.buffer);
    note_indices(sink.address);
  }
  for (ExprId id = 0; id < std::ssize(kernel.exprs); ++id) {
    const Expr& expr = kernel.exprs[id];
    for (const ExprId operand : expr.operands)
      emitted_[operand].has_vector_user |= is_vector(expr.axes);

    if (expr.kind != Expr::Kind::Load) continue;
    find_start(expr.address.buffer);
    if (width_ > 1 && is_permutation(expr, kernel, f_.unit.machine)) {
      load_table(id);
    } else {
      note_indices(expr.address);
    }
  }
}

Value* KernelValues::lane_numbers(DType dtype) {
  return ops_.from_lanes(width_, [&](int lane) { return ops_.constant({dtype, lane}); });
}

Value* KernelValues::vector_of(ExprId id) {
  return emitted_[id].repeated ? emitted_[id].repeated : ops_.widen(emitted_[id].value, width_);
}

void KernelValues::emit(std::span<const ExprId> ids) {
  // A load may be emitted ahead of its turn, with its group.
  for (const ExprId id : ids) emitted_[id].value = nullptr;
  for (const ExprId id : ids) emit(id);
}

void KernelValues::emit(ExprId id) {
  const Expr& expr = kernel_.exprs[id];
  const bool varies = is_vector(expr.axes);
  Value*& value = emitted_[id].value;
  switch (expr.kind) {
    case Expr::Kind::Constant: value = ops_.constant({expr.dtype, expr.immediate}); break;
    case Expr::Kind::Chunk: value = f_.function->getArg(2); break;
    case Expr::Kind::Lane: value = f_.number(0); break;
    case Expr::Kind::Load: value = value ? value : load(id); break;
    case Expr::Kind::Axis:
      value = positions[expr.immediate];
      if (varies) value = b_.CreateAdd(ops_.widen(value, width_), lane_numbers(DType::Int64));
      break;
    default: {
      Registers operands;
      for (const ExprId operand : expr.operands) {
        const bool as_it_is = !varies || expr.kind == Expr::Kind::State;
        operands.push_back(as_it_is ? emitted_[operand].value : vector_of(operand));
      }
      value = ops_.apply(expr, kernel_.exprs, operands);
    }
  }
  if (!varies && emitted_[id].has_vector_user) emitted_[id].repeated = ops_.widen(value, width_);
  if (varies && emitted_[id].is_index) locate_indices(id);
  if (width_ >= 4 && std::ranges::count(kernel_.runs, id) > 0) test_for_runs(id);
}

// An address that waits for a vector holds up all later loads and stores. So where it can, each
// lane reads its index straight from the array.
void KernelValues::locate_indices(ExprId id) {
  const Expr& expr = kernel_.exprs[id];
  const ExprId unclamped = before_clamping(id, kernel_);
  const ExprId loaded = unclamped != kNone        ? unclamped
                        : expr.op == ir::Op::Cast ? expr.operands[0]
                                                  : id;
  const Expr& source = kernel_.exprs[loaded];
  Emitted& index = emitted_[id];
  index.lanes = first_lane_in_memory(loaded);
  index.lane_dtype = source.dtype;
  if (unclamped == kNone) return;
  llvm::AllocaInst* chosen = ops_.local(b_.getPtrTy());
  b_.CreateStore(index.lanes, chosen);
  Value* as_loaded = ops_.cast(emitted_[loaded].value, source.dtype, expr.dtype);
  f_.emit_rarely(b_.CreateOrReduce(b_.CreateICmpNE(index.value, as_loaded)), [&] {
    llvm::AllocaInst* spill = ops_.local(ops_.type_of(source.dtype, width_));
    b_.CreateStore(ops_.cast(index.value, expr.dtype, source.dtype), spill);
    b_.CreateStore(spill, chosen);
  });
  index.lanes = b_.CreateLoad(b_.getPtrTy(), chosen);
}

void KernelValues::prefetch(ExprId id, Value* pointer, int64_t elements, int64_t direction) {
  if (!streams_.is_stream[id] || width_ == 1) return;
  const int64_t bytes = elements * static_cast<int64_t>(size_of(kernel_.exprs[id].dtype));
  for (int64_t line = 0; line < bytes; line += 64) {
    f_.prefetch(pointer, line + direction * streams_.distance, streams_.bypass_cache);
  }
}

void KernelValues::test_for_runs(ExprId id) {
  Value* indices = emitted_[id].value;
  const auto equals_lane = [&](int lane) {
    return b_.CreateICmpEQ(indices,
                           b_.CreateShuffleVector(indices, llvm::SmallVector<int>(width_, lane)));
  };
  Value* is_first = equals_lane(0);
  emitted_[id].runs = {b_.CreateAndReduce(b_.CreateOr(is_first, equals_lane(width_ - 1))),
                       is_first,
                       {index_in_lane(id, 0), index_in_lane(id, width_ - 1)}};
}

const KernelValues::Runs* KernelValues::runs_of(const Address& address) const {
  const ExprId index = width_ > 1 ? sole_index(address, kernel_) : kNone;
  return index != kNone && emitted_[index].runs ? &*emitted_[index].runs : nullptr;
}

Value* KernelValues::pointer_in_run(Value* base, const Address& address, int run) {
  for (const auto& [id, factor] : address.offset.terms) {
    if (kernel_.exprs[id].kind == Expr::Kind::Lane) {
      base = moved(base, address, run * factor);
    } else if (is_vector(kernel_.exprs[id].axes)) {
      base = moved(base, address, emitted_[id].runs->ends[run], factor);
    }
  }
  return base;
}

Value* KernelValues::first_lane_in_memory(ExprId id) {
  const Expr& expr = kernel_.exprs[id];
  const bool is_run = expr.kind == Expr::Kind::Load && access(expr.address) == Access::Forward;
  return is_run ? base_of(expr.address) : nullptr;
}

// Lanes come out of memory faster than out of a wide register.
Value* KernelValues::lane_of(Value* vector, DType dtype, int lane, llvm::AllocaInst*& spill) {
  if (width_ <= 4 || dtype == DType::Bool) return b_.CreateExtractElement(vector, lane);
  if (lane == 0) {
    if (!spill) spill = ops_.local(vector->getType());
    b_.CreateStore(vector, spill);
    return b_.CreateExtractElement(vector, lane);
  }
  return f_.load(b_.CreateConstGEP1_32(f_.stored_type(dtype), spill, lane), dtype);
}

Value* KernelValues::index_in_lane(ExprId id, int lane) {
  Emitted& index = emitted_[id];
  const Expr& expr = kernel_.exprs[id];
  if (expr.op == ir::Op::Mul) {
    // A stride that is known only at run time.
    for (const int side : {0, 1}) {
      const Expr& position = kernel_.exprs[expr.operands[side]];
      const ExprId stride = expr.operands[1 - side];
      if (position.kind != Expr::Kind::Axis || is_vector(kernel_.exprs[stride].axes)) continue;
      return b_.CreateAdd(b_.CreateMul(positions[position.immediate], emitted_[stride].value),
                          b_.CreateMul(f_.number(lane), emitted_[stride].value));
    }
  }
  if (!index.lanes) return lane_of(index.value, DType::Int64, lane, index.spill);
  Value* pointer = b_.CreateConstGEP1_32(f_.stored_type(index.lane_dtype), index.lanes, lane);
  return ops_.cast(f_.load(pointer, index.lane_dtype), index.lane_dtype, DType::Int64);
}

Access KernelValues::access(const Address& address) const {
  return width_ == 1 ? Access::Uniform : access_of(address, kernel_);
}

DType KernelValues::dtype_of(const Address& address) const {
  return f_.unit.program.buffers[address.buffer].dtype;
}

Value* KernelValues::moved(Value* pointer, const Address& address, Value* index, int64_t factor) {
  return b_.CreateGEP(f_.stored_type(dtype_of(address)), pointer,
                      factor == 1 ? index : b_.CreateMul(index, f_.number(factor)));
}

Value* KernelValues::moved(Value* pointer, const Address& address, int64_t elements) {
  return elements == 0 ? pointer : moved(pointer, address, f_.number(elements), 1);
}

Value* KernelValues::base_of(const Address& address) {
  const Affine& offset = address.offset;
  if (!starts_.contains(address.buffer)) return f_.pointer_to({address.buffer, offset.constant});
  Value* pointer = starts_[address.buffer];
  for (const auto& [id, factor] : offset.terms) {
    const Expr& expr = kernel_.exprs[id];
    if (expr.kind == Expr::Kind::Axis) {
      pointer = moved(pointer, address, positions[expr.immediate], factor);
    } else if (!is_vector(expr.axes)) {
      pointer = moved(pointer, address, emitted_[id].value, factor);
    }
  }
  return moved(pointer, address, offset.constant);
}

Value* KernelValues::pointer_in_lane(Value* base, const Address& address, int lane) {
  int64_t fixed = 0;
  for (const auto& [id, factor] : address.offset.terms) {
    const Expr& expr = kernel_.exprs[id];
    if (!is_vector(expr.axes)) continue;
    if (expr.kind == Expr::Kind::Axis) {
      fixed += lane * factor;
    } else if (expr.kind == Expr::Kind::Lane) {
      fixed += lane % expr.immediate * factor;
    } else {
      base = moved(base, address, index_in_lane(id, lane), factor);
    }
  }
  return moved(base, address, fixed);
}

Value* KernelValues::load(ExprId id) {
  const Address& address = kernel_.exprs[id].address;
  const DType dtype = dtype_of(address);
  switch (access(address)) {
    case Access::Uniform: return f_.load(base_of(address), dtype);
    case Access::Forward: {
      Value* first = base_of(address);
      prefetch(id, first, width_);
      return f_.load(first, dtype, width_);
    }
    case Access::Backward: {
      Value* lowest = moved(base_of(address), address, 1 - width_);
      prefetch(id, lowest, width_, -1);
      return b_.CreateVectorReverse(f_.load(lowest, dtype, width_));
    }
    default: break;
  }
  if (!emitted_[id].table.empty()) return permute(id);
  if (const auto group = column_group(addresses_, id, kernel_); !group.empty()) {
    load_columns(group);
    return emitted_[id].value;
  }
  if (const auto group = row_group(addresses_, id, kernel_); !group.empty()) {
    load_rows(group);
    return emitted_[id].value;
  }
  Value* base = base_of(address);
  // Gather instructions are slower than this on AMD's processors, and on Intel's patched ones.
  const auto by_lane = [&] {
    return ops_.from_lanes(
        width_, [&](int lane) { return f_.load(pointer_in_lane(base, address, lane), dtype); });
  };
  const Runs* runs = runs_of(address);
  if (!runs) return by_lane();
  const auto in_run = [&](int run) {
    return ops_.widen(f_.load(pointer_in_run(base, address, run), dtype), width_);
  };
  llvm::AllocaInst* result = ops_.local(ops_.type_of(dtype, width_));
  f_.emit_if(
      runs->holds,
      [&] {
        Value* first = in_run(0);
        b_.CreateStore(b_.CreateSelect(runs->is_first, first, in_run(1)), result);
      },
      [&] { b_.CreateStore(by_lane(), result); });
  return b_.CreateLoad(result->getAllocatedType(), result);
}

void KernelValues::load_columns(const std::vector<size_t>& group) {
  const Address& first = *addresses_[group[0]];
  Value* base = base_of(first);
  prefetch(static_cast<ExprId>(group[0]), base, width_ * std::ssize(group));
  std::vector<Registers> parts(group.size());
  for (int64_t offset = 0; offset < width_ * std::ssize(group);) {
    Registers rows;
    for (; rows.size() < group.size(); offset += vector_width_) {
      rows.push_back(f_.load(moved(base, first, offset), dtype_of(first), vector_width_));
    }
    const Registers columns = deinterleave(b_, rows);
    for (size_t i = 0; i < group.size(); ++i) parts[i].push_back(columns[i]);
  }
  for (size_t i = 0; i < group.size(); ++i) {
    emitted_[group[i]].value =
        parts[i].size() == 1 ? parts[i][0] : llvm::concatenateVectors(b_, parts[i]);
  }
}

void KernelValues::load_rows(const std::vector<size_t>& group) {
  const Address& first = *addresses_[group[0]];
  Value* base = base_of(first);
  Registers rows;
  for (int lane = 0; lane < width_; ++lane) {
    Value* row = pointer_in_lane(base, first, lane);
    rows.push_back(f_.load(row, dtype_of(first), static_cast<int>(group.size())));
  }
  const Registers columns = columns_of(b_, rows);
  for (size_t i = 0; i < group.size(); ++i) emitted_[group[i]].value = columns[i];
}

void KernelValues::load_table(ExprId id) {
  const Expr& expr = kernel_.exprs[id];
  const int lanes = static_cast<int>(64 / size_of(expr.dtype));
  for (int64_t first = 0; first < expr.immediate; first += lanes) {
    Value* inside =
        ops_.from_lanes(lanes, [&](int lane) { return b_.getInt1(first + lane < expr.immediate); });
    Value* start =
        moved(starts_[expr.address.buffer], expr.address, expr.address.offset.constant + first);
    llvm::Type* type = ops_.type_of(expr.dtype, lanes);
    emitted_[id].table.push_back(b_.CreateMaskedLoad(type, start, llvm::Align(size_of(expr.dtype)),
                                                     inside, llvm::Constant::getNullValue(type)));
  }
}

Value* KernelValues::permute(ExprId id) {
  const Expr& expr = kernel_.exprs[id];
  const DType index_type = expr.dtype == DType::Float64 ? DType::Int64 : DType::Int32;
  return ops_.permute(emitted_[id].table, ops_.cast(vector_of(expr.address.offset.terms[0].expr),
                                                    DType::Int64, index_type));
}

}  // namespace tenfold::cpu

#include "backend/cpu/emit_function.h"

#include <llvm/IR/MDBuilder.h>

namespace tenfold::cpu {
namespace {

using llvm::Value;

llvm::FunctionType* native_type(llvm::LLVMContext& context) {
  Builder b(context);
  return llvm::FunctionType::get(b.getInt32Ty(), {b.getPtrTy(), b.getPtrTy(), b.getInt64Ty()},
                                 false);
}

llvm::MDNode* unlikely(llvm::LLVMContext& context) {
  return llvm::MDBuilder(context).createUnlikelyBranchWeights();
}

}  // namespace

FunctionEmitter::FunctionEmitter(Unit& owner, const char* name)
    : unit(owner),
      function(unit.new_function(native_type(unit.module.getContext()), name)),
      b(&function->getEntryBlock()),
      operations(unit, b, function->getArg(0)) {}

llvm::BasicBlock* FunctionEmitter::new_block() {
  return llvm::BasicBlock::Create(b.getContext(), "", function);
}

Value* FunctionEmitter::table_entry(int64_t entry) {
  return b.CreateLoad(b.getPtrTy(), b.CreateConstGEP1_64(b.getPtrTy(), function->getArg(0), entry));
}

Value* FunctionEmitter::start_of(loops::BufferId buffer) {
  const int64_t offset = unit.layout.memory.offsets[buffer];
  if (offset == loops::MemoryPlan::kAbsent) return table_entry(kFirstBufferEntry + buffer);
  return b.CreateConstGEP1_64(b.getInt8Ty(), function->getArg(1), offset);
}

Value* FunctionEmitter::pointer_to(const loops::Cell& cell) {
  llvm::Type* type = stored_type(unit.program.buffers[cell.buffer].dtype);
  if (!unit.layout.in_registers[cell.buffer]) {
    return b.CreateConstGEP1_64(type, start_of(cell.buffer), cell.offset);
  }
  llvm::AllocaInst*& slot = registers_[{cell.buffer, cell.offset}];
  if (!slot) slot = operations.local(type);
  return slot;
}

llvm::Type* FunctionEmitter::stored_type(DType dtype, int width) {
  return operations.type_of(dtype == DType::Bool ? DType::UInt8 : dtype, width);
}

Value* FunctionEmitter::load(Value* pointer, DType dtype, int width) {
  Value* value =
      b.CreateAlignedLoad(stored_type(dtype, width), pointer, llvm::Align(size_of(dtype)));
  return dtype == DType::Bool ? b.CreateIsNotNull(value) : value;
}

void FunctionEmitter::store(Value* pointer, DType dtype, Value* value) {
  if (dtype == DType::Bool) value = b.CreateZExt(value, stored_type(dtype, width_of(value)));
  b.CreateAlignedStore(value, pointer, llvm::Align(size_of(dtype)));
}

void FunctionEmitter::prefetch(Value* pointer, int64_t bytes, bool once) {
  Value *to_read = b.getInt32(0), *locality = b.getInt32(once ? 0 : 3), *as_data = b.getInt32(1);
  b.CreateIntrinsic(
      llvm::Intrinsic::prefetch, {b.getPtrTy()},
      {b.CreateGEP(b.getInt8Ty(), pointer, number(bytes)), to_read, locality, as_data});
}

Value* FunctionEmitter::load(const loops::Cell& cell) {
  return load(pointer_to(cell), unit.program.buffers[cell.buffer].dtype);
}

Value* FunctionEmitter::value_of(const loops::Count& count) {
  if (count.is_constant()) return number(count.factor);
  return count.factor == 1 ? load(count.symbol)
                           : b.CreateMul(load(count.symbol), number(count.factor));
}

void FunctionEmitter::emit_if(Value* condition, Body if_true, Body if_false) {
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(condition)) {
    if (const Body taken = known->isOne() ? if_true : if_false) taken();
    return;
  }
  llvm::BasicBlock *first = new_block(), *second = new_block();
  llvm::BasicBlock* after = if_false ? new_block() : second;
  b.CreateCondBr(condition, first, second);
  for (const auto& [block, body] : {std::pair(first, if_true), std::pair(second, if_false)}) {
    if (!body) continue;
    b.SetInsertPoint(block);
    body();
    b.CreateBr(after);
  }
  b.SetInsertPoint(after);
}

void FunctionEmitter::emit_rarely(Value* condition, Body body) {
  llvm::BasicBlock *rare = new_block(), *after = new_block();
  b.CreateCondBr(condition, rare, after, unlikely(b.getContext()));
  b.SetInsertPoint(rare);
  body();
  b.CreateBr(after);
  b.SetInsertPoint(after);
}

void FunctionEmitter::emit_repeat(llvm::function_ref<Value*()> body) {
  llvm::BasicBlock* head = new_block();
  b.CreateBr(head);
  b.SetInsertPoint(head);
  Value* again = body();
  llvm::BasicBlock* after = new_block();
  b.CreateCondBr(again, head, after);
  b.SetInsertPoint(after);
}

void FunctionEmitter::return_if_failed(Value* status) {
  if (!failure_) Builder(failure_ = new_block()).CreateRet(b.getInt32(1));
  llvm::BasicBlock* after = new_block();
  b.CreateCondBr(b.CreateIsNotNull(status), failure_, after, unlikely(b.getContext()));
  b.SetInsertPoint(after);
}

}  // namespace tenfold::cpu

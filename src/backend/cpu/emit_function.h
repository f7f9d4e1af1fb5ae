// One native function under construction: its memory and its control flow.
#pragma once

#include <map>

#include "backend/cpu/emit_operations.h"

namespace tenfold::cpu {

/// Emits a `NativeFunction`.
class FunctionEmitter {
 public:
  using Body = llvm::function_ref<void()>;

  FunctionEmitter(Unit& owner, const char* name);

  llvm::Value* number(int64_t n) { return b.getInt64(n); }
  llvm::Value* table_entry(int64_t entry);
  /// Not for a buffer in registers.
  llvm::Value* start_of(loops::BufferId buffer);
  llvm::Value* pointer_to(const loops::Cell& cell);
  /// The type in memory, where a bool is a byte.
  llvm::Type* stored_type(DType dtype, int width = 1);
  llvm::Value* load(llvm::Value* pointer, DType dtype, int width = 1);
  void store(llvm::Value* pointer, DType dtype, llvm::Value* value);
  /// Asks for the memory `bytes` past a pointer, which need not exist. With `once`, it is not kept.
  void prefetch(llvm::Value* pointer, int64_t bytes, bool once);
  llvm::Value* load(const loops::Cell& cell);
  llvm::Value* value_of(const loops::Count& count);

  void emit_if(llvm::Value* condition, Body if_true, Body if_false = nullptr);
  /// For a failure or a poll, which is laid out away from the usual path.
  void emit_rarely(llvm::Value* condition, Body body);
  /// Runs `body` once, and again while the value that it returns is true.
  void emit_repeat(llvm::function_ref<llvm::Value*()> body);
  void return_if_failed(llvm::Value* status);
  void finish() { b.CreateRet(b.getInt32(0)); }

  Unit& unit;
  llvm::Function* const function;
  Builder b;
  Operations operations;

 private:
  llvm::BasicBlock* new_block();

  std::map<std::pair<loops::BufferId, int64_t>, llvm::AllocaInst*> registers_;
  llvm::BasicBlock* failure_ = nullptr;
};

/// A chunked kernel does the chunk that its function is given.
void emit_kernel(FunctionEmitter& function, const loops::Kernel& kernel);

/// Fills the module. The entry point is `kEntryName`.
void emit_program(Unit& unit);

}  // namespace tenfold::cpu

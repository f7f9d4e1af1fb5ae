// Scalar operations as LLVM instructions, on scalars or on vectors of any width.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <map>

#include "backend/cpu/layout.h"
#include "backend/cpu/machine.h"

namespace tenfold::cpu {

using Builder = llvm::IRBuilder<>;
using Registers = llvm::SmallVector<llvm::Value*, 4>;

/// What the functions of one module share.
struct Unit {
  llvm::Module& module;
  const loops::Program& program;
  const Layout& layout;
  const Machine& machine;
  /// By step and width.
  std::map<std::pair<int64_t, int>, llvm::Function*> steps;
  std::map<int64_t, llvm::GlobalVariable*> tables;

  llvm::Function* new_function(llvm::FunctionType* type, const char* name) const;
};

class Operations {
 public:
  /// `table` is the enclosing function's.
  Operations(Unit& unit, Builder& builder, llvm::Value* table)
      : unit_(unit), b_(builder), table_(table) {}

  /// In registers. A width of 1 is a scalar.
  llvm::Type* type_of(DType dtype, int width = 1) const;
  llvm::Constant* constant(ir::Scalar value, int width = 1) const;
  /// Repeats a scalar. A vector stays as it is.
  llvm::Value* widen(llvm::Value* x, int width);
  /// A slot in the function's frame.
  llvm::AllocaInst* local(llvm::Type* type);

  /// An `Apply` or a `State`, on operands of one width.
  llvm::Value* apply(const loops::Expr& expr, const loops::Exprs& exprs, const Registers& operands);
  /// A basic operation other than a cast, on operands of `dtype`.
  llvm::Value* apply(ir::Op op, DType dtype, const Registers& operands);
  llvm::Value* cast(llvm::Value* x, DType from, DType to);
  /// Combines the halves of a vector until `width` lanes are left.
  llvm::Value* fold_halves(ir::Op op, DType dtype, llvm::Value* x, int width);
  /// Combines the lanes of a vector.
  llvm::Value* across_lanes(ir::Op op, DType dtype, llvm::Value* x);
  /// A vector of what `lane` gives for each lane.
  llvm::Value* from_lanes(int width, llvm::function_ref<llvm::Value*(int)> lane);

  /// With AVX-512: elements of a table that is held in whole vectors. The index is an integer of
  /// their size, and with one or two vectors, its higher bits are ignored.
  llvm::Value* permute(const Registers& table, llvm::Value* index);

 private:
  llvm::Value* on_floats(ir::Op op, const Registers& x);
  llvm::Value* on_integers(ir::Op op, DType dtype, const Registers& x);
  llvm::Value* float_to_integer(llvm::Value* x, DType to);
  llvm::Value* on_avx512(const loops::Expr& expr, const Registers& operands);
  llvm::Value* lookup(const loops::Expr& expr, llvm::Value* index);
  llvm::Value* foreign(int64_t number, const Registers& operands);
  llvm::Value* iterate(int64_t number, const Registers& operands);
  llvm::Function* step_function(int64_t number, int width);

  Unit& unit_;
  Builder& b_;
  llvm::Value* table_;
};

int width_of(const llvm::Value* x);

}  // namespace tenfold::cpu

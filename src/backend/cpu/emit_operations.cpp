#include "backend/cpu/emit_operations.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/MDBuilder.h>

#include <bit>

#include "support/text.h"

namespace tenfold::cpu {
namespace {

using ir::Op;
using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

Value* lanes_of(Builder& b, Value* x, int first, int count) {
  return b.CreateShuffleVector(x, llvm::createSequentialMask(first, count, 0));
}

}  // namespace

int width_of(const Value* x) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(x->getType());
  return vector ? static_cast<int>(vector->getNumElements()) : 1;
}

llvm::Function* Unit::new_function(llvm::FunctionType* type, const char* name) const {
  auto* function = llvm::Function::Create(type, llvm::Function::InternalLinkage, name, module);
  function->setDoesNotThrow();
  // Without it the stack cannot be realigned, and each spilled vector straddles two cache lines.
  function->addFnAttr("frame-pointer", "all");
  for (const char* attribute : {"min-legal-vector-width", "prefer-vector-width"}) {
    function->addFnAttr(attribute, std::to_string(machine.vector_bits));
  }
  llvm::BasicBlock::Create(module.getContext(), "", function);
  return function;
}

llvm::Type* Operations::type_of(DType dtype, int width) const {
  llvm::Type* element = dtype == DType::Float64   ? b_.getDoubleTy()
                        : dtype == DType::Float32 ? b_.getFloatTy()
                        : dtype == DType::Float16 ? b_.getHalfTy()
                        : dtype == DType::Bool    ? b_.getInt1Ty()
                                                  : b_.getIntNTy(8 * size_of(dtype));
  return width == 1 ? element : llvm::FixedVectorType::get(element, width);
}

llvm::Constant* Operations::constant(ir::Scalar value, int width) const {
  llvm::Type* type = type_of(value.dtype, width);
  if (is_float(value.dtype)) return llvm::ConstantFP::get(type, value.to_double());
  return llvm::ConstantInt::get(type, value.bits, is_signed(value.dtype));
}

Value* Operations::widen(Value* x, int width) {
  return width_of(x) == width ? x : b_.CreateVectorSplat(width, x);
}

llvm::AllocaInst* Operations::local(llvm::Type* type) {
  llvm::BasicBlock& entry = b_.GetInsertBlock()->getParent()->getEntryBlock();
  return Builder(&entry, entry.begin()).CreateAlloca(type);
}

Value* Operations::from_lanes(int width, llvm::function_ref<Value*(int)> lane) {
  Value* first = lane(0);
  if (width == 1) return first;
  Value* vector = llvm::PoisonValue::get(llvm::FixedVectorType::get(first->getType(), width));
  for (int i = 0; i < width; ++i)
    vector = b_.CreateInsertElement(vector, i == 0 ? first : lane(i), i);
  return vector;
}

Value* Operations::apply(const loops::Expr& expr, const loops::Exprs& exprs,
                         const Registers& operands) {
  if (expr.kind == loops::Expr::Kind::State) {
    return b_.CreateExtractValue(operands[0], static_cast<unsigned>(expr.immediate));
  }
  const DType from = exprs[expr.operands.back()].dtype;
  switch (expr.op) {
    case Op::Cast: return cast(operands[0], from, expr.dtype);
    case Op::Bitcast:
      if (from == DType::Bool || expr.dtype == DType::Bool)
        return cast(operands[0], from, expr.dtype);
      return b_.CreateBitCast(operands[0], type_of(expr.dtype, width_of(operands[0])));
    case Op::Lookup: return lookup(expr, operands[0]);
    case Op::Foreign: return foreign(expr.immediate, operands);
    case Op::Iterate: return iterate(expr.immediate, operands);
    default:
      return role_of(expr.op) == ir::Role::Function ? on_avx512(expr, operands)
                                                    : apply(expr.op, from, operands);
  }
}

Value* Operations::apply(Op op, DType dtype, const Registers& operands) {
  if (op == Op::Select) return b_.CreateSelect(operands[0], operands[1], operands[2]);
  return is_float(dtype) ? on_floats(op, operands) : on_integers(op, dtype, operands);
}

Value* Operations::on_floats(Op op, const Registers& x) {
  const auto call = [&](intrinsic::ID id) { return b_.CreateIntrinsic(id, {x[0]->getType()}, x); };
  switch (op) {
    case Op::Add: return b_.CreateFAdd(x[0], x[1]);
    case Op::Sub: return b_.CreateFSub(x[0], x[1]);
    case Op::Mul: return b_.CreateFMul(x[0], x[1]);
    case Op::Div: return b_.CreateFDiv(x[0], x[1]);
    case Op::Rem: return b_.CreateFRem(x[0], x[1]);
    case Op::Neg: return b_.CreateFNeg(x[0]);
    case Op::Abs: return call(intrinsic::fabs);
    case Op::Fma: return call(intrinsic::fma);
    case Op::Sqrt: return call(intrinsic::sqrt);
    case Op::Floor: return call(intrinsic::floor);
    case Op::Ceil: return call(intrinsic::ceil);
    case Op::Trunc: return call(intrinsic::trunc);
    case Op::RoundEven: return call(intrinsic::nearbyint);
    case Op::CopySign: return call(intrinsic::copysign);
    case Op::Eq: return b_.CreateFCmpOEQ(x[0], x[1]);
    case Op::Ne: return b_.CreateFCmpUNE(x[0], x[1]);
    case Op::Lt: return b_.CreateFCmpOLT(x[0], x[1]);
    case Op::Le: return b_.CreateFCmpOLE(x[0], x[1]);
    case Op::Min:
    case Op::Max: {
      const auto wins = op == Op::Min ? llvm::CmpInst::FCMP_OLT : llvm::CmpInst::FCMP_OGT;
      const auto* bound = llvm::dyn_cast<llvm::Constant>(x[1]);
      if (bound && !bound->isNaN()) {
        return b_.CreateSelect(
            b_.CreateFCmp(llvm::CmpInst::getUnorderedPredicate(wins), x[0], x[1]), x[0], x[1]);
      }
      Value* ordered = b_.CreateSelect(b_.CreateFCmp(wins, x[0], x[1]), x[0], x[1]);
      return b_.CreateSelect(b_.CreateFCmpUNO(x[0], x[0]), x[0], ordered);
    }
    default: fail(ErrorKind::Internal, "{} on floats reached the code generator", name_of(op));
  }
}

Value* Operations::on_integers(Op op, DType dtype, const Registers& x) {
  const bool sign = is_signed(dtype);
  const auto call = [&](intrinsic::ID id) { return b_.CreateBinaryIntrinsic(id, x[0], x[1]); };
  const auto number = [&](int64_t n) {
    return constant(ir::Scalar::of_integer(dtype, n), width_of(x[0]));
  };
  const auto bits = static_cast<int64_t>(8 * size_of(dtype));
  if (dtype == DType::Bool && (op == Op::Add || op == Op::Max)) op = Op::Or;
  if (dtype == DType::Bool && (op == Op::Mul || op == Op::Min)) op = Op::And;
  switch (op) {
    case Op::Add: return b_.CreateAdd(x[0], x[1]);
    case Op::Sub: return b_.CreateSub(x[0], x[1]);
    case Op::Mul: return b_.CreateMul(x[0], x[1]);
    case Op::Neg: return b_.CreateNeg(x[0]);
    case Op::Abs:
      return sign ? b_.CreateBinaryIntrinsic(intrinsic::abs, x[0], b_.getFalse()) : x[0];
    case Op::Min: return call(sign ? intrinsic::smin : intrinsic::umin);
    case Op::Max: return call(sign ? intrinsic::smax : intrinsic::umax);
    case Op::Eq: return b_.CreateICmpEQ(x[0], x[1]);
    case Op::Ne: return b_.CreateICmpNE(x[0], x[1]);
    case Op::Lt: return sign ? b_.CreateICmpSLT(x[0], x[1]) : b_.CreateICmpULT(x[0], x[1]);
    case Op::Le: return sign ? b_.CreateICmpSLE(x[0], x[1]) : b_.CreateICmpULE(x[0], x[1]);
    case Op::And: return b_.CreateAnd(x[0], x[1]);
    case Op::Or: return b_.CreateOr(x[0], x[1]);
    case Op::Xor: return b_.CreateXor(x[0], x[1]);
    case Op::Not: return b_.CreateNot(x[0]);
    case Op::Shr:
      if (sign)
        return b_.CreateAShr(x[0], on_integers(Op::Min, DType::UInt64, {x[1], number(bits - 1)}));
      [[fallthrough]];
    case Op::Shl:
      return b_.CreateSelect(b_.CreateICmpULT(x[1], number(bits)),
                             op == Op::Shl ? b_.CreateShl(x[0], x[1]) : b_.CreateLShr(x[0], x[1]),
                             number(0));
    case Op::Div:
    case Op::Rem: {
      // The processor traps on 0, and on -1 for the smallest integer. Both divide by 1 instead.
      Value* by_zero = b_.CreateICmpEQ(x[1], number(0));
      Value* negates = sign ? b_.CreateICmpEQ(x[1], number(-1)) : by_zero;
      Value* divisor = b_.CreateSelect(b_.CreateOr(by_zero, negates), number(1), x[1]);
      if (op == Op::Rem) return sign ? b_.CreateSRem(x[0], divisor) : b_.CreateURem(x[0], divisor);
      Value* quotient = sign ? b_.CreateSDiv(x[0], divisor) : b_.CreateUDiv(x[0], divisor);
      return b_.CreateSelect(by_zero, number(0),
                             b_.CreateSelect(negates, b_.CreateNeg(x[0]), quotient));
    }
    default: fail(ErrorKind::Internal, "{} on integers reached the code generator", name_of(op));
  }
}

Value* Operations::cast(Value* x, DType from, DType to) {
  const int width = width_of(x);
  llvm::Type* type = type_of(to, width);
  if (to == DType::Bool) return apply(Op::Ne, from, {x, constant({from, 0}, width)});
  if (is_float(from) && is_float(to)) return b_.CreateFPCast(x, type);
  if (is_float(from)) return float_to_integer(cast(x, from, DType::Float64), to);
  if (!is_float(to)) return b_.CreateIntCast(x, type, is_signed(from));
  if (from == DType::Bool) {
    return b_.CreateSelect(x, constant(ir::Scalar::of(to, 1), width), constant({to, 0}, width));
  }
  return is_signed(from) ? b_.CreateSIToFP(x, type) : b_.CreateUIToFP(x, type);
}

/// Saturates. LLVM's own saturating conversion would go lane by lane.
Value* Operations::float_to_integer(Value* x, DType to) {
  const int width = width_of(x);
  const auto real = [&](double n) { return constant(ir::Scalar::of(DType::Float64, n), width); };
  const auto whole = [&](int64_t n) { return constant({DType::Int64, n}, width); };
  llvm::Type* wide = type_of(DType::Int64, width);
  Value* high = whole(INT64_MAX);
  if (to == DType::UInt64) {
    high = b_.CreateSelect(b_.CreateFCmpOLT(x, real(0x1p64)), b_.CreateFPToUI(x, wide), whole(-1));
  }
  Value* low = b_.CreateSelect(b_.CreateFCmpUNO(x, x), whole(0), whole(INT64_MIN));
  Value* result =
      b_.CreateSelect(b_.CreateFCmpOGT(x, real(-0x1p63)), b_.CreateFPToSI(x, wide), low);
  result = b_.CreateSelect(b_.CreateFCmpOGE(x, real(0x1p63)), high, result);
  return b_.CreateTrunc(result, type_of(to, width));
}

Value* Operations::fold_halves(Op op, DType dtype, Value* x, int width) {
  for (int half = width_of(x) / 2; half >= width; half /= 2) {
    x = apply(op, dtype, {lanes_of(b_, x, 0, half), lanes_of(b_, x, half, half)});
  }
  return x;
}

Value* Operations::across_lanes(Op op, DType dtype, Value* x) {
  if (width_of(x) == 1) return x;
  if (dtype == DType::Bool && op != Op::Xor) {
    return op == Op::And || op == Op::Mul || op == Op::Min ? b_.CreateAndReduce(x)
                                                           : b_.CreateOrReduce(x);
  }
  x = fold_halves(op, dtype, x, 2);
  return apply(op, dtype, {b_.CreateExtractElement(x, uint64_t{0}), b_.CreateExtractElement(x, 1)});
}

Value* Operations::lookup(const loops::Expr& expr, Value* index) {
  const int width = width_of(index);
  const auto& entries = unit_.program.tables[expr.immediate];
  if (width > 1 && unit_.machine.has_avx512 && expr.dtype != DType::Float16) {
    const size_t lanes = 64 / size_of(expr.dtype);
    Registers vectors;
    for (size_t first = 0; first < entries.size(); first += lanes) {
      vectors.push_back(from_lanes(static_cast<int>(lanes), [&](int i) {
        return constant(entries[(first + i) % entries.size()]);
      }));
    }
    return permute(vectors, index);
  }
  llvm::Type* type = type_of(expr.dtype);
  llvm::GlobalVariable*& table = unit_.tables[expr.immediate];
  if (!table) {
    std::vector<llvm::Constant*> values;
    for (const ir::Scalar& entry : entries) values.push_back(constant(entry));
    auto* array = llvm::ArrayType::get(type, values.size());
    table = new llvm::GlobalVariable(unit_.module, array, true, llvm::GlobalValue::PrivateLinkage,
                                     llvm::ConstantArray::get(array, values));
  }
  index = b_.CreateAnd(index, entries.size() - 1);
  return from_lanes(width, [&](int i) {
    return b_.CreateLoad(
        type, b_.CreateGEP(type, table, width == 1 ? index : b_.CreateExtractElement(index, i)));
  });
}

Value* Operations::foreign(int64_t number, const Registers& operands) {
  const int width = width_of(operands[0]);
  llvm::Type *real = b_.getDoubleTy(), *pointer = b_.getPtrTy();
  const int64_t entry = kFirstBufferEntry + std::ssize(unit_.program.buffers) + number;
  Value* function = b_.CreateLoad(pointer, b_.CreateConstGEP1_64(pointer, table_, entry));
  Value* arguments = local(llvm::ArrayType::get(real, width * operands.size()));
  size_t position = 0;
  for (int i = 0; i < width; ++i) {
    for (Value* operand : operands) {
      b_.CreateStore(width == 1 ? operand : b_.CreateExtractElement(operand, i),
                     b_.CreateConstGEP1_64(real, arguments, position++));
    }
  }
  return from_lanes(width, [&](int i) {
    return b_.CreateCall(llvm::FunctionType::get(real, {pointer}, false), function,
                         {b_.CreateConstGEP1_64(real, arguments, i * operands.size())});
  });
}

/// A function that steps until no lane is active. It is compiled once, however often it is used.
llvm::Function* Operations::step_function(int64_t number, int width) {
  if (unit_.steps.contains({number, width})) return unit_.steps[{number, width}];
  const loops::Step& step = unit_.program.steps[number];
  const size_t states = step.results.size() - 1;
  std::vector<llvm::Type*> types{b_.getPtrTy(), type_of(DType::Bool, width)};
  for (const DType dtype : step.arguments) types.push_back(type_of(dtype, width));
  auto* result_type =
      llvm::StructType::get(b_.getContext(), llvm::ArrayRef(types).slice(2, states));
  llvm::Function* function =
      unit_.new_function(llvm::FunctionType::get(result_type, types, false), "step");
  unit_.steps[{number, width}] = function;

  Builder b(&function->getEntryBlock());
  Operations inner(unit_, b, function->getArg(0));
  auto* body = llvm::BasicBlock::Create(b.getContext(), "", function);
  auto* exit = llvm::BasicBlock::Create(b.getContext(), "", function);
  b.CreateBr(body);
  b.SetInsertPoint(body);
  // The active lanes, the state and the invariants.
  Registers current;
  for (llvm::Argument& argument : llvm::drop_begin(function->args())) {
    current.push_back(&argument);
    if (current.size() > 1 + states) continue;
    llvm::PHINode* phi = b.CreatePHI(argument.getType(), 2);
    phi->addIncoming(&argument, &function->getEntryBlock());
    current.back() = phi;
  }
  std::vector<Value*> values;
  for (const loops::Expr& expr : step.exprs) {
    Registers operands;
    for (const loops::ExprId operand : expr.operands) operands.push_back(values[operand]);
    values.push_back(
        expr.kind == loops::Expr::Kind::Constant   ? constant({expr.dtype, expr.immediate}, width)
        : expr.kind == loops::Expr::Kind::Argument ? current[1 + expr.immediate]
                                                   : inner.apply(expr, step.exprs, operands));
  }
  Registers next{b.CreateAnd(current[0], values[step.results.back()])};
  Value* result = llvm::PoisonValue::get(result_type);
  for (unsigned i = 0; i < states; ++i) {
    next.push_back(b.CreateSelect(current[0], values[step.results[i]], current[1 + i]));
    result = b.CreateInsertValue(result, next.back(), i);
  }
  for (size_t i = 0; i < next.size(); ++i) {
    llvm::cast<llvm::PHINode>(current[i])->addIncoming(next[i], b.GetInsertBlock());
  }
  b.CreateCondBr(inner.across_lanes(Op::Or, DType::Bool, next[0]), body, exit);
  b.SetInsertPoint(exit);
  b.CreateRet(result);
  return function;
}

Value* Operations::iterate(int64_t number, const Registers& operands) {
  llvm::Function* function = step_function(number, width_of(operands[0]));
  Value* unchanged = llvm::PoisonValue::get(function->getReturnType());
  for (unsigned i = 0; i < function->getReturnType()->getStructNumElements(); ++i) {
    unchanged = b_.CreateInsertValue(unchanged, operands[1 + i], i);
  }
  llvm::BasicBlock* before = b_.GetInsertBlock();
  auto* rare = llvm::BasicBlock::Create(b_.getContext(), "", before->getParent());
  auto* after = llvm::BasicBlock::Create(b_.getContext(), "", before->getParent());
  // Marked unlikely, so that registers are saved around the call rather than throughout the loop.
  b_.CreateCondBr(across_lanes(Op::Or, DType::Bool, operands[0]), rare, after,
                  llvm::MDBuilder(b_.getContext()).createUnlikelyBranchWeights());
  b_.SetInsertPoint(rare);
  Registers arguments{table_};
  arguments.append(operands);
  Value* stepped = b_.CreateCall(function, arguments);
  b_.CreateBr(after);
  b_.SetInsertPoint(after);
  llvm::PHINode* result = b_.CreatePHI(function->getReturnType(), 2);
  result->addIncoming(unchanged, before);
  result->addIncoming(stepped, rare);
  return result;
}

}  // namespace tenfold::cpu

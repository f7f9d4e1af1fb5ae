// The instructions that only AVX-512 has, and that LLVM has no portable name for.
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsX86.h>

#include <algorithm>

#include "backend/cpu/emit_operations.h"

namespace tenfold::cpu {
namespace {

using ir::Op;
using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

intrinsic::ID intrinsic_for(Op op, DType dtype, int bits) {
#define TENFOLD_SIZES(name) {name##_128, name##_256, name##_512}
#define TENFOLD_TYPES(name)                               \
  {TENFOLD_SIZES(intrinsic::x86_avx512_mask_##name##_ps), \
   TENFOLD_SIZES(intrinsic::x86_avx512_mask_##name##_pd)}
  constexpr intrinsic::ID kTable[3][2][3]{TENFOLD_TYPES(scalef), TENFOLD_TYPES(getexp),
                                          TENFOLD_TYPES(getmant)};
#undef TENFOLD_TYPES
#undef TENFOLD_SIZES
  return kTable[static_cast<int>(op) - static_cast<int>(Op::Scale)][dtype == DType::Float64]
               [bits / 256];
}

/// Applies an instruction of `lanes` lanes, to which the operands are padded or cut.
Value* in_parts(Builder& b, const Registers& operands, int lanes,
                llvm::function_ref<Value*(Registers)> instruction) {
  const int width = width_of(operands[0]);
  Registers parts;
  for (int first = 0; first < width; first += lanes) {
    const auto mask =
        llvm::createSequentialMask(first, std::min(width, lanes), std::max(lanes - width, 0));
    Registers part;
    for (Value* operand : operands) {
      part.push_back(width == 1 ? b.CreateVectorSplat(lanes, operand)
                                : b.CreateShuffleVector(operand, mask));
    }
    parts.push_back(instruction(part));
  }
  if (width == 1) return b.CreateExtractElement(parts[0], uint64_t{0});
  if (parts.size() > 1) return llvm::concatenateVectors(b, parts);
  return b.CreateShuffleVector(parts[0], llvm::createSequentialMask(0, width, 0));
}

}  // namespace

Value* Operations::on_avx512(const loops::Expr& expr, const Registers& operands) {
  constexpr int kAroundOneOrNaN = 0x0b, kCurrentRounding = 4;
  const int element_bits = static_cast<int>(8 * size_of(expr.dtype));
  const int lanes = std::clamp(width_of(operands[0]), 128 / element_bits, 512 / element_bits);
  return in_parts(b_, operands, lanes, [&](Registers x) -> Value* {
    Value* any = x[0];
    if (expr.op == Op::Mantissa) x.push_back(b_.getInt32(kAroundOneOrNaN));
    x.append({any, lanes > 8 ? b_.getInt16(0xffff) : b_.getInt8(0xff)});
    if (lanes * element_bits == 512) x.push_back(b_.getInt32(kCurrentRounding));
    return b_.CreateIntrinsic(intrinsic_for(expr.op, expr.dtype, lanes * element_bits), {}, x);
  });
}

Value* Operations::permute(const Registers& table, Value* index) {
  const int lanes = width_of(table[0]);
  const auto of_one =
      lanes == 8 ? intrinsic::x86_avx512_permvar_df_512 : intrinsic::x86_avx512_permvar_sf_512;
  const auto of_two = lanes == 8 ? intrinsic::x86_avx512_vpermi2var_pd_512
                                 : intrinsic::x86_avx512_vpermi2var_ps_512;
  return in_parts(b_, {index}, lanes, [&](const Registers& x) {
    Value* result = nullptr;
    for (size_t i = 0; i < table.size(); i += 2) {
      Value* part = i + 1 < table.size()
                        ? b_.CreateIntrinsic(of_two, {}, {table[i], x[0], table[i + 1]})
                        : b_.CreateIntrinsic(of_one, {}, {table[i], x[0]});
      Value* first = llvm::ConstantInt::get(x[0]->getType(), i * lanes);
      result = result ? b_.CreateSelect(b_.CreateICmpSGE(x[0], first), part, result) : part;
    }
    return result;
  });
}

}  // namespace tenfold::cpu

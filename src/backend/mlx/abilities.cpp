#include "backend/mlx/abilities.h"

#include <algorithm>

namespace tenfold::backend::mlx {

using ir::Op;

Abilities Abilities::of(Device device, Release release) {
  const bool is_cpu = device == Device::Cpu;
  const bool is_mended = release >= Release{0, 32, 0};
  return {.device = device,
          .release = release,
          .has_float64 = is_cpu,
          .exact_float32_elementary = device == Device::Gpu,
          .exact_float64_elementary = release >= Release{0, 32, 5},
          .sums_pairwise = !is_cpu,
          .reads_negative_strides = is_mended,
          .gathers_strided_blocks = is_mended,
          .argmax_finds_nan = is_cpu && release >= Release{0, 32, 5},
          .has_every_kernel = is_cpu,
          .kernel_arrays = is_cpu ? size_t{96} : size_t{24}};
}

bool Abilities::computes(Op op, DType dtype) const {
  if (dtype != DType::Float32 && dtype != DType::Float64) return false;
  switch (op) {
    case Op::Exp:
    case Op::Sin:
    case Op::Cos:
      return dtype == DType::Float64 ? exact_float64_elementary : exact_float32_elementary;
    case Op::Erf: return dtype == DType::Float64 && exact_float64_elementary;
    case Op::Pow:
    case Op::Expm1:
    case Op::Log:
    case Op::Log2:
    case Op::Log10:
    case Op::Log1p:
    case Op::Tan:
    case Op::Asin:
    case Op::Acos:
    case Op::Atan:
    case Op::Atan2:
    case Op::Sinh:
    case Op::Cosh:
    case Op::Tanh:
    case Op::Asinh:
    case Op::Acosh:
    case Op::Atanh: return true;
    default: return false;
  }
}

bool Abilities::refuses(const ir::Node& node) const {
  const DType dtype = node.type.dtype;
  const auto holds_double = [](const ir::Value& x) { return x.dtype() == DType::Float64; };
  if (!has_float64 && (dtype == DType::Float64 || std::ranges::any_of(node.inputs, holds_double))) {
    return true;
  }
  if (has_every_kernel) return false;
  const bool sets = node.attributes.combine == ir::Combine::Set;
  switch (node.op) {
    case Op::Scatter: return sets || size_of(dtype) == 8;
    case Op::Update:
    case Op::Cumulate: return !sets && size_of(dtype) == 8;
    case Op::Sort:
    case Op::ArgSort: return node.inputs[0].dtype() == DType::Bool;
    default: return false;
  }
}

}  // namespace tenfold::backend::mlx

// What one release of MLX does right on one device. All policy reads this value, and nothing else
// asks which release or device it is, so a machine without a GPU can test a GPU's policy.
#pragma once

#include <array>
#include <cstdint>

#include "graph/node.h"

namespace tenfold::backend::mlx {

enum class Device : uint8_t {
  Cpu,
  Gpu,
  CpuAsGpu,  ///< A second CPU stream, held to a GPU's limits.
};

/// Major, minor and patch.
using Release = std::array<int, 3>;

struct Abilities {
  static Abilities of(Device device, Release release);

  /// Whether MLX's own `op` is accurate over the whole of a float type.
  bool computes(ir::Op op, DType dtype) const;
  /// Whether the device cannot run this node, which then goes to MLX's CPU stream.
  bool refuses(const ir::Node& node) const;

  Device device;
  Release release;
  bool has_float64;
  /// The CPU's float32 exp, sin and cos lose digits as the argument grows, and exp overflows early.
  bool exact_float32_elementary;
  /// Before 0.32, float64 exp, sin, cos and erf are computed in float32.
  bool exact_float64_elementary;
  /// The CPU adds one term after another, so the error of a float32 sum grows with its length.
  bool sums_pairwise;
  /// Before 0.32, fused kernels misread negative strides.
  bool reads_negative_strides;
  /// Before 0.32, gathering blocks of a transposed array transposes them.
  bool gathers_strided_blocks;
  bool argmax_finds_nan;
  /// Scatters and scans of 8-byte elements, sorts of bools, and scatters whose last value wins.
  bool has_every_kernel;
  /// The most arrays that a fused kernel may read and write. Metal binds 31, some of them its own.
  size_t kernel_arrays;
};

}  // namespace tenfold::backend::mlx

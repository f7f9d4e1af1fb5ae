#include "backend/cpu/machine.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/TargetParser/Host.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "support/text.h"

namespace tenfold::cpu {
namespace {

Machine detect() {
  Machine machine{llvm::sys::getProcessTriple(), llvm::sys::getHostCPUName().str()};
  std::set<std::string> present, absent;
  for (const auto& feature : llvm::sys::getHostCPUFeatures()) {
    (feature.second ? present : absent).insert(feature.first().str());
  }
  machine.features = join(present, [](const std::string& name) { return "+" + name; }, ",");
  for (const std::string& name : absent) machine.features += ",-" + name;
  if (machine.triple.starts_with("x86")) {
    machine.has_fma = present.contains("fma");
    machine.has_avx512 = present.contains("avx512vl") && present.contains("avx512dq") &&
                         present.contains("avx512bw");
    machine.vector_bits = machine.has_avx512 ? 512 : present.contains("avx2") ? 256 : 128;
  }
  return machine;
}

}  // namespace

Machine Machine::host(int vector_bits) {
  static const Machine widest = detect();
  if (const char* setting = std::getenv("TENFOLD_VECTOR_BITS"); setting && vector_bits == 0) {
    vector_bits = static_cast<int>(std::strtol(setting, nullptr, 10));
  }
  if (vector_bits != 0 && vector_bits != 128 && vector_bits != 256 && vector_bits != 512) {
    fail(ErrorKind::Value, "vector_bits must be 128, 256 or 512, but is {}", vector_bits);
  }
  Machine machine = widest;
  if (vector_bits == 0 || vector_bits >= machine.vector_bits) return machine;
  machine.vector_bits = vector_bits;
  if (std::exchange(machine.has_avx512, false)) machine.features += ",-avx512f";
  return machine;
}

loops::Target Machine::target() const {
  return {has_fma, [native = has_avx512](ir::Op op, DType dtype) {
            return native && (dtype == DType::Float32 || dtype == DType::Float64) &&
                   (op == ir::Op::Scale || op == ir::Op::Exponent || op == ir::Op::Mantissa);
          }};
}

}  // namespace tenfold::cpu

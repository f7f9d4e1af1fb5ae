// The instruction sets that the kernels in this folder are built for, and the choice among them.
//
// Highway compiles a source file once for each set, by including it again. Only Highway's headers
// are used, so the choice is made here and not by its library. Include this before any of them.
#pragma once

#if defined(__x86_64__)
#define HWY_DISABLED_TARGETS ~(HWY_AVX3 | HWY_AVX2 | HWY_EMU128 | HWY_SCALAR)
/// The build of `name` that suits this processor.
#define TENFOLD_BEST_BUILD(name)                        \
  (__builtin_cpu_supports("x86-64-v4")   ? N_AVX3::name \
   : __builtin_cpu_supports("x86-64-v3") ? N_AVX2::name \
                                         : HWY_STATIC_DISPATCH(name))
#else
#define HWY_COMPILE_ONLY_STATIC
// Tiles are arrays of vectors, which need a size known to the compiler.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#define TENFOLD_BEST_BUILD(name) HWY_STATIC_DISPATCH(name)
#endif

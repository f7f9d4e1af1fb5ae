// BLAS and LAPACK, through function pointers, so that Tenfold ships no copy of its own.
#pragma once

#include <atomic>
#include <complex>
#include <cstdint>
#include <string>
#include <type_traits>

#include "support/text.h"
#include "tenfold/dtype.h"

namespace tenfold::host {

/// Gives the address of a Fortran-style routine with 32-bit integers, such as "dgemm", or null.
using BlasProvider = void* (*)(const char* name);

/// Python provides SciPy's routines. The default looks in the system's libraries.
void set_blas_provider(BlasProvider provider);

/// Throws if there is no such routine.
void* blas_address(const std::string& name);

/// Throws if `n` is too large for BLAS.
int blas_int(int64_t n);

/// A routine's name without its type letter, as a template argument.
template <size_t N>
struct BlasName {
  constexpr BlasName(const char (&letters)[N]) {
    for (size_t i = 0; i < N; ++i) text[i] = letters[i];
  }
  char text[N]{};
};

/// Calls the routine for elements of type T. Arguments that are not pointers go by address.
template <BlasName Name, class T, class... Args>
void blas(Args... arguments) {
  // A static's own lock could deadlock with one that the provider takes, such as Python's.
  static constinit std::atomic<void*> known{nullptr};
  void* address = known.load(std::memory_order_acquire);
  if (!address) {
    const char type = "sdcz"[static_cast<int>(dtype_of<T>()) - static_cast<int>(DType::Float32)];
    known = address = blas_address(type + std::string(Name.text));
  }
  const auto by_address = []<class A>(A& argument) -> const void* {
    if constexpr (std::is_pointer_v<A>) {
      return argument;
    } else {
      return &argument;
    }
  };
  reinterpret_cast<void (*)(decltype(by_address(arguments))...)>(address)(by_address(arguments)...);
}

/// As `blas`, for a routine whose name differs for complex types, as "orgqr" and "ungqr" do.
template <BlasName RealName, BlasName ComplexName, class T, class... Args>
void blas(Args... arguments) {
  if constexpr (std::is_floating_point_v<T>) {
    blas<RealName, T>(arguments...);
  } else {
    blas<ComplexName, T>(arguments...);
  }
}

#define TENFOLD_BLAS_TYPES(X) X(float) X(double) X(std::complex<float>) X(std::complex<double>)

/// Calls `visit` with a value of the C++ type of `dtype`.
template <class Visit>
void visit_blas_type(DType dtype, const Visit& visit) {
  switch (dtype) {
    case DType::Float32: return visit(float{});
    case DType::Float64: return visit(double{});
    case DType::Complex64: return visit(std::complex<float>{});
    case DType::Complex128: return visit(std::complex<double>{});
    default: fail(ErrorKind::Type, "linear algebra does not take {}", name_of(dtype));
  }
}

}  // namespace tenfold::host

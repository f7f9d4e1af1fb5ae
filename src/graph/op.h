// The table of primitives. Everything else in the language is written in terms of these.
#pragma once

#include <cstdint>
#include <string_view>

namespace tenfold::ir {

enum class Role : uint8_t {
  Leaf,
  Basic,     ///< Elementwise, and implemented by each back end.
  Function,  ///< Elementwise, and defined once in math/ from basic operations.
  View,
  Tensor,
  Library,  ///< Runs in a library, through host/ on the CPU. Leading axes are a batch.
  Control,
};

// X(enumerator, name, role, number of operands or -1)
// graph/primitives.h and graph/library.h give the operands and attributes of each; graph/scalar.cpp
// gives the exact meaning of the basic operations.
// clang-format off
#define TENFOLD_OPS(X)                                  \
  X(Parameter, "parameter", Leaf, 0)                    \
  X(Constant, "constant", Leaf, 0)                      \
  X(LoopVariable, "loop_variable", Leaf, 0)             \
  X(Iota, "iota", Leaf, 0)                              \
                                                        \
  X(Cast, "cast", Basic, 1)                             \
  X(Bitcast, "bitcast", Basic, 1)                       \
  X(Select, "select", Basic, 3)                         \
  X(Add, "add", Basic, 2)                               \
  X(Sub, "sub", Basic, 2)                               \
  X(Mul, "mul", Basic, 2)                               \
  X(Div, "div", Basic, 2)                               \
  X(Rem, "rem", Basic, 2)                               \
  X(Neg, "neg", Basic, 1)                               \
  X(Abs, "abs", Basic, 1)                               \
  X(Min, "min", Basic, 2)                               \
  X(Max, "max", Basic, 2)                               \
  X(Fma, "fma", Basic, 3)                               \
  X(Sqrt, "sqrt", Basic, 1)                             \
  X(Floor, "floor", Basic, 1)                           \
  X(Ceil, "ceil", Basic, 1)                             \
  X(Trunc, "trunc", Basic, 1)                           \
  X(RoundEven, "round_even", Basic, 1)                  \
  X(CopySign, "copysign", Basic, 2)                     \
  X(Eq, "eq", Basic, 2)                                 \
  X(Ne, "ne", Basic, 2)                                 \
  X(Lt, "lt", Basic, 2)                                 \
  X(Le, "le", Basic, 2)                                 \
  X(And, "and", Basic, 2)                               \
  X(Or, "or", Basic, 2)                                 \
  X(Xor, "xor", Basic, 2)                               \
  X(Not, "not", Basic, 1)                               \
  X(Shl, "shl", Basic, 2)                               \
  X(Shr, "shr", Basic, 2)                               \
  X(Lookup, "lookup", Basic, 1)                         \
  X(Iterate, "iterate", Basic, -1)                      \
  X(Foreign, "foreign", Basic, -1)                      \
                                                        \
  X(StopGradient, "stop_gradient", Function, 1)         \
  X(Complex, "complex", Function, 2)                    \
  X(Real, "real", Function, 1)                          \
  X(Imag, "imag", Function, 1)                          \
  X(FloorDiv, "floor_div", Function, 2)                 \
  X(Mod, "mod", Function, 2)                            \
  X(Sign, "sign", Function, 1)                          \
  X(RoundAway, "round_away", Function, 1)               \
  X(Scale, "scale", Function, 2)                        \
  X(Exponent, "exponent", Function, 1)                  \
  X(Mantissa, "mantissa", Function, 1)                  \
  X(Pow, "pow", Function, 2)                            \
  X(Exp, "exp", Function, 1)                            \
  X(Exp2, "exp2", Function, 1)                          \
  X(Expm1, "expm1", Function, 1)                        \
  X(Log, "log", Function, 1)                            \
  X(Log2, "log2", Function, 1)                          \
  X(Log10, "log10", Function, 1)                        \
  X(Log1p, "log1p", Function, 1)                        \
  X(Sin, "sin", Function, 1)                            \
  X(Cos, "cos", Function, 1)                            \
  X(Tan, "tan", Function, 1)                            \
  X(Asin, "asin", Function, 1)                          \
  X(Acos, "acos", Function, 1)                          \
  X(Atan, "atan", Function, 1)                          \
  X(Atan2, "atan2", Function, 2)                        \
  X(Sinh, "sinh", Function, 1)                          \
  X(Cosh, "cosh", Function, 1)                          \
  X(Tanh, "tanh", Function, 1)                          \
  X(Asinh, "asinh", Function, 1)                        \
  X(Acosh, "acosh", Function, 1)                        \
  X(Atanh, "atanh", Function, 1)                        \
  X(Sigmoid, "sigmoid", Function, 1)                    \
  X(Softplus, "softplus", Function, 1)                  \
  X(Log1mexp, "log1mexp", Function, 1)                  \
  X(Erf, "erf", Function, 1)                            \
  X(Erfc, "erfc", Function, 1)                          \
  X(Erfcx, "erfcx", Function, 1)                        \
  X(Erfinv, "erfinv", Function, 1)                      \
  X(Erfcinv, "erfcinv", Function, 1)                    \
  X(NdtriExp, "ndtri_exp", Function, 1)                 \
  X(OwensT, "owens_t", Function, 2)                     \
  X(Gamma, "gamma", Function, 1)                        \
  X(Lgamma, "lgamma", Function, 1)                      \
  X(Digamma, "digamma", Function, 1)                    \
  X(Trigamma, "trigamma", Function, 1)                  \
  X(Polygamma, "polygamma", Function, 2)                \
  X(GammaInc, "gammainc", Function, 2)                  \
  X(GammaIncC, "gammaincc", Function, 2)                \
  X(GammaIncInv, "gammaincinv", Function, 2)            \
  X(GammaIncCInv, "gammainccinv", Function, 2)          \
  X(BetaInc, "betainc", Function, 3)                    \
  X(BetaIncInv, "betaincinv", Function, 3)              \
  X(BesselJ0, "j0", Function, 1)                        \
  X(BesselJ1, "j1", Function, 1)                        \
  X(BesselJ, "jv", Function, 2)                         \
  X(BesselI0, "i0", Function, 1)                        \
  X(BesselI1, "i1", Function, 1)                        \
  X(BesselIScaled, "ive", Function, 2)                  \
  X(BesselKScaled, "kve", Function, 2)                  \
  X(Hyp2F1, "hyp2f1", Function, 4)                      \
                                                        \
  X(Transpose, "transpose", View, 1)                    \
  X(Reshape, "reshape", View, 1)                        \
  X(Broadcast, "broadcast", View, 1)                    \
  X(Slice, "slice", View, -1)                           \
                                                        \
  X(Concat, "concat", Tensor, -1)                       \
  X(Update, "update", Tensor, -1)                       \
  X(Gather, "gather", Tensor, -1)                       \
  X(Scatter, "scatter", Tensor, -1)                     \
  X(Reduce, "reduce", Tensor, 1)                        \
  X(ArgMax, "argmax", Tensor, 1)                        \
                                                        \
  X(Cumulate, "cumulate", Library, 1)                   \
  X(Sort, "sort", Library, 1)                           \
  X(ArgSort, "argsort", Library, 1)                     \
  X(MatMul, "matmul", Library, 2)                       \
  X(Cholesky, "cholesky", Library, 1)                   \
  X(SolveTriangular, "solve_triangular", Library, 2)    \
  X(Solve, "solve", Library, 4)                         \
  X(Inverse, "inverse", Library, 3)                     \
  X(Expm, "expm", Library, 1)                           \
  X(Fft, "fft", Library, 1)                             \
  X(Correlate, "correlate", Library, 2)                 \
  X(SearchSorted, "searchsorted", Library, 2)           \
  X(Lu, "lu", Library, 1)                               \
  X(Qr, "qr", Library, 1)                               \
  X(Svd, "svd", Library, 1)                             \
  X(Eigh, "eigh", Library, 1)                           \
  X(Eig, "eig", Library, 1)                             \
  X(BatchedCall, "batched_call", Library, -1)           \
                                                        \
  X(Check, "check", Control, -1)                        \
  X(Loop, "loop", Control, -1)                          \
  X(Branch, "branch", Control, -1)                      \
  X(Call, "call", Control, -1)                          \
  X(Result, "result", Control, 1)                       \
  X(ResultExtent, "result_extent", Control, 1)
// clang-format on

enum class Op : uint8_t {
#define TENFOLD_OP_ENUMERATOR(op, name, role, arity) op,
  TENFOLD_OPS(TENFOLD_OP_ENUMERATOR)
#undef TENFOLD_OP_ENUMERATOR
};

std::string_view name_of(Op op);
/// The inverse of `name_of`. Throws for an unknown name.
Op op_named(std::string_view name);
Role role_of(Op op);
/// -1 where the number of operands varies.
int arity_of(Op op);

inline bool is_elementwise(Op op) {
  return role_of(op) == Role::Basic || role_of(op) == Role::Function;
}
inline bool is_view(Op op) { return role_of(op) == Role::View; }
constexpr bool is_comparison(Op op) { return op >= Op::Eq && op <= Op::Le; }
/// Nodes of these stand for several values, each of which a `Result` picks.
constexpr bool is_tuple(Op op) {
  return op == Op::Loop || op == Op::Branch || op == Op::Call ||
         (op >= Op::Lu && op <= Op::BatchedCall);
}
bool is_commutative(Op op);

/// How a new value meets the one already there, in a reduction, an update or a scatter.
enum class Combine : uint8_t { Set, Add, Mul, Min, Max, And, Or, Xor };

std::string_view name_of(Combine combine);
/// The operation that combines two values. `Set` has none.
Op op_of(Combine combine);

}  // namespace tenfold::ir

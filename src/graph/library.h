// Builders of the library operations beyond those of graph/primitives.h.
//
// All operands and results of one operation have the same leading axes, which are a batch. So any
// of these is vectorised by giving each operand, and each `Result`, one more leading axis. Matrices
// are of float32, float64 or a complex type. Below, a is (..., m, n), and k is min(m, n).
#pragma once

#include <memory>
#include <vector>

#include "graph/control.h"
#include "graph/node.h"

namespace tenfold::ir {

// ---- Factorisations. Each node is a tuple, with its results in the order of the struct.

struct Lu {
  Value factors;      ///< U, and below the diagonal L, whose own diagonal is 1.
  Value pivots;       ///< (..., k) int64. Step i swaps rows i and `pivots[i]`.
  Value permutation;  ///< (..., m) int64. `a[permutation]` is L U.
};
/// With partial pivoting. A singular matrix leaves a zero on the diagonal.
Lu lu(const Value& a);

/// How much of the orthogonal factors to compute.
enum class Basis : uint8_t {
  None,     ///< Those results are null.
  Reduced,  ///< k vectors.
  Full,     ///< Square matrices.
};

struct Qr {
  Value r;  ///< (..., k, n), or (..., m, n) for a full basis.
  Value q;
};
/// ints: the basis.
Qr qr(const Value& a, Basis basis);

struct Svd {
  Value s;  ///< (..., k), real and falling.
  Value u;
  Value vh;
};
/// All NaN for a matrix that is not finite. ints: the basis.
Svd svd(const Value& a, Basis basis);

struct Eigen {
  Value values;
  Value vectors;  ///< In columns, of unit length. Null unless asked for.
};
/// LAPACK's ways, which differ in the signs of the vectors.
struct EighMethod {
  bool robust = false;      ///< `syevr` in place of `syevd`.
  bool from_upper = false;  ///< LAPACK is given the mirror image, in the upper triangle.
};
/// Of a Hermitian matrix, from its lower triangle. The values are real and rising.
/// ints: with_vectors, then the method's fields.
Eigen eigh(const Value& a, bool with_vectors, EighMethod method = {});
/// The results are complex. ints: with_vectors.
Eigen eig(const Value& a, bool with_vectors);

// ---- Operations with one result

/// Solves `a x = b`, or `a^T x = b`, for (..., n, n) and (..., n, m). All NaN for a singular
/// matrix. All solves with one matrix share its factors, while derivatives go to a and b alone.
/// inputs: a, b, then the factors and the permutation of `lu(a)`. ints: transposed.
Value solve(const Value& a, const Value& b, bool transposed = false);
/// All NaN for a singular matrix. inputs: a, then its factors and permutation, as for `solve`.
Value inverse(const Value& a);
/// The matrix exponential.
Value expm(const Value& a);

enum class Transform : uint8_t {
  Forward,     ///< Complex to complex, with exp(-2 pi i j k / n).
  Backward,    ///< Complex to complex, with exp(2 pi i j k / n).
  FromReal,    ///< The first n / 2 + 1 terms of `Forward`.
  ToEvenReal,  ///< `Backward`, from t such terms to n = 2 t - 2 real numbers.
  ToOddReal,   ///< The same, to n = 2 t - 1.
};
/// The discrete Fourier transform along the last axis, with no scaling. ints: the transform.
Value fft(const Value& x, Transform transform);

/// `result[i] = sum(x[i + j] * kernel[j])`, for i and j over the last `axes` axes, which are 1 or
/// 2. The dtype is int64 or that of a matrix.
/// The kernel must be no longer than x on those. With `full`, it may be, and i takes each offset
/// at which the two overlap, from 1 - the kernel's length. ints: the number of axes, full.
Value correlate(const Value& x, const Value& kernel, int axes, bool full = false);

/// For (..., n) and (..., m): how many of `sorted` come before each value, or with `right`, do not
/// come after it. NaN is last. ints: right.
Value searchsorted(const Value& sorted, const Value& values, bool right);

/// As `call`, for a pure routine that takes a batch of any rank, here `batch_rank`. The node has no
/// derivative. inputs: the routine's. ints: the rank of the first input less the batch's, then the
/// dtype and the same for each result. Payload: `Routine`.
Values batched_call(std::shared_ptr<const Routine> routine, Values inputs, int batch_rank,
                    const std::vector<Type>& results);

/// The dtype and the rank of each result of a library tuple, as the ints of a `Call` hold them.
std::vector<int64_t> result_layout(const Node& tuple);

/// The complex type of the same precision. A complex type is its own.
DType complex_type(DType dtype);

}  // namespace tenfold::ir

// The library operations on the host. The evaluator and the back ends share them.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <utility>

#include "graph/control.h"
#include "graph/library.h"

namespace tenfold::host {

using RoutinePointer = std::shared_ptr<const ir::Routine>;
using Inputs = std::span<const ArrayView>;

/// The routine for a `Role::Library` node, on that node's inputs.
RoutinePointer routine_for(const ir::Node& node);

/// The `Call` that does the work of a `Role::Library` node: a tuple for a tuple, or else its
/// result. A product or a triangular solve reads a transposed matrix where it lies.
ir::Value as_call(const ir::Node& node);

// ---- For the primitives. A `transposed` flag says that an operand comes with its last two axes
// swapped.

RoutinePointer matmul_routine(bool a_transposed, bool b_transposed);
RoutinePointer cholesky_routine();
RoutinePointer solve_triangular_routine(bool lower, bool unit_diagonal, bool a_transposed = false);
RoutinePointer lu_routine();
/// On b, the factors and the permutation, which are the last inputs.
RoutinePointer solve_routine(bool transposed);
/// On the factors and the permutation, which are the last inputs.
RoutinePointer inverse_routine();
RoutinePointer expm_routine();
RoutinePointer qr_routine(ir::Basis basis);
RoutinePointer svd_routine(ir::Basis basis);
RoutinePointer eigh_routine(bool with_vectors, ir::EighMethod method);
RoutinePointer eig_routine(bool with_vectors);
RoutinePointer fft_routine(ir::Transform transform);
RoutinePointer correlate_routine(int axes, bool full);
RoutinePointer cumulate_routine(ir::Combine combine, int axis);
RoutinePointer sort_routine(bool gives_order);
RoutinePointer searchsorted_routine(bool right);

// ---- For the functions of ops/, which describe their inputs and results.

/// Which eigenvalues a Schur form puts first.
enum class Leading : uint8_t { Any, LeftHalfPlane, RightHalfPlane, InsideCircle, OutsideCircle };

RoutinePointer nonzero_routine();
RoutinePointer repeated_positions_routine();
RoutinePointer permutation_routine();
RoutinePointer householder_routine(bool pivoting);
RoutinePointer reflection_product_routine(bool full);
RoutinePointer schur_routine(Leading leading);
RoutinePointer qz_routine(Leading leading);
RoutinePointer triangular_sylvester_routine();
RoutinePointer sylvester_routine();
RoutinePointer sqrtm_routine();
RoutinePointer tridiagonal_lu_routine();
RoutinePointer tridiagonal_solve_routine(bool transposed);

/// A type that correlations and sparse products take, and whose sums serve for `dtype`.
constexpr DType summed_type(DType dtype) {
  return dtype < DType::Float16 ? DType::Int64 : dtype == DType::Float16 ? DType::Float32 : dtype;
}

/// Makes a routine of a function object. Routines of one name and class are equal, so that equal
/// calls merge: the name must tell all that the function holds.
template <class Run>
RoutinePointer make_routine(std::string name, Run run) {
  struct Wrapper : ir::Routine {
    Wrapper(std::string words, Run body) : name(std::move(words)), function(std::move(body)) {}
    std::string describe() const override { return name; }
    uint64_t hash() const override { return std::hash<std::string>()(name); }
    bool equals(const Payload& other) const override { return other.describe() == name; }
    void run(Inputs inputs, ir::Results& results) const override { function(inputs, results); }
    std::string name;
    Run function;
  };
  return std::make_shared<Wrapper>(std::move(name), std::move(run));
}

}  // namespace tenfold::host

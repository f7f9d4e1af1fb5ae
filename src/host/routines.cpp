#include "host/routines.h"

#include <array>

#include "graph/primitives.h"
#include "host/matrices.h"
#include "support/text.h"

namespace tenfold::host {
namespace {

using ir::Op;

/// If `matrix` is another with its last two axes swapped, replaces it with that one.
bool undo_transpose(ir::Value& matrix) {
  if (matrix.op() != Op::Transpose) return false;
  ir::Axes order = matrix->ints();
  std::swap(order.back(), order[order.size() - 2]);
  if (!std::ranges::is_sorted(order)) return false;
  matrix = ir::Value(matrix.input(0));
  return true;
}

}  // namespace

RoutinePointer routine_for(const ir::Node& node) {
  const auto option = [&](size_t i) { return static_cast<int>(node.ints()[i]); };
  const auto flag = [&](size_t i) { return node.ints()[i] != 0; };
  switch (node.op) {
    case Op::Cumulate: return cumulate_routine(node.attributes.combine, option(0));
    case Op::Sort: return sort_routine(false);
    case Op::ArgSort: return sort_routine(true);
    case Op::MatMul: return matmul_routine(false, false);
    case Op::Cholesky: return cholesky_routine();
    case Op::SolveTriangular: return solve_triangular_routine(flag(0), flag(1));
    case Op::Solve: return solve_routine(flag(0));
    case Op::Inverse: return inverse_routine();
    case Op::Expm: return expm_routine();
    case Op::Fft: return fft_routine(static_cast<ir::Transform>(option(0)));
    case Op::Correlate: return correlate_routine(option(0), flag(1));
    case Op::SearchSorted: return searchsorted_routine(flag(0));
    case Op::Lu: return lu_routine();
    case Op::Qr: return qr_routine(static_cast<ir::Basis>(option(0)));
    case Op::Svd: return svd_routine(static_cast<ir::Basis>(option(0)));
    case Op::Eigh: return eigh_routine(flag(0), {flag(1), flag(2)});
    case Op::Eig: return eig_routine(flag(0));
    case Op::BatchedCall:
      return std::static_pointer_cast<const ir::Routine>(node.attributes.payload);
    default: fail(ErrorKind::Internal, "{} has no host routine", name_of(node.op));
  }
}

ir::Value as_call(const ir::Node& node) {
  RoutinePointer routine = routine_for(node);
  ir::Values inputs = node.inputs;
  if (is_tuple(node.op)) {
    return make(Op::Call, node.type, inputs, {.ints = result_layout(node), .payload = routine});
  }
  if (node.op == Op::MatMul && node.type.dtype >= DType::Float32) {
    routine = matmul_routine(undo_transpose(inputs[0]), undo_transpose(inputs[1]));
  } else if (node.op == Op::SolveTriangular) {
    routine = solve_triangular_routine(node.ints()[0] != 0, node.ints()[1] != 0,
                                       undo_transpose(inputs[0]));
  } else if (node.op == Op::Solve || node.op == Op::Inverse) {
    inputs.erase(inputs.begin());
  }
  return call(routine, inputs, {ir::CallResult::of(node.type)})[0];
}

void* allocate_stack(ir::Results& results, size_t position, DType dtype,
                     std::span<const int64_t> batch, std::initializer_list<int64_t> core) {
  // NumPy's limit. It keeps the shape on the stack.
  constexpr size_t kMaxRank = 64;
  const size_t rank = batch.size() + core.size();
  if (rank > kMaxRank) fail(ErrorKind::Unsupported, "a result has more than {} axes", kMaxRank);
  std::array<int64_t, kMaxRank> shape;
  for (size_t i = 0; i < rank; ++i) {
    shape[i] = i < batch.size() ? batch[i] : core.begin()[i - batch.size()];
  }
  return results.allocate(position, dtype, std::span(shape).first(rank));
}

}  // namespace tenfold::host

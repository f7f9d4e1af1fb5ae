#include "backend/cuda/adapt.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "backend/cuda/linalg.h"
#include "backend/offload.h"
#include "graph/elementwise.h"
#include "graph/library.h"
#include "graph/primitives.h"
#include "graph/traverse.h"
#include "loops/expand.h"
#include "math/definitions.h"

namespace tenfold::cuda {
namespace {

using namespace ir;

/// A product with so little work, or so thin, fuses with its neighbours in place of a call.
constexpr int64_t kLargestFusedProduct = 1 << 16;
/// The host factors a smaller matrix sooner than the device, trip there and back included.
constexpr int64_t kSmallestFactored = 32;
/// Matrices of a batch are factored one by one, which pays only for large ones.
constexpr int64_t kSmallestBatchFactored = 128;
/// This few indices are compared with each other, which needs no pass over the target.
constexpr int64_t kMostComparedIndices = 64;
constexpr int64_t kUnknown = 1 << 20;

int64_t length_of(const Extent& extent) {
  return extent.is_constant() ? std::min(extent.constant(), kUnknown) : kUnknown;
}

// ---- Functions that only the host has

bool needs_host(const Node& node) {
  const auto any_in = [](const Graph& graph) {
    return std::ranges::any_of(topological_order(graph.results),
                               [](const Node* inner) { return needs_host(*inner); });
  };
  if (node.op == Op::Iterate) return any_in(node.payload<IterationStep>().graph);
  if (role_of(node.op) != Role::Function) return node.op == Op::Foreign;
  return any_in(math::definition(node.op, node.inputs[0].dtype()));
}

// ---- Scatters

/// Threads store in any order. So each store to an address takes the value of the last one.
Value with_agreeing_stores(const Value& x) {
  const Value &base = x.input(0), &values = x.input(1);
  const Values indices(x->inputs.begin() + 2, x->inputs.end());
  if (indices[0].rank() == 0 || length_of(indices[0].extent(0)) <= 1) return {};
  const Extent& count = indices[0].extent(0);
  const Value positions = iota(count);
  Value last;
  if (length_of(count) <= kMostComparedIndices) {
    Value same = bool_constant(true);
    for (const Value& index : indices) {
      same = same & eq(expand_dims(index, {1}), expand_dims(index, {0}));
    }
    const Value rivals = broadcast(select(same, expand_dims(positions, {0}), 0), {count, count});
    last = squeeze(reduce(rivals, Combine::Max, {1}), {1});
  } else {
    const Shape targets(base.shape().begin(), base.shape().begin() + std::ssize(indices));
    last =
        gather(scatter(zeros({DType::Int64, targets}), indices, positions, Combine::Max), indices);
  }
  return scatter(base, indices, gather(values, {last}), Combine::Set);
}

// ---- Matrices

Axes swapping_last_axes(int rank) {
  Axes order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[rank - 1], order[rank - 2]);
  return order;
}

Value transposed(const Value& a) { return transpose(a, swapping_last_axes(a.rank())); }

/// A matrix as it lies in memory.
struct Stored {
  explicit Stored(const Value& a)
      : is_transposed(a.op() == Op::Transpose && a->ints() == swapping_last_axes(a.rank())),
        value(is_transposed ? a.input(0) : a) {}

  bool is_transposed;
  Value value;
};

/// The numbers along one axis of `x`, with its rank.
Value positions_along(const Value& x, int axis) {
  Shape shape(x.rank(), 1);
  shape[axis] = x.extent(axis);
  return reshape(iota(x.extent(axis)), shape);
}

Value row_numbers(const Value& a) { return positions_along(a, a.rank() - 2); }
Value column_numbers(const Value& a) { return positions_along(a, a.rank() - 1); }

/// An index for each of the first `count` axes of something of this shape, which picks in place.
Values own_indices(const Value& like, int count) {
  Values indices;
  for (int axis = 0; axis < count; ++axis) {
    indices.push_back(broadcast(positions_along(like, axis), like.shape()));
  }
  return indices;
}

/// As a column.
Value diagonal_of(const Value& a) {
  Values indices =
      own_indices(zeros({a.dtype(), {a.shape().begin(), a.shape().end() - 1}}), a.rank() - 1);
  indices.push_back(indices.back());
  return expand_dims(gather(a, indices), {a.rank() - 1});
}

Value nan_unless_all(const Value& column, const Value& x) {
  return select(reduce(column, Combine::And, {x.rank() - 2}), x, NAN);
}

Type status_type(const Value& a) {
  Shape shape = a.shape();
  shape[shape.size() - 1] = shape[shape.size() - 2] = 1;
  return {DType::Int32, shape};
}

Value device_solve(const Value& a, const Value& b, bool lower, bool unit_diagonal) {
  const Stored stored(a);
  const Value x = call(triangular_solve_call(lower, unit_diagonal, stored.is_transposed),
                       {stored.value, b}, {CallResult::of(b.type())})[0];
  return unit_diagonal ? x : nan_unless_all(ne(diagonal_of(stored.value), 0), x);
}

Value device_cholesky(const Value& a) {
  const Values parts =
      call(cholesky_call(), {a}, {CallResult::of(a.type()), CallResult::of(status_type(a))});
  const Value factor = select(row_numbers(a) >= column_numbers(a), parts[0], 0);
  return nan_unless_all(eq(parts[1], 0) & (diagonal_of(parts[0]) > 0), factor);
}

/// Follows each row back through the swaps.
Value permutation_of(const Value& pivots, const Shape& shape) {
  const int last = pivots.rank() - 1;
  const Extent& steps = pivots.extent(last);
  Loop loop(steps);
  const Value row = loop.add_carry(own_indices(zeros({DType::Int64, shape}), last + 1).back());
  const Value step = steps.value() - 1 - loop.index;
  const Value partner = slice(pivots, last, {Extent(step), 1});
  loop.carries[0].next = select(eq(row, step), partner, select(eq(row, partner), step, row));
  return loop.finish()[0];
}

Lu device_lu(const Value& a) {
  const Value by_columns = transposed(a);
  const Shape rows(a.shape().begin(), a.shape().end() - 1);
  Shape steps = rows;
  steps.back() = min(rows.back(), a.shape().back());
  const Values parts =
      call(lu_call(), {by_columns},
           {CallResult::of(by_columns.type()), CallResult::of({DType::Int32, steps}),
            CallResult::of(status_type(a))});
  // A matrix with NaN can leave a pivot out of range.
  const Value pivots = max(min(cast(parts[1], DType::Int64), rows.back().value()), 1) - 1;
  return {transposed(parts[0]), pivots, permutation_of(pivots, rows)};
}

Value device_solve(const Value& factors, const Value& permutation, const Value& b,
                   bool transposes) {
  Values indices = own_indices(permutation, permutation.rank() - 1);
  indices.push_back(permutation);
  if (!transposes) {
    return device_solve(factors, device_solve(factors, gather(b, indices), true, true), false,
                        false);
  }
  const Value mirrored = transposed(factors);
  const Value x = device_solve(mirrored, device_solve(mirrored, b, true, false), false, true);
  return scatter(zeros(b.type()), indices, x, Combine::Add);
}

class Adapter {
 public:
  Adapter(const Device& device, const Options& options) : device_(device), on_host_(options) {}

  Value operator()(const Value& x) {
    if (x->certain_failure) return {};
    if (is_elementwise(x.op())) return is_host_function(*x.node()) ? on_host_(x) : Value();
    switch (x.op()) {
      case Op::Scatter:
        return x->attributes.combine == Combine::Set ? with_agreeing_stores(x) : Value();
      case Op::MatMul: return x.dtype() >= DType::Float32 ? product(x) : Value();
      case Op::Cholesky: return is_factored(x) ? device_cholesky(x.input(0)) : Value();
      case Op::SolveTriangular:
        if (!is_factored(x.input(0))) return {};
        return device_solve(x.input(0), x.input(1), x->ints()[0] != 0, x->ints()[1] != 0);
      case Op::Solve:
        if (!is_factored(x.input(0))) return {};
        return device_solve(x.input(2), x.input(3), x.input(1), x->ints()[0] != 0);
      case Op::Inverse: {
        if (!is_factored(x)) return {};
        const Value identity = cast(eq(row_numbers(x), column_numbers(x)), x.dtype());
        return device_solve(x.input(1), x.input(2), broadcast(identity, x.shape()), false);
      }
      case Op::Result: return x.input(0).op() == Op::Lu ? part_of_lu(x) : Value();
      default: return {};
    }
  }

 private:
  bool is_host_function(const Node& node) {
    if (role_of(node.op) != Role::Function) return needs_host(node);
    const auto [entry, is_new] = host_functions_.try_emplace({node.op, node.inputs[0].dtype()});
    if (is_new) entry->second = needs_host(node);
    return entry->second;
  }

  bool is_factored(const Value& a) const {
    if (a.dtype() != DType::Float32 && a.dtype() != DType::Float64) return false;
    const int64_t side = std::min(length_of(a.extent(a.rank() - 2)), length_of(a.shape().back()));
    const bool is_single = static_size({a.shape().begin(), a.shape().end() - 2}) == 1;
    const int64_t smallest = is_single ? kSmallestFactored : kSmallestBatchFactored;
    return side >= smallest && (is_single || side < kUnknown) && has_solver(device_);
  }

  Value part_of_lu(const Value& x) {
    const Value& a = x.input(0).input(0);
    if (!is_factored(a)) return {};
    Lu& parts = factored_[a];
    if (!parts.factors) parts = device_lu(a);
    return reshape(std::array{parts.factors, parts.pivots, parts.permutation}[x->ints()[0]],
                   x.shape());
  }

  Value product(const Value& x) const {
    const Value &a = x.input(0), &b = x.input(1);
    const int rank = x.rank();
    if (loops::is_thin_product(x, kLargestFusedProduct) || !has_blas(device_)) {
      const Value terms = expand_dims(a, {rank}) * expand_dims(b, {rank - 2});
      return reshape(reduce(terms, Combine::Add, {rank - 1}), x.shape());
    }
    const Stored left(a), right(b);
    return call(matmul_call(left.is_transposed, right.is_transposed), {left.value, right.value},
                {CallResult::of(x.type())})[0];
  }

  const Device& device_;
  backend::Offloader on_host_;
  std::map<std::pair<Op, DType>, bool> host_functions_;
  std::unordered_map<Value, Lu> factored_;
};

}  // namespace

Graph adapt(const Graph& graph, const Device& device, const Options& options) {
  Adapter adapter(device, options);
  return {graph.parameters,
          rewrite(graph.results, [&](const Value& x, const Node&) { return adapter(x); })};
}

}  // namespace tenfold::cuda

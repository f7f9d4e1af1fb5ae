#include "graph/library.h"

#include <algorithm>

#include "graph/elementwise.h"
#include "graph/primitives.h"
#include "graph/print.h"

namespace tenfold::ir {
namespace {

bool is_library_float(DType dtype) { return dtype >= DType::Float32 && dtype <= DType::Complex128; }

void require_matrices(Op op, const Value& a, bool square) {
  if (a.rank() < 2 || !is_library_float(a.dtype())) reject(op, {a}, "matrices of floats");
  if (square && a.extent(a.rank() - 1) != a.extent(a.rank() - 2)) {
    reject(op, {a}, "square matrices");
  }
}

void require_one_batch(Op op, const Value& a, const Value& b, int core_rank) {
  if (a.rank() < core_rank || a.rank() != b.rank() || a.dtype() != b.dtype() ||
      !std::equal(a.shape().begin(), a.shape().end() - core_rank, b.shape().begin())) {
    reject(op, {a, b}, "operands of one dtype and batch");
  }
}

/// The types of the results of a factorisation of `a`.
std::vector<Type> factor_types(Op op, const Value& a, int64_t option) {
  const Extent &m = a.extent(a.rank() - 2), &n = a.extent(a.rank() - 1);
  const Extent k = m == n ? m : min(m, n);
  const auto stack = [&](DType dtype, const Shape& core) {
    Type type{dtype, {a.shape().begin(), a.shape().end() - 2}};
    type.shape.insert(type.shape.end(), core.begin(), core.end());
    return type;
  };
  const DType dtype = a.dtype();
  if (op == Op::Lu) return {a.type(), stack(DType::Int64, {k}), stack(DType::Int64, {m})};

  const bool full = static_cast<Basis>(option) == Basis::Full;
  const Extent &left = full ? m : k, &right = full ? n : k;
  std::vector<Type> types;
  if (op == Op::Qr) {
    types = {stack(dtype, {left, n}), stack(dtype, {m, left})};
  } else if (op == Op::Svd) {
    types = {stack(real_type(dtype), {k}), stack(dtype, {m, left}), stack(dtype, {right, n})};
  } else if (op == Op::Eigh) {
    types = {stack(real_type(dtype), {n}), a.type()};
  } else {
    types = {stack(complex_type(dtype), {n}), stack(complex_type(dtype), {n, n})};
  }
  if (option == 0) types.resize(1);
  return types;
}

Values results_of(const Value& tuple, const std::vector<Type>& types) {
  Values results;
  for (const Type& type : types) results.push_back(result(tuple, results.size(), type));
  return results;
}

/// Three results, of which those that are not computed are null.
Values factorise(Op op, const Value& a, const Axes& ints) {
  require_matrices(op, a, op == Op::Eigh || op == Op::Eig);
  Values results = results_of(make(op, {DType::Object}, {a}, {ints}), factor_types(op, a, ints[0]));
  results.resize(3);
  return results;
}

}  // namespace

Lu lu(const Value& a) {
  const Values results = factorise(Op::Lu, a, {0});
  return {results[0], results[1], results[2]};
}

Qr qr(const Value& a, Basis basis) {
  const Values results = factorise(Op::Qr, a, {static_cast<int64_t>(basis)});
  return {results[0], results[1]};
}

Svd svd(const Value& a, Basis basis) {
  const Values results = factorise(Op::Svd, a, {static_cast<int64_t>(basis)});
  return {results[0], results[1], results[2]};
}

Eigen eigh(const Value& a, bool with_vectors, EighMethod method) {
  const Values results = factorise(Op::Eigh, a, {with_vectors, method.robust, method.from_upper});
  return {results[0], results[1]};
}

Eigen eig(const Value& a, bool with_vectors) {
  const Values results = factorise(Op::Eig, a, {with_vectors});
  return {results[0], results[1]};
}

Value solve(const Value& a, const Value& b, bool transposed) {
  require_matrices(Op::Solve, a, true);
  require_one_batch(Op::Solve, a, b, 2);
  if (a.shape().back() != b.extent(b.rank() - 2)) reject(Op::Solve, {a, b}, "matrices that fit");
  const Lu parts = lu(a);
  return make(Op::Solve, b.type(), {a, b, parts.factors, parts.permutation}, {{transposed}});
}

Value inverse(const Value& a) {
  require_matrices(Op::Inverse, a, true);
  const Lu parts = lu(a);
  return make(Op::Inverse, a.type(), {a, parts.factors, parts.permutation});
}

Value expm(const Value& a) {
  require_matrices(Op::Expm, a, true);
  return make(Op::Expm, a.type(), {a});
}

Value fft(const Value& x, Transform transform) {
  if (x.rank() == 0 || !is_library_float(x.dtype()) ||
      is_complex(x.dtype()) == (transform == Transform::FromReal)) {
    reject(Op::Fft, {x}, transform == Transform::FromReal ? "real vectors" : "complex vectors");
  }
  Type type = x.type();
  Extent& length = type.shape.back();
  if (transform == Transform::FromReal) {
    type.dtype = complex_type(x.dtype());
    length = Extent(length.value() / 2 + 1);
  } else if (transform > Transform::FromReal) {
    type.dtype = real_type(x.dtype());
    length = max(length * 2 - (transform == Transform::ToEvenReal ? 2 : 1), 0);
  }
  return make(Op::Fft, type, {x}, {{static_cast<int64_t>(transform)}});
}

Value correlate(const Value& x, const Value& kernel, int axes, bool full) {
  if (axes != 1 && axes != 2) reject(Op::Correlate, {x, kernel}, "one or two axes");
  require_one_batch(Op::Correlate, x, kernel, axes);
  Type type = x.type();
  for (int axis = x.rank() - axes; axis < x.rank(); ++axis) {
    const Extent reach = kernel.extent(axis) - 1;
    type.shape[axis] = full ? x.extent(axis) + reach : x.extent(axis) - reach;
  }
  return make(Op::Correlate, type, {x, kernel}, {{axes, full}});
}

Value searchsorted(const Value& sorted, const Value& values, bool right) {
  require_one_batch(Op::SearchSorted, sorted, values, 1);
  return make(Op::SearchSorted, {DType::Int64, values.shape()}, {sorted, values}, {{right}});
}

Values batched_call(std::shared_ptr<const Routine> routine, Values inputs, int batch_rank,
                    const std::vector<Type>& results) {
  Attributes attributes{.ints = {inputs.at(0).rank() - batch_rank}, .payload = std::move(routine)};
  for (const Type& type : results) {
    attributes.ints.push_back(static_cast<int64_t>(type.dtype));
    attributes.ints.push_back(std::ssize(type.shape) - batch_rank);
  }
  return results_of(
      make(Op::BatchedCall, {DType::Object}, std::move(inputs), std::move(attributes)), results);
}

std::vector<int64_t> result_layout(const Node& tuple) {
  const Value& first = tuple.inputs[0];
  std::vector<int64_t> layout;
  if (tuple.op == Op::BatchedCall) {
    layout.assign(tuple.ints().begin() + 1, tuple.ints().end());
    for (size_t i = 1; i < layout.size(); i += 2) layout[i] += first.rank() - tuple.ints()[0];
    return layout;
  }
  for (const Type& type : factor_types(tuple.op, first, tuple.ints()[0])) {
    layout.push_back(static_cast<int64_t>(type.dtype));
    layout.push_back(std::ssize(type.shape));
  }
  return layout;
}

DType complex_type(DType dtype) {
  return real_type(dtype) == DType::Float64 ? DType::Complex128 : DType::Complex64;
}

}  // namespace tenfold::ir

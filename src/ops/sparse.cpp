#include "ops/sparse.h"

#include "graph/elementwise.h"
#include "host/routines.h"
#include "ops/broadcasting.h"
#include "ops/ordering.h"
#include "ops/reductions.h"
#include "support/text.h"

namespace tenfold::ops {
namespace {

using namespace ir;

Value run(host::RoutinePointer routine, const Sparse& a, const Values& others, const Type& type) {
  Values inputs{a.indices, a.indptr};
  inputs.insert(inputs.end(), others.begin(), others.end());
  return call(std::move(routine), inputs, {CallResult::of(type)})[0];
}

Value as_matrix_of(const Value& x, const Extent& rows, DType dtype, const std::string& operation) {
  if (x.rank() != 2) fail(ErrorKind::Type, "{}: needs a matrix, not rank {}", operation, x.rank());
  return cast(conform(x, {rows, x.extent(1)}, operation), dtype);
}

/// An index that is too large becomes one that is still out of range.
Value narrowed(const Value& integers) {
  if (integers.dtype() == DType::Int32) return integers;
  return cast(max(min(cast(integers, DType::Int64), INT32_MAX), -1), DType::Int32);
}

}  // namespace

Sparse checked_sparse(const Sparse& given) {
  const std::string name = "a sparse matrix";
  if (given.data.rank() != 1) fail(ErrorKind::Type, "{} needs a vector of data", name);
  Sparse a = given;
  a.indptr = conform(narrowed(a.indptr), {a.lines() + 1}, name + "'s indptr");
  const Value end = cast(reshape(slice(a.indptr, 0, {a.lines(), 1}), {}), DType::Int64);
  const Range stored{0, Extent(max(min(end, a.data.extent(0).value()), 0))};
  a.indices = slice(conform(narrowed(a.indices), a.data.shape(), name + "'s indices"), 0, stored);
  a.data = slice(a.data, 0, stored);
  // The routine says what is wrong. This only makes the others wait for it.
  const Value is_sound =
      run(host::sparse_check_routine(), a, {a.line_length().value()}, {DType::Bool});
  a.indices = guard(a.indices, is_sound, {name + " is malformed"});
  return a;
}

Sparse sparse_from_dense(const Value& x, bool by_columns) {
  if (x.rank() != 2) fail(ErrorKind::Type, "a sparse matrix needs rank 2, not {}", x.rank());
  if (by_columns) return sparse_from_dense(transpose(x, {1, 0}), false).transposed();
  const Value mask = ne(x, 0);
  const Values places = nonzero(mask);
  const Value count = places[0].extent(0).value();
  const Value fits = max(count, x.extent(1).value()) <= INT32_MAX;
  const Value counts = reduce_axes(cast(mask, DType::Int32), Combine::Add, {1});
  const Value indptr = concat({zeros({DType::Int32, {1}}), cumulate(counts, Combine::Add, 0)}, 0);
  return {gather(x, places), cast(places[1], DType::Int32),
          guard(indptr, fits, {"a sparse matrix is too large for 32-bit indices"}), x.extent(0),
          x.extent(1)};
}

Values coordinates(const Sparse& a) {
  const Value lines = run(host::sparse_lines_routine(), a, {}, {DType::Int64, a.indices.shape()});
  const Value indices = cast(a.indices, DType::Int64);
  return a.by_columns ? Values{indices, lines} : Values{lines, indices};
}

Value to_dense(const Sparse& a) {
  const DType dtype = a.data.dtype();
  return scatter(zeros({dtype, {a.rows, a.columns}}), coordinates(a), a.data,
                 dtype == DType::Bool ? Combine::Or : Combine::Add);
}

Value sparse_product(const Sparse& a, const Value& b) {
  if (b.rank() == 1) return squeeze(sparse_product(a, expand_dims(b, {1})), {1});
  const DType dtype = promote_types(a.data.dtype(), b.dtype()), working = host::summed_type(dtype);
  const Value x = as_matrix_of(b, a.columns, working, "sparse dot");
  return cast(run(host::sparse_product_routine(a.by_columns), a,
                  {cast(a.data, working), x, a.rows.value()}, {working, {a.rows, x.extent(1)}}),
              dtype);
}

Value sampled_product(const Sparse& pattern, const Value& x, const Value& y) {
  if (pattern.by_columns) return sampled_product(pattern.transposed(), y, x);
  const std::string name = "sampled product";
  const DType dtype = promote_types(x.dtype(), y.dtype()), working = host::summed_type(dtype);
  const Value by_line = as_matrix_of(x, pattern.rows, working, name);
  const Value by_index = conform(cast(y, working), {pattern.columns, by_line.extent(1)}, name);
  return cast(run(host::sampled_product_routine(), pattern, {by_line, by_index},
                  {working, pattern.indices.shape()}),
              dtype);
}

Value resample(const Sparse& pattern, const Sparse& a) {
  const DType working = host::summed_type(a.data.dtype());
  const Value length = max(pattern.line_length(), a.line_length()).value();
  const Values source{a.indices, conform(a.indptr, pattern.indptr.shape(), "sparse gradient"),
                      cast(a.data, working), length};
  return cast(run(host::resample_routine(), pattern, source, {working, pattern.indices.shape()}),
              a.data.dtype());
}

}  // namespace tenfold::ops

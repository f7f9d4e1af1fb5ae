#include "ops/sparse.h"

#include "graph/elementwise.h"
#include "host/sparse.h"
#include "ops/broadcasting.h"
#include "ops/ordering.h"
#include "ops/reductions.h"
#include "ops/shapes.h"
#include "support/text.h"

namespace tenfold::ops {
namespace {

using namespace ir;

constexpr const char* kTooLarge = "a sparse matrix is too large for 32-bit indices";

Value run(host::RoutinePointer routine, const Sparse& a, const Values& others, const Type& type) {
  Values inputs{a.indices, a.indptr};
  inputs.insert(inputs.end(), others.begin(), others.end());
  return call(std::move(routine), inputs, {CallResult::of(type)})[0];
}

/// As routines take a matrix, with data in the type that they sum `dtype` in.
Values parts_of(const Sparse& a, DType dtype) {
  return {a.indices, a.indptr, cast(cast(a.data, dtype), host::summed_type(dtype))};
}

Values joined(Values first, const Values& more) {
  first.insert(first.end(), more.begin(), more.end());
  return first;
}

/// Runs a routine that gives a structure, then `count` vectors of data for it.
std::vector<Sparse> assemble(host::RoutinePointer routine, const Values& inputs, DType dtype,
                             const Shape& shape, bool by_columns, int count = 1) {
  std::vector<CallResult> declared{{DType::Int32, {std::nullopt}},
                                   {DType::Int32, {shape[by_columns] + 1}}};
  declared.resize(2 + count, {host::summed_type(dtype), {std::nullopt}});
  const Values results = call(std::move(routine), inputs, declared);
  std::vector<Sparse> matrices;
  for (const Value& data : std::span(results).subspan(2)) {
    matrices.push_back({cast(reshape(data, results[0].shape()), dtype), results[0], results[1],
                        shape[0], shape[1], by_columns});
  }
  return matrices;
}

/// As `sparse_from_coordinates`, for int64 places that are in range.
Sparse compress(const Value& data, const Values& places, const Shape& shape, bool by_columns) {
  const Values inputs{places[by_columns], places[!by_columns],
                      cast(data, host::summed_type(data.dtype())), shape[by_columns].value()};
  return assemble(host::sparse_compress_routine(), inputs, data.dtype(), shape, by_columns)[0];
}

/// Runs a routine from a matrix to one of its shape.
Sparse rebuild(host::RoutinePointer routine, const Sparse& a) {
  const DType dtype = a.data.dtype();
  return assemble(std::move(routine), parts_of(a, dtype), dtype, {a.rows, a.columns},
                  a.by_columns)[0];
}

/// `a`, checked to have this shape.
Sparse with_shape(Sparse a, const Extent& rows, const Extent& columns,
                  const std::string& operation) {
  const Values lengths{a.rows.value(), a.columns.value(), rows.value(), columns.value()};
  const Value checked =
      guard(a.indptr, eq(lengths[0], lengths[2]) & eq(lengths[1], lengths[3]),
            {operation + ": shape mismatch: a matrix is ", " by ", " where ", " by ", " is needed"},
            lengths);
  a.rows = rows;
  a.columns = columns;
  a.indptr = slice(checked, 0, {0, a.lines() + 1});
  return a;
}

/// Runs a routine on two matrices of one shape, which gives `count` of a's format.
std::vector<Sparse> merge(host::RoutinePointer routine, const Sparse& a, const Sparse& b,
                          int count) {
  const DType dtype = promote_types(a.data.dtype(), b.data.dtype());
  const Sparse other = in_format(with_shape(b, a.rows, a.columns, "a sparse Op"), a.by_columns);
  return assemble(std::move(routine), joined(parts_of(a, dtype), parts_of(other, dtype)), dtype,
                  {a.rows, a.columns}, a.by_columns, count);
}

/// A routine drops the zeros of the type that it sums in. A narrower type may have more.
Sparse without_narrowed_zeros(const Sparse& a) {
  return host::summed_type(a.data.dtype()) == a.data.dtype() ? a : without_zeros(a);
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

/// With the dtypes and the extents that `Sparse` describes.
Sparse trimmed(const Sparse& given) {
  const std::string name = "a sparse matrix";
  if (given.data.rank() != 1) fail(ErrorKind::Type, "{} needs a vector of data", name);
  Sparse a = given;
  a.indptr = conform(narrowed(a.indptr), {a.lines() + 1}, name + "'s indptr");
  const Value end = cast(reshape(slice(a.indptr, 0, {a.lines(), 1}), {}), DType::Int64);
  const Range stored{0, Extent(max(min(end, a.data.extent(0).value()), 0))};
  a.indices = slice(conform(narrowed(a.indices), a.data.shape(), name + "'s indices"), 0, stored);
  a.data = slice(a.data, 0, stored);
  return a;
}

}  // namespace

Sparse checked_sparse(const Sparse& given) {
  Sparse a = trimmed(given);
  // The routine says what is wrong. This only makes the others wait for it.
  const Value is_sound =
      run(host::sparse_check_routine(), a, {a.line_length().value()}, {DType::Bool});
  a.indices = guard(a.indices, is_sound, {"a sparse matrix is malformed"});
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
  return {gather(x, places), cast(places[1], DType::Int32), guard(indptr, fits, {kTooLarge}),
          x.extent(0), x.extent(1)};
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

Sparse sparse_from_coordinates(const Value& data, const Values& places, const Shape& shape,
                               bool by_columns) {
  expect(places.size() == 2 && shape.size() == 2, "the rows and the columns of a sparse matrix");
  const auto checked = [&](int axis) {
    return checked_positions(conform(places[axis], data.shape(), "a sparse matrix"), shape[axis],
                             axis);
  };
  return compress(data, {checked(0), checked(1)}, shape, by_columns);
}

Sparse in_format(const Sparse& a, bool by_columns) {
  if (a.by_columns == by_columns) return a;
  return compress(a.data, coordinates(a), {a.rows, a.columns}, by_columns);
}

Sparse tidied(const Sparse& a) { return rebuild(host::sparse_tidy_routine(), a); }

Sparse without_zeros(const Sparse& a) { return rebuild(host::sparse_drop_zeros_routine(), a); }

std::pair<Sparse, Sparse> align_sparse(const Sparse& a, const Sparse& b) {
  const std::vector<Sparse> both = merge(host::sparse_align_routine(), a, b, 2);
  return {both[0], both[1]};
}

Sparse combine_sparse(const Sparse& a, const Sparse& b, bool multiplies) {
  return without_narrowed_zeros(merge(host::sparse_combine_routine(multiplies), a, b, 1)[0]);
}

Sparse concatenate_sparse(const std::vector<Sparse>& blocks, int axis, bool by_columns) {
  if (axis == 1) {
    std::vector<Sparse> turned = blocks;
    for (Sparse& a : turned)
      a = with_shape(a, blocks[0].rows, a.columns, "sparse stack").transposed();
    return concatenate_sparse(turned, 0, !by_columns).transposed();
  }
  const Extent columns = blocks.at(0).columns;
  Extent rows = 0, stored = 0;
  Values data, indices, row_numbers, ends{zeros({DType::Int64, {1}})};
  for (const Sparse& given : blocks) {
    const Sparse block = with_shape(given, given.rows, columns, "sparse stack");
    const Sparse a = by_columns ? block : in_format(block, false);
    data.push_back(a.data);
    if (by_columns) {
      const Values places = coordinates(a);
      row_numbers.push_back(places[0] + rows.value());
      indices.push_back(places[1]);
    } else {
      indices.push_back(a.indices);
      ends.push_back(cast(slice(a.indptr, 0, {1, a.rows}), DType::Int64) + stored.value());
    }
    rows = rows + a.rows;
    stored = stored + a.data.extent(0);
  }
  const Value elements = concatenate(data, 0);
  if (by_columns) {
    return compress(elements, {concat(row_numbers, 0), concat(indices, 0)}, {rows, columns}, true);
  }
  const Value indptr =
      guard(cast(concat(ends, 0), DType::Int32), stored.value() <= INT32_MAX, {kTooLarge});
  return {elements, concat(indices, 0), indptr, rows, columns};
}

Sparse take_sparse(const Sparse& a, const Value& positions, int axis) {
  expect(positions.rank() == 1 && (axis == 0 || axis == 1), "a vector of rows or of columns");
  const bool takes_columns = axis == 1;
  const DType dtype = a.data.dtype();
  Shape shape{a.rows, a.columns};
  const Value lines = checked_positions(positions, shape[axis], axis);
  shape[axis] = lines.extent(0);
  const Values inputs = joined(parts_of(in_format(a, takes_columns), dtype), {lines});
  return in_format(
      assemble(host::sparse_take_lines_routine(), inputs, dtype, shape, takes_columns)[0],
      a.by_columns);
}

Sparse slice_sparse(const Sparse& a, const Slice& which, int axis) {
  Shape shape{a.rows, a.columns};
  const Extent length = shape.at(axis);
  const Value positions = index(iota(length), {which});
  if (axis == a.by_columns) return take_sparse(a, positions, axis);
  // No position repeats, so each element has one new index at most.
  shape[axis] = positions.extent(0);
  const Value numbers = scatter(full({length}, constant(DType::Int32, -1)), {positions},
                                cast(iota(shape[axis]), DType::Int32), Combine::Set);
  const DType dtype = a.data.dtype();
  const Values inputs =
      joined(parts_of(a, dtype), {guard(numbers, length.value() <= INT32_MAX, {kTooLarge})});
  return assemble(host::sparse_renumber_routine(), inputs, dtype, shape, a.by_columns)[0];
}

Value elements_at(const Sparse& a, const Value& rows, const Value& columns) {
  const DType dtype = a.data.dtype();
  const Values places{
      checked_positions(rows, a.rows, 0),
      checked_positions(conform(columns, rows.shape(), "sparse indexing"), a.columns, 1)};
  const Values inputs = joined(parts_of(a, dtype), {places[a.by_columns], places[!a.by_columns]});
  const CallResult found = CallResult::of({host::summed_type(dtype), rows.shape()});
  return cast(call(host::sparse_lookup_routine(), inputs, {found})[0], dtype);
}

Sparse sparse_matmul(const Sparse& a, const Sparse& b) {
  const DType dtype = promote_types(a.data.dtype(), b.data.dtype());
  const Sparse right = in_format(with_shape(b, a.columns, b.columns, "sparse dot"), a.by_columns);
  // Each line of the product is a sum of lines of the inner matrix.
  const Sparse &outer = a.by_columns ? right : a, &inner = a.by_columns ? a : right;
  Values inputs = joined(parts_of(outer, dtype), parts_of(inner, dtype));
  inputs.push_back(inner.line_length().value());
  return without_narrowed_zeros(
      assemble(host::sparse_matmul_routine(), inputs, dtype, {a.rows, b.columns}, a.by_columns)[0]);
}

Value sparse_product(const Sparse& given, const Value& b) {
  if (b.rank() == 1) return squeeze(sparse_product(given, expand_dims(b, {1})), {1});
  const Sparse a = trimmed(given);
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

Value sampled_sparse_product(const Sparse& pattern, const Sparse& x, const Sparse& y) {
  if (pattern.by_columns) return sampled_sparse_product(pattern.transposed(), y, x);
  const DType dtype = promote_types(x.data.dtype(), y.data.dtype());
  const auto by_rows = [&](const Sparse& a, const Extent& rows) {
    return parts_of(in_format(with_shape(a, rows, x.columns, "sampled product"), false), dtype);
  };
  Values others = joined(by_rows(x, pattern.rows), by_rows(y, pattern.columns));
  others.push_back(x.columns.value());
  return cast(run(host::sampled_sparse_product_routine(), pattern, others,
                  {host::summed_type(dtype), pattern.indices.shape()}),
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

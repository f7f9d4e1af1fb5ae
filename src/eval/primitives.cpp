#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "eval/evaluate.h"
#include "graph/control.h"
#include "graph/primitives.h"
#include "host/routines.h"
#include "support/memory.h"
#include "support/strided.h"

namespace tenfold::eval {
namespace {

using namespace ir;
using Extents = std::vector<int64_t>;
using Inputs = std::span<const Array>;

/// A strided view of an array's elements.
struct Window {
  explicit Window(const Array& array)
      : data(static_cast<char*>(array.raw())),
        dtype(array.dtype()),
        shape(array.shape()),
        strides(dense_strides(shape, static_cast<int64_t>(size_of(dtype)))) {}

  Array read() const { return Array::copy_of({data, dtype, shape, strides.data()}); }
  void write(const Array& values) const {
    copy_strided(shape, size_of(dtype), values.raw(), Window(values).strides.data(), data,
                 strides.data());
  }

  char* data;
  DType dtype;
  Extents shape;
  Extents strides;
};

Array stretched(const Array& x, const Extents& shape) {
  Window window(x);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (window.shape[axis] != shape[axis]) window.strides[axis] = 0;
  }
  window.shape = shape;
  return window.read();
}

Array transposed(const Array& x, const Axes& order) {
  const Window source(x);
  Window window = source;
  for (size_t axis = 0; axis < order.size(); ++axis) {
    window.shape[axis] = source.shape[order[axis]];
    window.strides[axis] = source.strides[order[axis]];
  }
  return window.read();
}

Window region_in(const Array& x, Inputs starts, const Axes& steps, const Extents& counts) {
  Window window(x);
  for (size_t axis = 0; axis < counts.size(); ++axis) {
    window.data += starts[axis].item<int64_t>() * window.strides[axis];
    window.strides[axis] *= steps[axis];
  }
  window.shape = counts;
  return window;
}

void combine_into(void* target, const void* values, DType dtype, int64_t count, Combine combine) {
  if (combine == Combine::Set) {
    std::memcpy(target, values, count * size_of(dtype));
  } else {
    const std::array<Column, 2> operands{{{target, dtype}, {values, dtype}}};
    apply_each(op_of(combine), dtype, operands, target, count);
  }
}

/// Calls `visit(picked, position in bytes, count)` for each block that the indices pick from `x`.
template <class Visit>
void for_each_picked(const Array& x, Inputs indices, const Visit& visit) {
  const Window window(x);
  const int64_t block_bytes = window.strides[indices.size() - 1];
  for (int64_t i = 0; i < indices[0].size(); ++i) {
    char* picked = window.data;
    for (size_t k = 0; k < indices.size(); ++k) {
      picked += indices[k].data<int64_t>()[i] * window.strides[k];
    }
    visit(picked, i * block_bytes, block_bytes / static_cast<int64_t>(size_of(x.dtype())));
  }
}

/// The reduced axes first, as rows, and the others as columns.
Array reduced_as_rows(const Array& x, const Axes& axes) {
  Axes order = axes;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) order.push_back(axis);
  }
  return transposed(x, order);
}

Array reduced(const Node& node, const Array& x, const Extents& shape) {
  const DType dtype = x.dtype();
  const Combine combine = node.attributes.combine;
  Array result(dtype, shape);
  const auto row_bytes = static_cast<int64_t>(result.bytes());
  auto* totals = static_cast<char*>(result.raw());
  for (int64_t at = 0; at < row_bytes; at += static_cast<int64_t>(size_of(dtype))) {
    Scalar::identity(combine, dtype).store(totals + at);
  }
  if (x.size() == 0) return result;
  // Folding the rows in halves keeps the rounding error of a sum small.
  const Array work = reduced_as_rows(x, node.ints());
  auto* data = static_cast<char*>(work.raw());
  for (int64_t rows = x.size() / result.size(); rows > 1; rows -= rows / 2) {
    combine_into(data, data + (rows - rows / 2) * row_bytes, dtype, rows / 2 * result.size(),
                 combine);
  }
  combine_into(totals, data, dtype, result.size(), combine);
  return result;
}

Array position_of_maximum(const Node& node, const Array& x, const Extents& shape) {
  const DType dtype = x.dtype();
  Array result(DType::Int64, shape);
  const Array rows = reduced_as_rows(x, node.ints());
  const int64_t width = result.size();
  const auto at = [&](int64_t row, int64_t column) {
    return Scalar::load(dtype,
                        static_cast<char*>(rows.raw()) + (row * width + column) * size_of(dtype));
  };
  const auto holds = [](Op op, Scalar a, Scalar b) {
    return apply(op, DType::Bool, std::array{a, b}).bits != 0;
  };
  for (int64_t column = 0; column < width; ++column) {
    int64_t best = 0;
    for (int64_t row = 1; row < rows.shape()[0]; ++row) {
      const Scalar leader = at(best, column);
      if (holds(Op::Eq, leader, leader) && !holds(Op::Le, at(row, column), leader)) best = row;
    }
    result.data<int64_t>()[column] = best;
  }
  return result;
}

Array evaluate_library(const Node& node, Inputs inputs) {
  std::vector<ArrayView> views;
  for (const Array& input : inputs) views.push_back(input.view());
  ArrayResults results;
  host::routine_for(node)->run(views, results);
  return results.arrays[0];
}

}  // namespace

Array evaluate_primitive(const Node& node, Inputs inputs, const Extents& shape) {
  const DType dtype = node.type.dtype;
  if (role_of(node.op) == Role::Library) return evaluate_library(node, inputs);
  if (is_elementwise(node.op)) {
    std::vector<Array> operands;
    for (const Array& x : inputs) {
      operands.push_back(x.size() == 1 || x.shape() == shape ? x : stretched(x, shape));
    }
    const auto count = static_cast<int64_t>(bytes_for(DType::Bool, shape));
    return evaluate_elementwise(node, operands, count).reshaped(shape);
  }
  const Combine combine = node.attributes.combine;
  switch (node.op) {
    case Op::Iota: {
      Array result(dtype, shape);
      std::iota(result.data<int64_t>(), result.data<int64_t>() + shape[0], int64_t{0});
      return result;
    }
    case Op::Transpose: return transposed(inputs[0], node.ints());
    case Op::Reshape: return inputs[0].reshaped(shape);
    case Op::Broadcast: return stretched(inputs[0], shape);
    case Op::Slice: return region_in(inputs[0], inputs.subspan(1), node.ints(), shape).read();
    case Op::Concat: {
      Array result(dtype, shape);
      Window window(result);
      for (const Array& piece : inputs) {
        window.shape = piece.shape();
        window.write(piece);
        window.data += piece.shape()[node.ints()[0]] * window.strides[node.ints()[0]];
      }
      return result;
    }
    case Op::Update: {
      Array result = Array::copy_of(inputs[0].view());
      const Window window = region_in(result, inputs.subspan(2), node.ints(), inputs[1].shape());
      const Array part = window.read();
      combine_into(part.raw(), inputs[1].raw(), dtype, part.size(), combine);
      window.write(part);
      return result;
    }
    case Op::Gather: {
      Array result(dtype, shape);
      for_each_picked(inputs[0], inputs.subspan(1), [&](char* picked, int64_t at, int64_t count) {
        combine_into(static_cast<char*>(result.raw()) + at, picked, dtype, count, Combine::Set);
      });
      return result;
    }
    case Op::Scatter: {
      Array result = Array::copy_of(inputs[0].view());
      for_each_picked(result, inputs.subspan(2), [&](char* picked, int64_t at, int64_t count) {
        combine_into(picked, static_cast<char*>(inputs[1].raw()) + at, dtype, count, combine);
      });
      return result;
    }
    case Op::Reduce: return reduced(node, inputs[0], shape);
    default: return position_of_maximum(node, inputs[0], shape);
  }
}

}  // namespace tenfold::eval

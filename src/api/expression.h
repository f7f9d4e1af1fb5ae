// What a public `Tensor` holds, and the steps that every public operation shares.
#pragma once

#include <functional>

#include "graph/node.h"
#include "ops/indexing.h"
#include "tenfold/tensor.h"

namespace tenfold::api {

struct Expression {
  ir::Value value;
  /// Written as a C++ number, so that its dtype gives way to those of tensors.
  bool is_number = false;
  /// For the result of indexing: what was indexed, and how.
  ir::Value base;
  ops::Indices indices;
};

inline const ir::Value& value_of(const Tensor& x) { return x.expression().value; }
/// Null for an empty tensor.
ir::Value value_or_null(const Tensor& x);
ir::Values values_of(const Tensors& tensors);
Tensor wrap(ir::Value value);
Tensors wrap_all(const ir::Values& values);

/// Builds the results of a public operation. Any error, including one that they are certain to meet
/// when they run, is thrown now and names the operation and the types of its operands.
Tensors build_all(const char* name, const Tensors& operands,
                  const std::function<ir::Values()>& make);
Tensor build(const char* name, const Tensors& operands, const std::function<ir::Value()>& make);

inline bool is_discrete(DType dtype) { return dtype < DType::Float16; }
/// Where numbers meet tensors, the numbers take the dtypes that PyTensor gives Python's.
ir::Values narrow_numbers(const Tensors& operands);
/// The operands in the one dtype that holds them all.
ir::Values promote(const Tensors& operands);
/// Integers of up to 16 bits and bools become float32, and wider ones float64.
ir::Value as_float(const ir::Value& x);
/// `x` in a dtype that loses nothing. Throws for any other, unless x is a number.
ir::Value widen(const Tensor& x, DType dtype, const char* what);

/// In rising order, and counted from the start.
ir::Axes axes_of(const Axes& axes, int rank, const char* name);

/// The view, checked to describe real elements.
ArrayView checked_view(const Argument& data);
/// The number under `dtype`, written to `storage`, if it is of that kind or a simpler one and fits.
/// Otherwise the number as it is.
ArrayView convert_number(const Argument& number, DType dtype, std::complex<double>& storage);

/// Takes out what `identity` puts in.
ir::Values without_identities(const ir::Values& values);

}  // namespace tenfold::api

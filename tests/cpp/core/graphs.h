// For tests that build graphs from the primitives.
#pragma once

#include <algorithm>
#include <cstring>

#include "graph/control.h"
#include "graph/elementwise.h"
#include "graph/primitives.h"
#include "graph/print.h"
#include "runtime/function.h"
#include "tensors.h"

namespace tenfold::testing {

inline ir::Value real(ir::Shape shape = {}, std::string name = "") {
  return ir::parameter({DType::Float64, std::move(shape)}, std::move(name));
}

inline ir::Value total(const ir::Value& x) { return reduce_all(x, ir::Combine::Add); }

/// Element i, in row-major order, is `element(i)`.
template <class Element>
Array array_from(std::vector<int64_t> shape, const Element& element) {
  using T = decltype(element(int64_t{}));
  Array array(dtype_of<T>(), std::move(shape));
  for (int64_t i = 0; i < array.size(); ++i) array.data<T>()[i] = element(i);
  return array;
}

template <class T>
Array number(T value) {
  return array_from({}, [&](int64_t) { return value; });
}

inline Array waves(std::vector<int64_t> shape) {
  return array_from(std::move(shape), [](int64_t i) { return std::sin(static_cast<double>(i)); });
}

inline std::vector<Array> run(const runtime::Function& function,
                              const std::vector<Array>& arguments) {
  std::vector<ArrayView> views;
  for (const Array& argument : arguments) views.push_back(argument.view());
  ir::ArrayResults results;
  function.call(views, results);
  return results.arrays;
}

inline std::vector<Array> run(const ir::Graph& graph, const std::vector<Array>& arguments,
                              const Options& options = {}) {
  return run(runtime::Function(graph, options), arguments);
}

}  // namespace tenfold::testing

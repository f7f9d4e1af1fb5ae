// Sparse matrices. Each method checks the structure of its operands, and equal checks merge.
#include "ops/sparse.h"

#include <nanobind/stl/pair.h>

#include "bindings/bindings.h"

namespace tenfold::python {
namespace {

using namespace nb::literals;
using ir::Value;
using ops::Sparse;
using Field = std::optional<Value>;

template <class T>
const T& checked(const T& other) {
  return other;
}
Sparse checked(const Sparse& a) { return checked_sparse(a); }
std::vector<Sparse> checked(const std::vector<Sparse>& blocks) {
  std::vector<Sparse> sound(blocks.size());
  for (size_t i = 0; i < blocks.size(); ++i) sound[i] = checked_sparse(blocks[i]);
  return sound;
}

template <class Result, class... Arguments>
auto checking(Result (*function)(Arguments...)) {
  return [function](Arguments... arguments) { return function(checked(arguments)...); };
}

}  // namespace

void bind_sparse(nb::module_& module) {
  nb::class_<Sparse>(module, "Sparse", "A CSR or CSC matrix, as the tensors that hold it.")
      .def(nb::init<Value, Value, Value, ir::Extent, ir::Extent, bool>())
      .def_static("from_dense", &ops::sparse_from_dense)
      .def_static("from_coordinates", &ops::sparse_from_coordinates)
      .def_static("concatenate", checking(ops::concatenate_sparse))
      .def_ro("data", &Sparse::data)
      .def_ro("indices", &Sparse::indices)
      .def_ro("indptr", &Sparse::indptr)
      .def_ro("rows", &Sparse::rows)
      .def_ro("columns", &Sparse::columns)
      .def_ro("by_columns", &Sparse::by_columns)
      .def("transposed", &Sparse::transposed)
      .def("with_data", &Sparse::with_data)
      .def("coordinates", checking(ops::coordinates))
      .def("to_dense", checking(ops::to_dense))
      .def("in_format", checking(ops::in_format))
      .def("tidied", checking(ops::tidied))
      .def("without_zeros", checking(ops::without_zeros))
      .def("align", checking(ops::align_sparse))
      .def("combine", checking(ops::combine_sparse))
      .def("take", checking(ops::take_sparse))
      .def(
          "slice",
          [](const Sparse& a, const Field& start, const Field& stop, const Field& step, int axis) {
            const ops::Slice which{start.value_or(Value()), stop.value_or(Value()),
                                   step.value_or(Value())};
            return slice_sparse(checked(a), which, axis);
          },
          "start"_a.none(), "stop"_a.none(), "step"_a.none(), "axis"_a)
      .def("at", checking(ops::elements_at))
      .def("dot", &ops::sparse_product)
      .def("matmul", checking(ops::sparse_matmul))
      .def("sample_product", checking(ops::sampled_product))
      .def("sample_sparse_product", checking(ops::sampled_sparse_product))
      .def("sample", checking(ops::resample));
}

}  // namespace tenfold::python

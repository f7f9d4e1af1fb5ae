// What a sampler needs: functions of one flat position, a density behind nutpie's C interface, and
// diagnostics.
#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <utility>

#include "bindings/function.h"
#include "bindings/interpreter.h"
#include "graph/elementwise.h"
#include "graph/primitives.h"
#include "graph/traverse.h"
#include "host/convergence.h"
#include "ops/shapes.h"
#include "support/interrupt.h"
#include "support/text.h"
#include "support/thread_pool.h"

namespace tenfold::python {
namespace {

/// Of the function's inputs, in the order in which they lie in a position.
using Shapes = std::vector<std::vector<int64_t>>;

int64_t size_of_shape(std::span<const int64_t> shape) {
  return ArrayView{nullptr, DType::Float64, shape}.size();
}

int64_t dimension_of(const Shapes& shapes) {
  int64_t dimension = 0;
  for (const auto& shape : shapes) dimension += size_of_shape(shape);
  return dimension;
}

/// Joining inputs here costs nothing, where PyTensor would rewrite every slice and reshape.
ir::Values results_at(const Function& function, const Shapes& shapes, const ir::Value& position) {
  const ir::Graph& graph = function.compiled()->graph();
  expect(shapes.size() == graph.parameters.size(), "a shape for each input");
  ir::Values arguments;
  int64_t start = 0;
  for (const auto& shape : shapes) {
    const int64_t size = size_of_shape(shape);
    const ir::Value piece = ir::slice(position, 0, {std::exchange(start, start + size), size});
    arguments.push_back(ir::cast(ir::reshape(piece, ir::Shape(shape.begin(), shape.end())),
                                 graph.parameters[arguments.size()].dtype()));
  }
  return inline_graph(graph, arguments);
}

Function like(const Function& original, ir::Graph graph) {
  const auto boundaries = [](const ir::Values& values) {
    std::vector<Boundary> types;
    for (const ir::Value& value : values) types.push_back({value.dtype()});
    return types;
  };
  return {std::make_shared<runtime::Function>(graph, original.compiled()->options()),
          boundaries(graph.parameters), boundaries(graph.results)};
}

Function join_density(const Function& parts, const Shapes& shapes) {
  const ir::Value position = ir::parameter({DType::Float64, {dimension_of(shapes)}}, "position");
  ir::Values results = results_at(parts, shapes, position);
  expect(results.size() == shapes.size() + 1, "a density, and a gradient for each input");
  for (ir::Value& result : results) result = ops::flatten(ir::cast(result, DType::Float64));
  const ir::Value gradient = ir::concat({results.begin() + 1, results.end()}, 0);
  return like(parts, {{position},
                      {ir::reshape(ir::conform(results[0], {1}, "the log density"), {}),
                       ir::conform(gradient, position.shape(), "the gradient")}});
}

Function map_positions(const Function& function, const Shapes& shapes) {
  const ir::Extent count = ir::symbolic_extent();
  const ir::Value positions =
      ir::parameter({DType::Float64, {count, dimension_of(shapes)}}, "positions");
  ir::Loop loop(count);
  loop.stacked = results_at(function, shapes, loop.add_sequence(positions));
  ir::Values results = loop.finish();
  results.resize(loop.stacked.size());
  return like(function, {{positions}, results});
}

/// The chain's threads call `evaluate` without the GIL. Each finds a workspace of its own.
class ChainDensity {
 public:
  explicit ChainDensity(const Function& joined)
      : dimension_(joined.compiled()->graph().parameters.at(0).extent(0).constant()) {
    const ArrayView position = view_of(nullptr);
    const nb::gil_scoped_release released;
    code_ = joined.compiled()->executable({&position, 1});
  }

  /// Nonzero counts as a divergence. An error that must end the run is kept for `raise_failure`,
  /// since nutpie would carry only a number.
  static int evaluate(size_t dimension, const double* position, double* gradient, double* density,
                      void* context) noexcept {
    auto& self = *static_cast<ChainDensity*>(context);
    if (self.has_failed_.load(std::memory_order_relaxed)) return kThrew;
    Destinations destinations({density, gradient});
    const ArrayView input = self.view_of(position);
    try {
      ignore_interrupts_on_this_thread();
      self.code_->run({&input, 1}, destinations);
    } catch (...) {
      self.note_failure();
      return kThrew;
    }
    bool finite = true;
    for (size_t i = 0; i < dimension; ++i) finite &= std::isfinite(gradient[i]);
    if (!finite) return kGradientNotFinite;
    return std::isfinite(*density) ? 0 : kDensityNotFinite;
  }

  /// The trace holds positions alone. What follows from them is computed for the kept draws only.
  static int record(size_t dimension, size_t, const double* position, double* stored,
                    void*) noexcept {
    std::copy_n(position, dimension, stored);
    return 0;
  }

  void raise_failure() const {
    if (failure_.is_valid()) {
      PyErr_SetObject(failure_.type().ptr(), failure_.ptr());
      throw nb::python_error();
    }
  }

 private:
  /// As in nutpie's own wrapper, whose users know them from its divergence messages.
  static constexpr int kThrew = 1, kGradientNotFinite = 3, kDensityNotFinite = 4;

  class Destinations : public ir::Results {
   public:
    explicit Destinations(std::array<double*, 2> places) : places_(places) {}
    void* allocate(size_t position, DType, std::span<const int64_t>) override {
      return places_[position];
    }

   private:
    std::array<double*, 2> places_;
  };

  ArrayView view_of(const double* position) const {
    return {const_cast<double*>(position), DType::Float64, {&dimension_, 1}};
  }

  /// Errors that a bad position can cause only reject it, as a singular matrix does.
  void note_failure() noexcept {
    const nb::gil_scoped_acquire gil;
    raise_current_exception();
    const nb::python_error error;
    for (PyObject* kind : {PyExc_ValueError, PyExc_ArithmeticError, PyExc_AssertionError}) {
      if (error.matches(kind)) return;
    }
    failure_ = nb::borrow(error.value());
    has_failed_ = true;
  }

  int64_t dimension_;
  backend::Executable code_;
  std::atomic<bool> has_failed_{false};
  /// Guarded by the GIL.
  nb::object failure_;
};

using Draws = nb::ndarray<const double, nb::ndim<3>, nb::c_contig, nb::device::cpu>;

std::pair<std::vector<double>, std::vector<double>> convergence(const Draws& draws) {
  const nb::gil_scoped_release released;
  const int64_t* shape = draws.shape_ptr();
  std::vector<double> rhats, sizes;
  for (const auto [rhat, size] : host::convergence_of(draws.data(), shape[0], shape[1], shape[2])) {
    rhats.push_back(rhat);
    sizes.push_back(size);
  }
  return {rhats, sizes};
}

}  // namespace

void bind_sampling(nb::module_& module) {
  module.def("join_density", &join_density);
  module.def("map_positions", &map_positions);
  module.def("convergence", &convergence);
  module.def("default_thread_count", &default_thread_count);
  module.def("blas_is_loaded", &blas_is_loaded);

  auto density = nb::class_<ChainDensity>(module, "ChainDensity");
  density.def(nb::init<const Function&>())
      .def("raise_failure", &ChainDensity::raise_failure)
      .def_prop_ro("address",
                   [](ChainDensity& self) { return reinterpret_cast<uintptr_t>(&self); });
  density.attr("EVALUATE") = reinterpret_cast<uintptr_t>(&ChainDensity::evaluate);
  density.attr("RECORD") = reinterpret_cast<uintptr_t>(&ChainDensity::record);
}

}  // namespace tenfold::python

// Linear algebra, sorting, signals, lists and random draws.
#include "bindings/boundary.h"
#include "ops/linalg.h"
#include "ops/list.h"
#include "ops/ordering.h"
#include "ops/shapes.h"
#include "ops/signal.h"
#include "random/draw.h"
#include "random/generator.h"

namespace tenfold::python {
namespace {

using namespace nb::literals;
using ir::Value;
using ir::Values;

/// Leaves out the results that were not computed.
Values computed(Values results) {
  std::erase(results, Value());
  return results;
}

void bind_factorisations(nb::module_& module) {
  nb::enum_<ir::Basis>(module, "Basis")
      .value("NONE", ir::Basis::None)
      .value("REDUCED", ir::Basis::Reduced)
      .value("FULL", ir::Basis::Full);
  nb::enum_<host::Leading>(module, "Leading")
      .value("ANY", host::Leading::Any)
      .value("LHP", host::Leading::LeftHalfPlane)
      .value("RHP", host::Leading::RightHalfPlane)
      .value("IUC", host::Leading::InsideCircle)
      .value("OUC", host::Leading::OutsideCircle);

  module.def("cholesky", &ops::cholesky_factor);
  module.def("lu", &ops::lu_factors);
  module.def("packed_lu", [](const Value& a) {
    const ir::Lu parts = ir::lu(ops::as_matrices(a, "lu_factor"));
    return Values{parts.factors, parts.pivots};
  });
  module.def("pivots_to_permutation", &ops::pivots_to_permutation);
  module.def("qr", [](const Value& a, ir::Basis basis) {
    const ir::Qr parts = ir::qr(ops::as_matrices(a, "qr"), basis);
    return computed({parts.q, parts.r});
  });
  module.def("householder", &ops::householder);
  module.def("reflection_product", &ops::reflection_product);
  module.def("svd", [](const Value& a, ir::Basis basis) {
    const ir::Svd parts = ir::svd(ops::as_matrices(a, "svd"), basis);
    return computed({parts.u, parts.s, parts.vh});
  });
  module.def(
      "eigh",
      [](const Value& a, const std::optional<Value>& b, bool with_vectors, bool lower,
         bool robust) {
        const ir::Eigen parts =
            ops::hermitian_eigen(a, b.value_or(Value()), with_vectors, lower, robust);
        return computed({parts.values, parts.vectors});
      },
      "a"_a, "b"_a.none(), "with_vectors"_a, "lower"_a, "robust"_a);
  module.def("eig", [](const Value& a) {
    const ir::Eigen parts = ir::eig(ops::as_square_matrices(a, "eig"), true);
    return Values{parts.values, parts.vectors};
  });
  module.def("schur", &ops::schur);
  module.def("qz", &ops::generalised_schur);
  module.def("tridiagonal_lu", &ops::tridiagonal_lu);
}

void bind_matrix_functions(nb::module_& module) {
  nb::enum_<ops::Structure>(module, "Structure")
      .value("GEN", ops::Structure::General)
      .value("TRIDIAGONAL", ops::Structure::Tridiagonal)
      .value("SYM", ops::Structure::Symmetric)
      .value("HER", ops::Structure::Hermitian)
      .value("POS", ops::Structure::PositiveDefinite);

  module.def("solve", &ops::solve_system);
  module.def("solve_triangular", &ops::solve_with_triangle);
  module.def("cholesky_solve", &ops::solve_with_cholesky);
  module.def("tridiagonal_solve", &ops::solve_with_tridiagonal_lu);
  module.def("sylvester", &ops::solve_sylvester);
  module.def("lstsq", &ops::least_squares);
  module.def("det", &ops::determinant);
  module.def("slogdet", &ops::signed_log_determinant);
  module.def("is_singular", &ops::is_singular);
  module.def("inverse", &ops::matrix_inverse);
  module.def("pinv", &ops::pseudo_inverse);
  module.def("expm", [](const Value& a) { return ir::expm(ops::as_square_matrices(a, "expm")); });
  module.def("sqrtm", &ops::matrix_sqrt);
  module.def("block_diagonal", &ops::block_diagonal);
  module.def("upper_triangle", [](const Value& a) { return ops::triangle(a, false); });
}

void bind_sequences(nb::module_& module) {
  module.def("sort", &ops::sort_along);
  module.def("argsort", &ops::argsort_along);
  module.def("searchsorted", &ops::insertion_points);
  module.def("nonzero", &ops::nonzero);
  module.def(
      "unique",
      [](const Value& x, std::optional<int64_t> axis) {
        const ops::Unique found = ops::unique(x, axis);
        return Values{found.values, found.first_positions, found.inverse, found.counts};
      },
      "x"_a, "axis"_a.none());
  module.def("convolve", &ops::convolve);
  module.def("fft", &ops::complex_fft);
  module.def("rfft", &ops::real_fft);
  module.def("backward_rfft", &ops::backward_real_fft);
}

void bind_lists(nb::module_& module) {
  module.def("make_list", &ops::make_list);
  module.def("list_length", &ops::list_length);
  module.def("list_item", &ops::list_item);
  module.def("take_items", &ops::take_items);
  module.def("join_lists", &ops::join_lists);
}

}  // namespace

void bind_library(nb::module_& module) {
  bind_factorisations(module);
  bind_matrix_functions(module);
  bind_sequences(module);
  bind_lists(module);
  module.attr("GENERATOR") = random::generator_kind();
  module.def("draw", &random::draw, "distribution"_a, "generator"_a, "size"_a.none(),
             "parameters"_a, "length"_a = nb::none());
  module.def("draw_multivariate_normal", &random::draw_multivariate_normal, "generator"_a,
             "size"_a.none(), "mean"_a, "covariance"_a, "method"_a);
}

}  // namespace tenfold::python

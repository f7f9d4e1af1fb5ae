#include "backend/mlx/products.h"

#include <algorithm>

#include "eval/evaluate.h"
#include "graph/elementwise.h"
#include "graph/primitives.h"

namespace tenfold::backend::mlx {
namespace {

using namespace ir;

/// Up to this many columns, a product is a sum of scaled columns inside the kernel that reads it.
constexpr int64_t kMostUnrolled = 8;
/// Below this many elements the product costs less than one more view does.
constexpr int64_t kLeastRearranged = 256;
/// From this many results on, adding whole rows beats a dot product for each.
constexpr int64_t kLeastRow = 8;

const Value& behind_views(const Value& x) {
  const Value* source = &x;
  while (is_view(source->op())) source = &source->input(0);
  return *source;
}

/// Views of these cost MLX nothing.
bool is_at_hand(const Value& x) { return behind_views(x)->inputs.empty(); }

/// A view of a constant becomes a dense constant.
Value packed(const Value& x) {
  for (const Value* view = &x; view->op() != Op::Constant; view = &view->input(0)) {
    const bool is_fixed =
        is_view(view->op()) && view->op() != Op::Broadcast && static_size(view->shape()) &&
        std::all_of((*view)->inputs.begin() + 1, (*view)->inputs.end(),
                    [](const Value& start) { return start.op() == Op::Constant; });
    if (!is_fixed) return x;
  }
  return constant(eval::evaluate({{}, {x}})[0]);
}

Value sum_of_columns(const Value& matrix, const Value& vector) {
  Value sum;
  for (int64_t j = 0; j < matrix.extent(1).constant(); ++j) {
    const Value column = packed(squeeze(slice(matrix, 1, {j, 1}), {1}));
    const Value term = column * reshape(slice(vector, 0, {j, 1}), {});
    sum = sum ? sum + term : term;
  }
  return sum;
}

}  // namespace

Value arrange_product(const Value& product, bool fuses) {
  const Value &matrix = product.input(0), &vector = product.input(1);
  if (product.rank() != 2 || product.extent(1) != 1 || product.dtype() == DType::Float16) {
    return product;
  }
  const Extent &rows = matrix.extent(0), &columns = matrix.extent(1);
  if (fuses && columns.is_constant() && columns.constant() > 0 &&
      columns.constant() <= kMostUnrolled && is_at_hand(matrix) && is_at_hand(vector)) {
    return reshape(sum_of_columns(matrix, vector), product.shape());
  }
  const int64_t size = static_size(matrix.shape()).value_or(kLeastRearranged);
  if (rows == 1 || size < kLeastRearranged) return product;
  // MLX's wheels for Linux bring the reference BLAS, whose inner loop runs along a row of the
  // result. A column has rows of one element, so the product is made as a row.
  Value transposed = transpose(matrix, {1, 0});
  if (rows.is_constant() && rows.constant() >= kLeastRow) transposed = packed(transposed);
  return reshape(matmul(reshape(vector, {1, columns}), transposed), product.shape());
}

}  // namespace tenfold::backend::mlx

#include "random/draw.h"

#include <algorithm>

#include "graph/elementwise.h"
#include "graph/library.h"
#include "ops/broadcasting.h"
#include "ops/linalg.h"
#include "ops/shapes.h"
#include "random/distributions.h"
#include "random/generator.h"

namespace tenfold::random {
namespace {

using namespace ir;

const Distribution& distribution_named(const std::string& name) {
  static const std::vector<Distribution> kAll = [] {
    std::vector<Distribution> all = scalar_distributions();
    std::ranges::move(vector_distributions(), std::back_inserter(all));
    return all;
  }();
  const auto found = std::ranges::find(kAll, name, &Distribution::name);
  if (found == kAll.end()) fail(ErrorKind::Value, "no distribution is named {}", in_quotes(name));
  return *found;
}

/// Makes the draws of a batch, in row-major order, in runs that are as long as possible.
class Batch {
 public:
  /// Each parameter has the batch's rank, and one more if it is a vector.
  Batch(const Distribution& distribution, std::span<const ArrayView> parameters,
        std::span<const int64_t> shape)
      : distribution_(distribution),
        parameters_(parameters),
        outer_(shape.first(shape.size() - distribution.result.is_vector)) {
    run_.length = distribution.result.is_vector ? shape.back() : 1;
    for (size_t k = 0; k < parameters.size(); ++k) {
      require_fit(parameters[k].shape.first(outer_.size()));
      blocks_[k] = distribution.parameters[k].is_vector ? parameters[k].shape.back() : 1;
      if (distribution.parameters[k].is_vector) run_.parameter_length = blocks_[k];
    }
    for (run_.count = 1; !outer_.empty() && joins_run(outer_.size() - 1);) {
      for (size_t k = 0; k < parameters.size(); ++k) {
        const int64_t length = parameters[k].shape[outer_.size() - 1];
        if (run_.count == 1) run_.steps[k] = length == 1 ? 0 : blocks_[k];
        blocks_[k] *= length;
      }
      run_.count *= outer_.back();
      outer_ = outer_.first(outer_.size() - 1);
    }
  }

  void draw(Source& source, void* draws) {
    const int64_t runs = ArrayView{nullptr, DType::Int64, outer_}.size();
    for (int64_t i = 0; i < runs && run_.count > 0; ++i) {
      for (size_t k = 0; k < parameters_.size(); ++k) {
        run_.parameters[k] = static_cast<const double*>(parameters_[k].data) + offset(k, i);
      }
      run_.draws = static_cast<double*>(draws) + i * run_.count * run_.length;
      distribution_.draw(source, run_);
    }
  }

 private:
  void require_fit(std::span<const int64_t> shape) const {
    const auto fits = [](int64_t given, int64_t wanted) { return given == 1 || given == wanted; };
    if (std::ranges::equal(shape, outer_, fits)) return;
    fail(ErrorKind::Value, "{}: shape mismatch: a parameter of shape {} cannot be broadcast to {}",
         distribution_.name, to_string(shape), to_string(outer_));
  }

  /// Whether each parameter goes on along this axis as it does in the run: moving, or staying.
  bool joins_run(size_t axis) const {
    for (size_t k = 0; k < parameters_.size() && run_.count != 1 && outer_[axis] != 1; ++k) {
      if ((parameters_[k].shape[axis] == 1) != (run_.steps[k] == 0)) return false;
    }
    return true;
  }

  /// Where parameter k starts for a run.
  int64_t offset(size_t k, int64_t run) const {
    int64_t elements = 0, stride = blocks_[k];
    for (size_t axis = outer_.size(); axis-- > 0; run /= outer_[axis]) {
      const int64_t length = parameters_[k].shape[axis];
      if (length != 1) elements += run % length * stride;
      stride *= length;
    }
    return elements;
  }

  const Distribution& distribution_;
  std::span<const ArrayView> parameters_;
  /// The axes of the batch that are not within a run.
  std::span<const int64_t> outer_;
  /// The elements of each parameter that one run covers.
  std::array<int64_t, kMaxParameters> blocks_{};
  Run run_;
};

class Draw : public rewriting::Sampler {
 public:
  explicit Draw(const Distribution& distribution) : distribution_(distribution) {}

  std::string describe() const override { return text("draw {}", distribution_.name); }
  uint64_t hash() const override { return std::hash<std::string_view>()(distribution_.name); }
  bool equals(const Payload& other) const override { return other.describe() == describe(); }

  void run(std::span<const ArrayView> inputs, Results& results) const override {
    const std::span shape(static_cast<const int64_t*>(inputs[1].data), inputs[1].shape[0]);
    Batch batch(distribution_, inputs.subspan(2), shape);
    std::shared_ptr<Generator> next = fork(*static_cast<const Object*>(inputs[0].data));
    Source source = source_of(*next);
    batch.draw(source, results.allocate(1, distribution_.result.dtype, shape));
    *static_cast<Object*>(results.allocate(0, DType::Object, {})) = std::move(next);
  }

  Placement placement() const override { return distribution_.placement; }

  Value checked_scale(const Value& scale) const override {
    const bool as_scipy = distribution_.follows_scipy;
    const Value holds = as_scipy ? scale >= 0 : (copysign(1, scale) > 0) | is_nan(scale);
    return check(scale, reduce_all(holds, Combine::And), CheckKind::Assertion,
                 {ErrorKind::Value, {as_scipy ? kOutsideDomain : kNegativeScale}});
  }

 private:
  const Distribution& distribution_;
};

/// What the batches broadcast to, if they do. The routine checks that.
Shape broadcast_batches(const std::vector<Shape>& batches) {
  Shape shape;
  for (const Shape& batch : batches) {
    if (batch.size() > shape.size()) shape.insert(shape.begin(), batch.size() - shape.size(), 1);
    auto extent = shape.end() - std::ssize(batch);
    for (const Extent& other : batch) {
      if (*extent == 1) {
        *extent = other;
      } else if (other != 1 && other != *extent) {
        *extent = Extent(select(eq(extent->value(), 1), other.value(), extent->value()));
      }
      ++extent;
    }
  }
  return shape;
}

Shape batch_of(const Value& x, int core_rank, const std::string& name) {
  if (x.rank() < core_rank) fail(ErrorKind::Type, "{}: a parameter has too few axes", name);
  return {x.shape().begin(), x.shape().end() - core_rank};
}

Values lengths_of(const Shape& shape) {
  Values lengths;
  for (const Extent& extent : shape) lengths.push_back(extent.value());
  return lengths;
}

/// A matrix whose product with its own transpose is the covariance.
Value root_of(const Value& covariance, const std::string& method) {
  const Value matrix = ops::as_square_matrices(covariance, "multivariate_normal");
  const auto scaled = [](const Value& vectors, const Value& values) {
    return vectors * expand_dims(sqrt(values), {values.rank() - 1});
  };
  if (method == "cholesky") return cholesky(matrix);
  if (method == "svd") {
    const Svd parts = svd(matrix, Basis::Full);
    return scaled(parts.u, parts.s);
  }
  const Eigen parts = eigh(matrix, true);
  return scaled(parts.vectors, parts.values);
}

}  // namespace

Values draw(const std::string& name, const Value& generator, const std::optional<Values>& size,
            const Values& parameters, const std::optional<Value>& length) {
  const Distribution& distribution = distribution_named(name);
  if (parameters.size() != distribution.parameters.size() ||
      length.has_value() != distribution.result.is_vector) {
    fail(ErrorKind::Type, "{}: wrong number of parameters", name);
  }
  std::vector<Shape> batches;
  for (const Value& x : parameters) {
    batches.push_back(batch_of(x, distribution.parameters[batches.size()].is_vector, name));
  }
  Shape shape = size ? ops::checked_shape(*size, name) : broadcast_batches(batches);
  Values inputs{generator, {}};
  for (size_t k = 0; k < parameters.size(); ++k) {
    const auto added = static_cast<int>(std::ssize(shape) - std::ssize(batches[k]));
    if (added < 0) fail(ErrorKind::Value, "{}: a parameter has more axes than size", name);
    const Value x = cast(parameters[k], distribution.parameters[k].dtype);
    inputs.push_back(expand_dims(x, ops::all_axes(added)));
  }
  if (length) shape.push_back(ops::checked_extent(*length, name));
  inputs[1] = shape.empty() ? zeros({DType::Int64, {0}}) : ops::stack(lengths_of(shape), 0);
  return call(std::make_shared<Draw>(distribution), inputs,
              {{DType::Object}, CallResult::of({distribution.result.dtype, shape})});
}

Values draw_multivariate_normal(const Value& generator, const std::optional<Values>& size,
                                const Value& mean, const Value& covariance,
                                const std::string& method) {
  const std::string name = "multivariate_normal";
  const Shape root_batch = batch_of(covariance, 2, name);
  const Shape batch = size ? ops::checked_shape(*size, name)
                           : broadcast_batches({batch_of(mean, 1, name), root_batch});
  const Extent& n = mean.shape().back();
  Shape shape = batch, rows = batch, roots = batch;
  shape.push_back(n);
  rows.insert(rows.end(), {1, n});
  roots.insert(roots.end(), {n, n});

  const Values drawn = draw("normal", generator, lengths_of(shape),
                            {constant(DType::Float64, 0), constant(DType::Float64, 1)}, {});
  const Value noise = conform(drawn[1], shape, name);
  const Value root =
      ops::with_core(cast(root_of(covariance, method), DType::Float64), {n, n}, name);
  const Value turned = ops::matrix_transpose(root);
  const Value spread =
      static_size(root_batch) == 1
          ? matmul(reshape(noise, {size_of(batch), n}), reshape(turned, {n, n}))
          : matmul(reshape(noise, rows), ops::broadcast_at_run_time(turned, roots, name));
  return {drawn[0], reshape(spread, shape) +
                        ops::broadcast_at_run_time(cast(mean, DType::Float64), shape, name)};
}

}  // namespace tenfold::random

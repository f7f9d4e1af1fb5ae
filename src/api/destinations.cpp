#include "api/destinations.h"

#include <algorithm>

#include "api/expression.h"
#include "support/text.h"

namespace tenfold::api {
namespace {

/// The lowest address of a view that has elements, and the one past its highest.
std::pair<intptr_t, intptr_t> bounds_of(const ArrayView& view) {
  auto low = reinterpret_cast<intptr_t>(view.data);
  const auto element = static_cast<intptr_t>(size_of(view.dtype));
  if (!view.strides) return {low, low + view.size() * element};
  intptr_t high = low + element;
  for (int axis = 0; axis < view.rank(); ++axis) {
    (view.strides[axis] < 0 ? low : high) += view.strides[axis] * (view.shape[axis] - 1);
  }
  return {low, high};
}

bool overlap(const ArrayView& first, const ArrayView& second) {
  const auto a = bounds_of(first), b = bounds_of(second);
  return a.first < b.second && b.first < a.second && first.size() > 0 && second.size() > 0;
}

}  // namespace

Destinations::Destinations(std::span<const Destination> outputs, size_t count) : outputs_(outputs) {
  if (outputs.size() != count) {
    fail(ErrorKind::Type, "the function has {} outputs, but got {} buffers", count, outputs.size());
  }
  for (size_t i = 0; i < count; ++i) {
    const ArrayView view = checked_view(outputs[i].view());
    if (!view.is_dense()) fail(ErrorKind::Value, "the buffer of output {} is not dense", i);
    for (size_t j = 0; j < i; ++j) {
      if (overlap(view, outputs[j].view())) {
        fail(ErrorKind::Value, "the buffers of outputs {} and {} overlap", j, i);
      }
    }
  }
}

bool Destinations::overlaps(const ArrayView& view) const {
  return std::ranges::any_of(outputs_, [&](const auto& out) { return overlap(out.view(), view); });
}

void* Destinations::allocate(size_t position, DType dtype, std::span<const int64_t> shape) {
  const ArrayView given = outputs_[position].view(), wanted{nullptr, dtype, shape};
  const bool fits = outputs_[position].is_flat() ? given.size() == wanted.size()
                                                 : std::ranges::equal(given.shape, shape);
  if (given.dtype != dtype || !fits) {
    return (misfits_[position] = Array(dtype, {shape.begin(), shape.end()})).raw();
  }
  misfits_.erase(position);
  // An empty vector has no memory, but a null pointer could be taken for a failure.
  return given.data ? given.data : &nothing_;
}

void Destinations::require_fit() const {
  if (misfits_.empty()) return;
  const auto& [position, result] = *misfits_.begin();
  const ArrayView given = outputs_[position].view();
  fail(given.dtype != result.dtype() ? ErrorKind::Type : ErrorKind::Value,
       "output {} is {} of shape {}, but its buffer is {} of shape {}", position,
       name_of(result.dtype()), to_string(result.shape()), name_of(given.dtype),
       to_string(given.shape));
}

}  // namespace tenfold::api

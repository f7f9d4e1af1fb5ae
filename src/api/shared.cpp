#include "api/shared.h"

#include <algorithm>
#include <atomic>

#include "api/expression.h"
#include "graph/print.h"
#include "support/text.h"

namespace tenfold {
namespace api {

Cell::Snapshot Cell::snapshot() const {
  const std::lock_guard lock(swapping_);
  return current_;
}

void* Cell::prepare(DType dtype, std::span<const int64_t> shape) {
  if (spare_.use_count() == 1 && std::ranges::equal(spare_->shape(), shape)) {
    // The last reader's loads come before the writes that follow.
    std::atomic_thread_fence(std::memory_order_acquire);
  } else {
    spare_ = std::make_shared<Array>(dtype, std::vector(shape.begin(), shape.end()));
  }
  return spare_->raw();
}

void Cell::publish() {
  const std::lock_guard lock(swapping_);
  current_.swap(spare_);
}

const CellName* cell_name(const ir::Node& node) {
  return dynamic_cast<const CellName*>(node.attributes.payload.get());
}

const CellName& cell_name(const Shared& variable) {
  const CellName* name = cell_name(*value_of(variable).node());
  if (!name || name->axis) fail(ErrorKind::Type, "a shared value was replaced by an expression");
  return *name;
}

}  // namespace api

Shared shared(const Argument& data, const std::string& name) {
  const ArrayView view = api::checked_view(data);
  const auto cell = std::make_shared<api::Cell>(Array::copy_of(view));
  const auto in_cell = [&](const ir::Value& parameter, std::optional<int> axis) {
    return intern(
        ir::Op::Parameter, parameter.type(), {},
        {.ints = parameter->ints(), .payload = std::make_shared<api::CellName>(name, cell, axis)});
  };
  ir::Type type{view.dtype};
  for (int axis = 0; axis < view.rank(); ++axis) {
    type.shape.emplace_back(in_cell(ir::symbolic_extent().symbol(), axis));
  }
  return Shared(api::wrap(in_cell(ir::parameter(type), std::nullopt)));
}

Array Shared::get_value() const {
  return Array::copy_of(api::cell_name(*this).cell->snapshot()->view());
}

void Shared::set_value(const Argument& data) const {
  const api::CellName& name = api::cell_name(*this);
  std::complex<double> number;
  const ArrayView view =
      data.is_number() ? api::convert_number(data, dtype(), number) : api::checked_view(data);
  if (view.dtype != dtype() || view.rank() != ndim()) {
    fail(ErrorKind::Type, "the shared value {} is {}, but got {} of shape {}", name.describe(),
         to_string(api::value_of(*this).type()), name_of(view.dtype), to_string(view.shape));
  }
  const std::lock_guard lock(name.cell->writing);
  view.copy_to(name.cell->prepare(view.dtype, view.shape));
  name.cell->publish();
}

}  // namespace tenfold

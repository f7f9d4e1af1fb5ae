// The slots of one call.
#pragma once

#include <optional>

#include "backend/mlx/module/arrays.h"
#include "backend/mlx/plan.h"
#include "graph/scalar.h"

namespace tenfold::backend::mlx {

/// One value, in whichever forms it has been needed.
struct Held {
  std::optional<mx::array> array;
  /// For a real value of rank 0 that the host knows.
  std::optional<ir::Scalar> scalar;
  Object object;

  /// The source must outlive this and every array made from it.
  static Held of(const ArrayView& source, const Abilities& abilities);

  const mx::array& as_array() {
    if (!array) {
      array = blank({}, stored_type(scalar->dtype));
      scalar->store(array->data<char>());
    }
    return *array;
  }
};

class Frame {
 public:
  /// The constants must hold every form already, since threads share them.
  Frame(const Plan& plan, std::vector<Held>& constants)
      : constants_(constants), slots_(plan.dtypes.size()) {}

  Held& operator[](Slot slot) { return slot < 0 ? constants_[~slot] : slots_[slot]; }
  void set(Slot slot, mx::array x) { slots_[slot] = {.array = std::move(x)}; }
  void set(Slot slot, ir::Scalar x) { slots_[slot] = {.scalar = x}; }
  void release(const Slots& dead) {
    for (const Slot slot : dead) slots_[slot] = {};
  }

  Arrays arrays(const Slots& slots) {
    Arrays found;
    found.reserve(slots.size());
    for (const Slot slot : slots) found.push_back((*this)[slot].as_array());
    return found;
  }

  /// The plan fetches each slot that a size is read from.
  Extents extents(const Sizes& sizes);

 private:
  std::vector<Held>& constants_;
  std::vector<Held> slots_;
};

/// For a value of rank 0 that is computed already.
inline ir::Scalar scalar_of(Held& held, DType dtype) {
  if (!held.scalar) held.scalar = ir::Scalar::load(dtype, held.array->data<char>());
  return *held.scalar;
}

inline Extents Frame::extents(const Sizes& sizes) {
  Extents found;
  found.reserve(sizes.size());
  for (const Size& size : sizes) {
    found.push_back(size.is_constant() ? size.constant
                                       : scalar_of(slots_[size.slot], DType::Int64).bits);
  }
  return found;
}

inline Held Held::of(const ArrayView& source, const Abilities& abilities) {
  if (source.dtype == DType::Object) return {.object = *static_cast<const Object*>(source.data)};
  if (source.rank() == 0 && source.dtype < DType::Float16) {
    return {.scalar = ir::Scalar::load(source.dtype, source.data)};
  }
  return {.array = abilities.device == Device::Cpu ? borrowed(source) : copied(source)};
}

}  // namespace tenfold::backend::mlx

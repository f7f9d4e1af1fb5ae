#include "math/complex_storage.h"

#include <boost/container/small_vector.hpp>

#include "graph/elementwise.h"
#include "graph/library.h"

namespace tenfold::math {
namespace {

/// On the stack for the usual sizes, since a call should not allocate.
template <class T>
using Few = boost::container::small_vector<T, 8>;

/// The packed form of a complex array's type, or the reverse.
struct OtherLabel {
  OtherLabel(DType from, std::span<const int64_t> extents)
      : dtype(is_complex(from) ? ir::real_type(from) : ir::complex_type(from)),
        shape(extents.begin(), extents.end()) {
    is_complex(from) ? shape.push_back(2) : shape.pop_back();
  }
  std::span<const int64_t> extents() const { return {shape.data(), shape.size()}; }

  DType dtype;
  Few<int64_t> shape;
};

class RelabelledResults : public ir::Results {
 public:
  RelabelledResults(ir::Results& outer, const std::vector<bool>& changes)
      : outer_(outer), changes_(changes) {}

  void* allocate(size_t position, DType dtype, std::span<const int64_t> shape) override {
    if (!changes_[position]) return outer_.allocate(position, dtype, shape);
    const OtherLabel label(dtype, shape);
    return outer_.allocate(position, label.dtype, label.extents());
  }

 private:
  ir::Results& outer_;
  const std::vector<bool>& changes_;
};

class Relabelled : public ir::Routine {
 public:
  Relabelled(RoutinePointer inner, ComplexPositions positions)
      : inner_(std::move(inner)), positions_(std::move(positions)) {}
  std::string describe() const override { return inner_->describe(); }
  bool is_pure() const override { return inner_->is_pure(); }

  void run(std::span<const ArrayView> inputs, ir::Results& results) const override {
    Few<OtherLabel> labels;
    labels.reserve(inputs.size());
    Few<ArrayView> views(inputs.begin(), inputs.end());
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!positions_.inputs[i]) continue;
      const OtherLabel& label = labels.emplace_back(inputs[i].dtype, inputs[i].shape);
      views[i] = {inputs[i].data, label.dtype, label.extents()};
    }
    RelabelledResults inner_results(results, positions_.results);
    inner_->run({views.data(), views.size()}, inner_results);
  }

 private:
  RoutinePointer inner_;
  ComplexPositions positions_;
};

}  // namespace

ir::Type packed_type(ir::Type type) {
  if (is_complex(type.dtype)) type.shape.emplace_back(2);
  type.dtype = ir::real_type(type.dtype);
  return type;
}

Array packed_array(const Array& complex) {
  const OtherLabel label(complex.dtype(), complex.shape());
  return {label.dtype,
          {label.shape.begin(), label.shape.end()},
          complex.raw(),
          std::make_shared<Array>(complex)};
}

RoutinePointer relabelled(RoutinePointer routine, ComplexPositions positions) {
  return std::make_shared<Relabelled>(std::move(routine), std::move(positions));
}

}  // namespace tenfold::math

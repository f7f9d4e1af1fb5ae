#include "backend/mlx/module/arrays.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "mlx/memory.h"
#include "mlx/primitives.h"
#include "support/text.h"

namespace tenfold::backend::mlx {
namespace {

size_t element_count(const mx::Shape& shape) {
  size_t count = 1;
  for (const auto extent : shape) count *= extent;
  return count;
}

/// Whether the axes, taken from `first` in direction `way`, fill memory with no gaps.
bool is_packed(const mx::Shape& shape, const mx::Strides& strides, int first, int way) {
  int64_t expected = 1;
  for (int axis = first; axis >= 0 && axis < std::ssize(shape); axis += way) {
    if (shape[axis] != 1 && strides[axis] != expected) return false;
    expected *= shape[axis];
  }
  return true;
}

/// An array that gets its elements by sharing another's, and counts as computed.
mx::array unbacked(const mx::Shape& shape, mx::Dtype dtype) {
  mx::array x(shape, dtype, nullptr, {});
  x.set_status(mx::array::Status::available);
  return x;
}

class WindowPrimitive : public mx::UnaryPrimitive {
 public:
  WindowPrimitive(mx::Stream stream, Window window)
      : UnaryPrimitive(stream), window_(std::move(window)) {}

  void eval_cpu(const Arrays& inputs, mx::array& view) override { window_.share(inputs[0], view); }
  void eval_gpu(const Arrays& inputs, mx::array& view) override { window_.share(inputs[0], view); }
  const char* name() const override { return "Window"; }

 private:
  Window window_;
};

}  // namespace

mx::Dtype stored_type(DType dtype) {
  switch (dtype) {
    case DType::Bool: return mx::bool_;
    case DType::Int8: return mx::int8;
    case DType::Int16: return mx::int16;
    case DType::Int32: return mx::int32;
    case DType::Int64: return mx::int64;
    case DType::UInt8: return mx::uint8;
    case DType::UInt16: return mx::uint16;
    case DType::UInt32: return mx::uint32;
    case DType::UInt64: return mx::uint64;
    case DType::Float16: return mx::float16;
    case DType::Float32: return mx::float32;
    case DType::Float64: return mx::float64;
    default: fail(ErrorKind::Internal, "MLX cannot hold {}", name_of(dtype));
  }
}

mx::Shape stored_shape(std::span<const int64_t> shape) {
  // MLX's extents are 32-bit, and so are the counters of many of its loops.
  constexpr int64_t kMost = std::numeric_limits<int32_t>::max();
  double count = 1;
  mx::Shape stored;
  for (const int64_t extent : shape) {
    count *= static_cast<double>(extent);
    if (extent > kMost) count = std::numeric_limits<double>::quiet_NaN();
    stored.push_back(static_cast<mx::ShapeElem>(extent));
  }
  if (!(count <= kMost)) {
    fail(ErrorKind::Memory, "MLX holds at most {} elements in an array, but the shape is {}", kMost,
         to_string(shape));
  }
  return stored;
}

void require_memory(const mx::Shape& shape, mx::Dtype dtype) {
  constexpr size_t kSurelyFree = size_t{1} << 26;
  const size_t bytes = element_count(shape) * dtype.size();
  if (bytes > kSurelyFree && bytes > mx::get_memory_limit()) {
    fail(ErrorKind::Memory, "an array of {} bytes is over MLX's memory limit of {}", bytes,
         mx::get_memory_limit());
  }
}

mx::array blank(const mx::Shape& shape, mx::Dtype dtype) {
  require_memory(shape, dtype);
  return mx::array(mx::allocator::malloc(element_count(shape) * dtype.size()), shape, dtype);
}

mx::array copied(const ArrayView& source) {
  mx::array x = blank(stored_shape(source.shape), stored_type(source.dtype));
  source.copy_to(x.data<char>());
  return x;
}

// On a CPU stream MLX finds elements at an offset from a buffer of its own, and it adopts no other
// memory. So the offset reaches from one small buffer, which is always shared and so never reused.
mx::array borrowed(const ArrayView& source) {
  static const mx::array& anchor = *new mx::array(blank({1}, mx::uint64));
  if (source.size() == 0) return copied(source);
  mx::array x = unbacked(stored_shape(source.shape), stored_type(source.dtype));
  const intptr_t distance =
      reinterpret_cast<intptr_t>(source.data) - reinterpret_cast<intptr_t>(anchor.data<char>());
  const mx::Strides strides = x.strides();
  x.copy_shared_buffer(anchor, strides, {true, true, is_packed(x.shape(), strides, 0, 1)}, x.size(),
                       distance / static_cast<intptr_t>(x.itemsize()));
  return x;
}

mx::array handed_over(mx::array x, DType dtype) {
  x.wait();
  return x.is_donatable() && x.flags().row_contiguous ? x : copied(HostView(x, dtype).view());
}

HostView::HostView(const mx::array& x, DType dtype)
    : data_(x.size() == 0 ? nullptr : const_cast<char*>(x.data<char>())),
      dtype_(dtype),
      shape_(x.shape().begin(), x.shape().end()) {
  for (size_t axis = 0; axis < shape_.size(); ++axis) {
    strides_.push_back(x.strides()[axis] * static_cast<int64_t>(x.itemsize()));
  }
}

ArrayView HostView::dense_view() {
  if (view().is_dense()) return {data_, dtype_, shape_};
  copy_ = Array::copy_of(view());
  return copy_.view();
}

Window::Window(const mx::Shape& shape) : shape_(shape), starts_(shape.size(), 0) {
  for (int axis = 0; axis < std::ssize(shape); ++axis) axes_.push_back({axis, 1});
}

void Window::transpose(std::span<const int64_t> order) {
  const Window before = *this;
  for (size_t axis = 0; axis < order.size(); ++axis) {
    shape_[axis] = before.shape_[order[axis]];
    axes_[axis] = before.axes_[order[axis]];
  }
}

void Window::slice(std::span<const int64_t> starts, std::span<const int64_t> steps,
                   const mx::Shape& counts) {
  for (size_t i = 0; i < starts.size(); ++i) {
    Axis& axis = axes_[i];
    if (axis.step != 0) starts_[axis.source] += starts[i] * axis.step;
    axis.step *= counts[i] > 1 ? steps[i] : 0;
    shape_[i] = counts[i];
  }
}

void Window::broadcast(const mx::Shape& shape) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape_[axis] == 1) axes_[axis].step = 0;
  }
  shape_ = shape;
}

void Window::reshape(const mx::Shape& shape) {
  mx::SmallVector<Axis> axes(shape.size(), Axis{0, 0});
  size_t from = shape_.size();
  int64_t covered = 1;
  for (size_t to = shape.size(); to-- > 0;) {
    if (shape[to] == 1) continue;
    while (from == shape_.size() || covered == shape_[from]) {
      --from;
      covered = 1;
    }
    axes[to] = {axes_[from].source, axes_[from].step * covered};
    covered *= shape[to];
  }
  axes_ = axes;
  shape_ = shape;
}

mx::array Window::of(const mx::array& source, mx::Stream stream) const {
  if (!is_computed(source)) {
    return {shape_, source.dtype(), std::make_shared<WindowPrimitive>(stream, *this), {source}};
  }
  mx::array view = unbacked(shape_, source.dtype());
  share(source, view);
  return view;
}

void Window::share(const mx::array& source, mx::array& view) const {
  int64_t offset = 0, span = 1;
  for (size_t axis = 0; axis < starts_.size(); ++axis) {
    offset += starts_[axis] * source.strides()[axis];
  }
  // An axis of extent 1 keeps its dense stride, by which MLX recognises layouts.
  mx::Strides strides = view.strides();
  for (size_t axis = 0; axis < shape_.size(); ++axis) {
    if (shape_[axis] == 1) continue;
    const auto [from, step] = axes_[axis];
    strides[axis] = step == 0 ? 0 : step * source.strides()[from];
    span += std::abs(strides[axis]) * (shape_[axis] - 1);
  }
  const bool by_rows = is_packed(shape_, strides, static_cast<int>(shape_.size()) - 1, -1);
  const bool by_columns = is_packed(shape_, strides, 0, 1);
  view.copy_shared_buffer(source, strides,
                          {by_rows || by_columns || span == 1, by_rows, by_columns}, span, offset);
}

}  // namespace tenfold::backend::mlx

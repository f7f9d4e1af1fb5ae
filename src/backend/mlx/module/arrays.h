// MLX's arrays: their types, their memory, and views of them.
#pragma once

#include <span>
#include <vector>

#include "mlx/array.h"
#include "mlx/stream.h"
#include "tenfold/array.h"

namespace tenfold::backend::mlx {

namespace mx = ::mlx::core;
using Arrays = std::vector<mx::array>;
using Extents = std::vector<int64_t>;

mx::Dtype stored_type(DType dtype);
/// Throws for a shape that MLX cannot index.
mx::Shape stored_shape(std::span<const int64_t> shape);
/// MLX does not notice a failed allocation, so this throws beforehand.
void require_memory(const mx::Shape& shape, mx::Dtype dtype);

/// Every evaluation here runs to its end, so whatever MLX has scheduled it has also computed.
inline bool is_computed(const mx::array& x) { return x.status() != mx::array::Status::unscheduled; }

/// An array that counts as computed, for the host to fill.
mx::array blank(const mx::Shape& shape, mx::Dtype dtype);
mx::array copied(const ArrayView& source);
/// For CPU streams alone. It shares a dense source's elements, which MLX will never overwrite.
mx::array borrowed(const ArrayView& source);

/// A computed array for a user to keep: dense, and with memory that is its alone.
mx::array handed_over(mx::array x, DType dtype);

/// The elements of a computed array, as the host reads them.
class HostView {
 public:
  HostView(const mx::array& x, DType dtype);
  ArrayView view() const { return {data_, dtype_, shape_, strides_.data()}; }
  /// Makes a copy if need be, which lives as long as this does.
  ArrayView dense_view();

 private:
  void* data_;
  DType dtype_;
  Extents shape_, strides_;
  Array copy_;
};

/// A choice of an array's elements that changes only strides: any chain of transposes, slices,
/// broadcasts and simple reshapes.
class Window {
 public:
  /// The whole of an array.
  explicit Window(const mx::Shape& shape);

  void transpose(std::span<const int64_t> order);
  void slice(std::span<const int64_t> starts, std::span<const int64_t> steps,
             const mx::Shape& counts);
  void broadcast(const mx::Shape& shape);
  /// It may add and remove axes of extent 1, or split the only axis that is longer.
  void reshape(const mx::Shape& shape);

  /// At once for a computed array, and otherwise as one primitive.
  mx::array of(const mx::array& source, mx::Stream stream) const;
  /// Points `view` into `source`, whose strides must be known.
  void share(const mx::array& source, mx::array& view) const;

 private:
  /// A step along an axis of the window is `step` along axis `source` of the array.
  struct Axis {
    int source;
    int64_t step;
  };

  mx::Shape shape_;
  mx::SmallVector<Axis> axes_;
  mx::Strides starts_;
};

}  // namespace tenfold::backend::mlx

#include "ops/signal.h"

#include "graph/elementwise.h"
#include "graph/library.h"
#include "host/routines.h"
#include "ops/broadcasting.h"
#include "ops/shapes.h"
#include "support/text.h"

namespace tenfold::ops {
namespace {

using namespace ir;

/// With an axis cut, or padded with zeros.
Value resized(const Value& x, int axis, const Extent& length) {
  if (x.extent(axis) == length) return x;
  const Value kept = slice(x, axis, {0, min(x.extent(axis), length)});
  Type type = x.type();
  type.shape[axis] = length;
  return update(zeros(type), whole(kept.shape()), kept, Combine::Set);
}

Shape checked_lengths(const Value& x, const Values& lengths) {
  if (lengths.empty() || std::ssize(lengths) > x.rank()) {
    fail(ErrorKind::Value, "fft: {} lengths do not suit rank {}", lengths.size(), x.rank());
  }
  Shape shape;
  for (const Value& length : lengths) {
    const Value n = as_integer(length, "fft");
    shape.emplace_back(guard(n, n > 0, {"fft: invalid number of data points (", ")"}, {n}));
  }
  return shape;
}

Value as_complex(const Value& x) { return cast(x, complex_type(inexact_type(x.dtype()))); }

/// Complex transforms along the axes that come before the last `skipped` ones.
Value transform_axes(Value x, const Shape& lengths, int skipped, Transform transform) {
  const int last = x.rank() - 1, count = static_cast<int>(lengths.size());
  for (int i = skipped; i < count; ++i) {
    const Value rows = move_axis(resized(x, last - i, lengths[count - 1 - i]), last - i, last);
    x = move_axis(fft(rows, transform), last, last - i);
  }
  return x;
}

}  // namespace

Value convolve(const Value& a, const Value& b, int axes, const Value& full) {
  const DType dtype = promote_types(a.dtype(), b.dtype());
  const DType working = host::summed_type(dtype);
  Value x = cast(a, working), y = cast(b, working);
  Value x_covers = bool_constant(true), y_covers = x_covers;
  Value flipped_x = x, flipped_y = y;
  for (int back = 1; back <= axes; ++back) {
    const Value n = x.extent(normalize_axis(-back, x.rank(), "convolve")).value();
    const Value k = y.extent(normalize_axis(-back, y.rank(), "convolve")).value();
    x_covers = x_covers & (n >= k);
    y_covers = y_covers & (k >= n);
    const Value filled = (n > 0) & (k > 0);
    flipped_x = flip(guard(flipped_x, filled, {"convolve: an operand is empty"}), -back);
    flipped_y = flip(guard(flipped_y, filled, {"convolve: an operand is empty"}), -back);
  }
  const auto covering = [&](const Value& larger, const Value& kernel, const Value& covers) {
    const Value checked = guard(kernel, covers,
                                {"convolve: in valid mode, one operand must be at "
                                 "least as large as the other on every axis"});
    return Values{correlate(larger, checked, axes)};
  };
  // The shorter operand is the kernel, which is the faster way round.
  const Values whole_overlap = branch(x_covers, {correlate(x, flipped_y, axes, true)},
                                      {correlate(y, flipped_x, axes, true)});
  const Values inner =
      branch(x_covers, covering(x, flipped_y, x_covers), covering(y, flipped_x, y_covers));
  return cast(branch(full, whole_overlap, inner)[0], dtype);
}

Value complex_fft(const Value& x, const Values& lengths, bool backward) {
  return transform_axes(as_complex(x), checked_lengths(x, lengths), 0,
                        backward ? Transform::Backward : Transform::Forward);
}

Value real_fft(const Value& x, const Values& lengths) {
  const Shape shape = checked_lengths(x, lengths);
  const Value real = cast(x, std::max(inexact_type(x.dtype()), DType::Float32));
  const Value rows = fft(resized(real, x.rank() - 1, shape.back()), Transform::FromReal);
  return transform_axes(rows, shape, 1, Transform::Forward);
}

Value backward_real_fft(const Value& x, const Values& lengths) {
  const Shape shape = checked_lengths(x, lengths);
  const Value n = shape.back().value();
  const Value terms = transform_axes(resized(as_complex(x), x.rank() - 1, Extent(n / 2 + 1)), shape,
                                     1, Transform::Backward);
  Shape result = terms.shape();
  result.back() = shape.back();
  const auto to_real = [&](Transform transform, int parity) {
    const Value checked = guard(terms, eq(n & 1, parity), {"fft: a length of the wrong parity"});
    return Values{fft(checked, transform)};
  };
  const Value y =
      branch(eq(n & 1, 0), to_real(Transform::ToEvenReal, 0), to_real(Transform::ToOddReal, 1))[0];
  return conform(y, result, "irfft");
}

}  // namespace tenfold::ops

// Convolution and Fourier transforms, with NumPy's meaning. Lengths are rank-0 integers.
#pragma once

#include "ops/extents.h"

namespace tenfold::ops {

/// Over the last `axes` axes, 1 or 2, of operands of one batch. Dtypes are promoted. `full` is a
/// rank-0 bool; without it, only the places where one operand covers the other count.
Value convolve(const Value& a, const Value& b, int axes, const Value& full);

// These transform the last axes, one for each length, after cutting them or padding them with
// zeros. None scales its result.

Value complex_fft(const Value& x, const Values& lengths, bool backward = false);
/// From real numbers. The last axis keeps its first `length / 2 + 1` terms.
Value real_fft(const Value& x, const Values& lengths);
/// From such terms to real numbers of these lengths.
Value backward_real_fft(const Value& x, const Values& lengths);

}  // namespace tenfold::ops

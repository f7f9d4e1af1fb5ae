#include "host/simd/vector_kernels.h"

#include <cmath>
#include <numbers>

#include "host/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/simd/vector_kernels.cpp"
#include <hwy/foreach_target.h>

#include "host/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenfold::host::HWY_NAMESPACE {
namespace {

/// The cosine and sine of each multiple of a turn's R-th part.
template <int R>
struct Circle {
  Circle() {
    for (int k = 0; k < R; ++k) {
      const long double angle = 2 * std::numbers::pi_v<long double> * k / R;
      cos[k] = static_cast<double>(std::cos(angle));
      sin[k] = static_cast<double>(std::sin(angle));
    }
  }
  double cos[R];
  double sin[R];
};

/// The forward transform of length R, in place.
template <int R, class V>
HWY_INLINE void butterfly(V (&re)[R], V (&im)[R], const Circle<R>& circle) {
  const auto mix = [](V& a, V& b) HWY_ATTR {
    const V difference = a - b;
    a = a + b;
    b = difference;
  };
  if constexpr (R == 2) {
    mix(re[0], re[1]), mix(im[0], im[1]);
  } else if constexpr (R == 4) {
    mix(re[0], re[2]), mix(im[0], im[2]), mix(re[1], re[3]), mix(im[1], im[3]);
    const V even_re = re[2], even_im = im[2], odd_re = re[3], odd_im = im[3];
    mix(re[0], re[1]), mix(im[0], im[1]);
    re[2] = re[1], im[2] = im[1];
    re[1] = even_re + odd_im, im[1] = even_im - odd_re;
    re[3] = even_re - odd_im, im[3] = even_im + odd_re;
  } else {
    const hn::DFromV<V> tag;
    V paired_re[R], paired_im[R];
    for (int j = 0; j < R; ++j) paired_re[j] = re[j], paired_im[j] = im[j];
    for (int j = 1; j <= R / 2; ++j) {
      mix(paired_re[j], paired_re[R - j]), mix(paired_im[j], paired_im[R - j]);
      re[0] = re[0] + paired_re[j], im[0] = im[0] + paired_im[j];
    }
    for (int k = 1; k <= R / 2; ++k) {
      re[k] = paired_re[0], im[k] = paired_im[0], re[R - k] = im[R - k] = hn::Zero(tag);
      for (int j = 1; j <= R / 2; ++j) {
        const V cos = hn::Set(tag, circle.cos[j * k % R]),
                sin = hn::Set(tag, circle.sin[j * k % R]);
        re[k] = hn::MulAdd(cos, paired_re[j], re[k]);
        im[k] = hn::MulAdd(cos, paired_im[j], im[k]);
        re[R - k] = hn::MulAdd(sin, paired_im[R - j], re[R - k]);
        im[R - k] = hn::NegMulAdd(sin, paired_re[R - j], im[R - k]);
      }
      mix(re[k], re[R - k]), mix(im[k], im[R - k]);
    }
  }
}

/// Uses the widest vectors that `width` fills. The last one overlaps its neighbour.
template <int R, int64_t kWidest = kLanes<double>>
void pass(int64_t count, int64_t width, const double* twiddles, SplitComplex source,
          SplitComplex target) {
  if constexpr (kWidest > 1) {
    if (width < kWidest) {
      return pass<R, (kWidest > 4 ? 4 : 1)>(count, width, twiddles, source, target);
    }
  }
  static const Circle<R> kCircle;
  const hn::CappedTag<double, kWidest> tag;
  using V = hn::Vec<decltype(tag)>;
  for (int64_t p = 0; p < count; ++p, twiddles += 2 * (R - 1)) {
    for (int64_t next = 0; next < width; next += kWidest) {
      const int64_t q = std::min(next, width - kWidest);
      V re[R], im[R];
      for (int j = 0; j < R; ++j) {
        re[j] = hn::LoadU(tag, source.real + q + width * (p + j * count));
        im[j] = hn::LoadU(tag, source.imag + q + width * (p + j * count));
      }
      butterfly(re, im, kCircle);
      for (int k = 1; k < R; ++k) {
        const V cos = hn::Set(tag, twiddles[2 * k - 2]), sin = hn::Set(tag, twiddles[2 * k - 1]);
        const V turned = hn::NegMulAdd(im[k], sin, re[k] * cos);
        im[k] = hn::MulAdd(re[k], sin, im[k] * cos);
        re[k] = turned;
      }
      for (int k = 0; k < R; ++k) {
        hn::StoreU(re[k], tag, target.real + q + width * (R * p + k));
        hn::StoreU(im[k], tag, target.imag + q + width * (R * p + k));
      }
    }
  }
}

/// `V` vectors of sums, of which `count` elements exist.
template <int V, class T>
HWY_INLINE void correlate_block(const T* x, const T* kernel, int64_t first_tap, int64_t end_tap,
                                T* sums, int64_t count) {
  Vector<T> block[V];
  for (int v = 0; v < V; ++v) block[v] = load(sums + v * kLanes<T>, count - v * kLanes<T>);
  for (int64_t j = first_tap; j < end_tap; ++j) {
    for (int v = 0; v < V; ++v) {
      block[v] = hn::MulAdd(load(x + j + v * kLanes<T>, count - v * kLanes<T>), splat(kernel[j]),
                            block[v]);
    }
  }
  for (int v = 0; v < V; ++v) store(block[v], sums + v * kLanes<T>, count - v * kLanes<T>);
}

template <class T>
void correlate(const T* x, int64_t length, const T* kernel, int64_t taps, int64_t lead, T* sums,
               int64_t count) {
  constexpr int kChains = 8;
  static_assert(kChains * kLanes<T> <= VectorKernels<T>::kMargin);
  for (int64_t i = 0, width = 0; i < count; i += width) {
    // A lone vector of sums waits on itself at each tap, so many taps go faster as dot products.
    const bool is_wide = count - i >= kChains * kLanes<T>, is_long = taps >= 16 * kLanes<T>;
    width = is_wide ? kChains * kLanes<T> : is_long ? 1 : std::min(kLanes<T>, count - i);
    const T* window = x + i - lead;
    const int64_t first = std::max<int64_t>(lead - i - width + 1, 0);
    const int64_t end = std::min(taps, length + lead - i);
    if (is_wide) {
      correlate_block<kChains>(window, kernel, first, end, sums + i, kChains * kLanes<T>);
    } else if (is_long) {
      sums[i] += dot(window + first, kernel + first, end - first);
    } else {
      correlate_block<1>(window, kernel, first, end, sums + i, width);
    }
  }
}

template <int V, class T>
HWY_INLINE void gather_block(const T* weights, const int32_t* indices, int64_t count, const T* rows,
                             int64_t width, T* sums, int64_t columns) {
  Vector<T> block[V];
  for (int v = 0; v < V; ++v) block[v] = load(sums + v * kLanes<T>, columns);
  for (int64_t i = 0; i < count; ++i) {
    const T* row = rows + indices[i] * width;
    for (int v = 0; v < V; ++v) {
      block[v] = hn::MulAdd(splat(weights[i]), load(row + v * kLanes<T>, columns), block[v]);
    }
  }
  for (int v = 0; v < V; ++v) store(block[v], sums + v * kLanes<T>, columns);
}

template <class T>
void gather_rows(const T* weights, const int32_t* indices, int64_t count, const T* rows,
                 int64_t width, T* sums) {
  int64_t j = 0;
  for (; j + 4 * kLanes<T> <= width; j += 4 * kLanes<T>) {
    gather_block<4>(weights, indices, count, rows + j, width, sums + j, kLanes<T>);
  }
  for (; j < width; j += kLanes<T>) {
    gather_block<1>(weights, indices, count, rows + j, width, sums + j, width - j);
  }
}

template <class T>
void scatter_row(const T* weights, const int32_t* indices, int64_t count, const T* row,
                 int64_t width, T* sums) {
  for (int64_t j = 0; j < width; j += kLanes<T>) {
    const Vector<T> part = load(row + j, width - j);
    for (int64_t i = 0; i < count; ++i) {
      T* sum = sums + indices[i] * width + j;
      store(hn::MulAdd(splat(weights[i]), part, load(sum, width - j)), sum, width - j);
    }
  }
}

template <class T>
void dot_rows(const T* row, const int32_t* indices, int64_t count, const T* rows, int64_t width,
              T* products) {
  for (int64_t i = 0; i < count; ++i) products[i] = dot(row, rows + indices[i] * width, width);
}

}  // namespace

template <class T>
constexpr VectorKernels<T> kVectorKernels{correlate<T>, gather_rows<T>, scatter_row<T>,
                                          dot_rows<T>};

/// By radix.
constexpr decltype(&pass<2>) kPasses[] = {nullptr, nullptr, pass<2>, pass<3>,
                                          pass<4>, pass<5>, nullptr, pass<7>};

}  // namespace tenfold::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenfold::host {

void fourier_pass(int radix, int64_t count, int64_t width, const double* twiddles,
                  SplitComplex source, SplitComplex target) {
  TENFOLD_BEST_BUILD(kPasses)[radix](count, width, twiddles, source, target);
}

template <class T>
const VectorKernels<T>& vector_kernels() {
  return TENFOLD_BEST_BUILD(kVectorKernels<T>);
}
template const VectorKernels<float>& vector_kernels();
template const VectorKernels<double>& vector_kernels();

}  // namespace tenfold::host
#endif

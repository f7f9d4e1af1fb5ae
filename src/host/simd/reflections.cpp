#include "host/simd/reflections.h"

#include "host/scratch.h"
#include "host/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/simd/reflections.cpp"
#include <hwy/foreach_target.h>

#include "host/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenfold::host::HWY_NAMESPACE {

constexpr int kVectors = 4;

/// Applies the first `count` reflections, last first, to dense rows of `V` vectors. The pass that
/// applies one also finds the panel's product with the next.
template <int V, class T>
HWY_NOINLINE void reflect_panel(const Reflectors<T> q, int64_t count, T* panel) {
  const auto at = [panel](int64_t row, int v) { return panel + (row * V + v) * kLanes<T>; };
  Vector<T> sums[V], weights[V];
  for (int v = 0; v < V; ++v) sums[v] = load(at(count - 1, v));
  for (int64_t i = count; i < q.length; ++i) {
    const Vector<T> element = splat(q.vectors(i, count - 1));
    for (int v = 0; v < V; ++v) sums[v] = hn::MulAdd(element, load(at(i, v)), sums[v]);
  }
  for (int64_t k = count - 1; k >= 0; --k) {
    // The sums of the last pass go unused.
    const int64_t next = std::max<int64_t>(k - 1, 0);
    for (int v = 0; v < V; ++v) {
      weights[v] = sums[v] * splat(q.scales(k, 0));
      const Vector<T> head = load(at(k, v)) - weights[v];
      store(head, at(k, v));
      sums[v] = hn::MulAdd(splat(q.vectors(k, next)), head, load(at(next, v)));
    }
    for (int64_t i = k + 1; i < q.length; ++i) {
      const Vector<T> element = splat(q.vectors(i, k)), following = splat(q.vectors(i, next));
      for (int v = 0; v < V; ++v) {
        const Vector<T> reflected = hn::NegMulAdd(element, weights[v], load(at(i, v)));
        store(reflected, at(i, v));
        sums[v] = hn::MulAdd(following, reflected, sums[v]);
      }
    }
  }
}

template <class T>
void reflect(const Reflectors<T>& q, T* x, int64_t row_step, int64_t columns) {
  constexpr decltype(&reflect_panel<1, T>) kByVectors[] = {
      nullptr, reflect_panel<1, T>, reflect_panel<2, T>, reflect_panel<3, T>, reflect_panel<4, T>};
  Scratch scratch;
  T* panel = scratch.take<T>(q.length * kVectors * kLanes<T>);
  // The narrow panel goes first, where an identity leaves it the least to do.
  for (int64_t j = 0, width = 0; j < columns; j += width) {
    width = (columns - j - 1) % (kVectors * kLanes<T>)+1;
    const int64_t stride = round_up(width, kLanes<T>);
    for (int64_t i = 0; i < q.length; ++i) {
      pad_row(x + i * row_step + j, width, panel + i * stride, stride);
    }
    // A reflection that meets only zeros changes nothing.
    int64_t used = q.length;
    while (used > 0 && is_zero_row(panel + (used - 1) * stride, width)) --used;
    if (std::min(used, q.count) == 0) continue;
    kByVectors[stride / kLanes<T>](q, std::min(used, q.count), panel);
    for (int64_t i = 0; i < q.length; ++i)
      copy_row(panel + i * stride, width, x + i * row_step + j);
  }
}

}  // namespace tenfold::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenfold::host {

template <class T>
void reflect(const Reflectors<T>& q, T* x, int64_t row_step, int64_t columns) {
  if (q.count > 0) TENFOLD_BEST_BUILD(reflect<T>)(q, x, row_step, columns);
}
template void reflect(const Reflectors<float>&, float*, int64_t, int64_t);
template void reflect(const Reflectors<double>&, double*, int64_t, int64_t);

}  // namespace tenfold::host
#endif

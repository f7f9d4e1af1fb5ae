// Highway's vectorised quicksort.
#include "host/simd/targets.h"
#include "host/simd/vector_kernels.h"
#include "support/hash.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/simd/sort.cpp"
#include <hwy/foreach_target.h>
// These come after `foreach_target.h`.
#include <hwy/contrib/sort/traits-inl.h>
#include <hwy/contrib/sort/vqsort-inl.h>

#include "host/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenfold::host::HWY_NAMESPACE {

template <class Key>
void quicksort(Key* keys, int64_t count) {
#if VQSORT_ENABLED
  using Traits = hn::detail::SharedTraits<hn::detail::TraitsLane<hn::detail::OrderAscending<Key>>>;
  HWY_ALIGN Key buffer[8192 / sizeof(Key)];
  hn::Sort(hn::SortTag<Key>(), Traits(), keys, static_cast<size_t>(count), buffer);
#else
  std::sort(keys, keys + count);
#endif
}

}  // namespace tenfold::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#if HWY_MAJOR == 1 && HWY_MINOR == 0 && HWY_PATCH < 5
// The seed for sampling pivots. These releases leave it to a shared library, which we do not link.
void hwy::Sorter::Fill24Bytes(const void* address, size_t count, void* bytes) {
  for (size_t i = 0; i < 3; ++i) {
    static_cast<uint64_t*>(bytes)[i] =
        tenfold::hash_combine(reinterpret_cast<uintptr_t>(address), count + i);
  }
}
#endif

namespace tenfold::host {

void sort_keys(uint32_t* keys, int64_t count) {
  TENFOLD_BEST_BUILD(quicksort<uint32_t>)(keys, count);
}
void sort_keys(uint64_t* keys, int64_t count) {
  TENFOLD_BEST_BUILD(quicksort<uint64_t>)(keys, count);
}

}  // namespace tenfold::host
#endif

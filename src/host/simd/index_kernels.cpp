// No loop here branches on one element, since real masks and counts follow no pattern.
#include "host/simd/index_kernels.h"

#include <array>
#include <bit>
#include <cstring>

#include "host/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/simd/index_kernels.cpp"
#include <hwy/foreach_target.h>

#include "host/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenfold::host::HWY_NAMESPACE {

int64_t count_nonzero(const uint8_t* mask, int64_t length) {
  int64_t count = 0;
  for (int64_t i = 0; i < length; i += kLanes<uint8_t>) {
    const auto is_set = load(mask + i, length - i) != splat(uint8_t{});
    count += static_cast<int64_t>(hn::CountTrue(kTag<uint8_t>, is_set));
  }
  return count;
}

/// For each byte, the places of its set bits.
constexpr auto kSetBits = [] {
  std::array<std::array<int32_t, 8>, 256> places{};
  for (int byte = 0; byte < 256; ++byte) {
    for (int bit = 0, found = 0; bit < 8; ++bit) {
      if (byte >> bit & 1) places[byte][found++] = bit;
    }
  }
  return places;
}();

/// Bit k says whether byte k is not zero.
HWY_INLINE uint64_t bits_of_eight(const uint8_t* bytes) {
  constexpr uint64_t kLow = 0x7f7f7f7f7f7f7f7f, kGather = 0x0002040810204081;
  static_assert(std::endian::native == std::endian::little);
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof(word));
  return ((((word & kLow) + kLow) | word) & ~kLow) * kGather >> 56;
}

int64_t list_nonzero(const uint8_t* mask, int64_t length, int64_t* positions, int64_t room) {
  const hn::Rebind<int32_t, hn::ScalableTag<int64_t>> narrow;
  int64_t found = 0, i = 0;
  for (; i + 8 <= length && found + 8 <= room; i += 8) {
    const uint64_t bits = bits_of_eight(mask + i);
    for (int64_t k = 0; k < 8; k += kLanes<int64_t>) {
      const auto places = hn::PromoteTo(kTag<int64_t>, hn::LoadU(narrow, &kSetBits[bits][k]));
      store(places + splat(i), positions + found + k);
    }
    found += std::popcount(bits);
  }
  for (; i < length && found < room; ++i) {
    positions[found] = i;
    found += mask[i] != 0;
  }
  return found;
}

void list_repeated(const int64_t* counts, int64_t length, int64_t* positions, int64_t total) {
  // Most counts are small, and each run overwrites what the one before it wrote in excess.
  constexpr int64_t kShortRun = 4;
  const hn::CappedTag<int64_t, kShortRun> tag;
  const int64_t* const end = positions + total;
  auto position = hn::Zero(tag);
  for (int64_t i = 0; i < length; ++i, position = position + hn::Set(tag, 1)) {
    const int64_t count = counts[i];
    if (HWY_LIKELY(count <= kShortRun && end - positions >= kShortRun)) {
      for (size_t k = 0; k < kShortRun; k += hn::Lanes(tag))
        hn::StoreU(position, tag, positions + k);
    } else {
      for (int64_t k = 0; k < count; k += kLanes<int64_t>)
        store(splat(i), positions + k, count - k);
    }
    positions += count;
  }
}

uint32_t largest(const uint32_t* values, int64_t length) {
  Vector<uint32_t> first = splat(uint32_t{}), second = first;
  for (int64_t i = 0; i < length; i += 2 * kLanes<uint32_t>) {
    first = hn::Max(first, load(values + i, length - i));
    second = hn::Max(second, load(values + i + kLanes<uint32_t>, length - i - kLanes<uint32_t>));
  }
  return hn::GetLane(hn::MaxOfLanes(kTag<uint32_t>, hn::Max(first, second)));
}

}  // namespace tenfold::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenfold::host {

int64_t count_nonzero(const uint8_t* mask, int64_t length) {
  return TENFOLD_BEST_BUILD(count_nonzero)(mask, length);
}

int64_t list_nonzero(const uint8_t* mask, int64_t length, int64_t* positions, int64_t room) {
  return TENFOLD_BEST_BUILD(list_nonzero)(mask, length, positions, room);
}

void list_repeated(const int64_t* counts, int64_t length, int64_t* positions, int64_t total) {
  TENFOLD_BEST_BUILD(list_repeated)(counts, length, positions, total);
}

bool are_all_below(const int32_t* indices, int64_t length, int64_t end) {
  // As unsigned, a negative index is 2^31 or more.
  const auto* values = reinterpret_cast<const uint32_t*>(indices);
  return length == 0 ||
         TENFOLD_BEST_BUILD(largest)(values, length) < std::min(end, int64_t{1} << 31);
}

}  // namespace tenfold::host
#endif

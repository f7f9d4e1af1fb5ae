#include "support/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "support/text.h"

namespace tenfold {

uint64_t hash_bytes(const void* data, size_t size, uint64_t seed) {
  return XXH3_64bits_withSeed(data, size, seed);
}

std::string digest(std::string_view content) {
  const XXH128_hash_t hash = XXH3_128bits(content.data(), content.size());
  return text("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace tenfold

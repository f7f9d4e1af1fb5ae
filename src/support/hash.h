#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace tenfold {

uint64_t hash_bytes(const void* data, size_t size, uint64_t seed = 0);

inline uint64_t hash_combine(uint64_t seed, uint64_t value) {
  return hash_bytes(&value, sizeof value, seed);
}

/// 128 bits in hexadecimal, for naming things by their content.
std::string digest(std::string_view content);

}  // namespace tenfold

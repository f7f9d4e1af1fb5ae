// Generated code, kept in memory and on disk under a description of what it was generated from.
//
// TENFOLD_CACHE_DIR names the folder (default: tenfold in the user's cache folder), and
// TENFOLD_CACHE_MB bounds its size (default: 128; 0 keeps nothing on disk).
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace tenfold::backend {

/// What `generate` gave for this key before, or else what it gives now. The key must hold all that
/// the code depends on, other than this build of Tenfold. Trouble with the disk only costs time.
std::string cached_code(std::string_view key, const std::function<std::string()>& generate);

struct CacheStatus {
  /// Empty if the user has no cache folder.
  std::string folder;
  uint64_t entries = 0, bytes = 0, largest_bytes = 0;
  /// Counted since this process started.
  uint64_t memory_hits = 0, disk_hits = 0, misses = 0;
};

CacheStatus cache_status();

/// Removes only files that the cache wrote, and throws if one of them stays.
void clear_cache();

}  // namespace tenfold::backend

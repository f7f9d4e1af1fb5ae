// Kernels that make or check lists of indices.
#pragma once

#include <cstdint>

namespace tenfold::host {

int64_t count_nonzero(const uint8_t* mask, int64_t length);

/// Writes the positions of the bytes that are not zero, and returns their number. It may also write
/// past those, though within `room`.
int64_t list_nonzero(const uint8_t* mask, int64_t length, int64_t* positions, int64_t room);

/// Writes each i below `length` as many times as `counts[i]` says. Those add up to `total`.
void list_repeated(const int64_t* counts, int64_t length, int64_t* positions, int64_t total);

/// Whether each index is at least 0 and below `end`.
bool are_all_below(const int32_t* indices, int64_t length, int64_t end);

}  // namespace tenfold::host

// Keeps the memory of large outputs that Python has dropped, for the next outputs of their sizes.
//
// The system would otherwise clear every page again, which takes as long as a simple loop does.
// All of this needs the GIL.
#pragma once

#include <cstddef>

namespace tenfold::python {

/// The C library reuses smaller blocks by itself.
inline constexpr size_t kSmallestSpare = size_t{256} << 10;

/// Memory that `std::free` and `std::realloc` take too. Null if there is none.
void* take_block(size_t bytes) noexcept;
void return_block(void* block, size_t bytes) noexcept;

}  // namespace tenfold::python

#pragma once

#include <string_view>

namespace tenfold {

/// The linker's hash of this library as it was loaded, in raw bytes. Empty if it wrote none.
std::string_view build_id();

}  // namespace tenfold

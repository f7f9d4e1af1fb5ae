#pragma once

namespace tenfold::cuda {

/// The CUDA C++ that every generated source starts with.
extern const char* const kPrelude;

}  // namespace tenfold::cuda

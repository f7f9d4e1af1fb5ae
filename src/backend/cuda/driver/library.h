// NVIDIA's libraries are opened at run time, so Tenfold builds and runs without them.
//
// TENFOLD_CUDA_STAND_IN names one library that takes the place of them all. The tests use it to run
// kernels on the host.
#pragma once

#include <initializer_list>
#include <string>

namespace tenfold::cuda {

/// Any of the opaque pointers that the libraries hand out.
using Handle = void*;

/// Searched before the system's folders. Python names those of NVIDIA's wheels.
void add_library_folder(const std::string& folder);

class Library {
 public:
  /// Opens the first of the files that is found, for good. Throws `Unsupported` with `if_missing`.
  Library(std::initializer_list<const char*> files, const char* if_missing, int out_of_memory);

  void* find(const char* name) const;
  [[noreturn]] void fail_with(int status, const char* function) const;

 private:
  Handle handle_ = nullptr;
  int out_of_memory_;
};

/// A function that returns 0 for success.
template <class... Arguments>
class Entry {
 public:
  Entry(const Library& library, const char* name)
      : library_(library), name_(name), call_(reinterpret_cast<Pointer>(library.find(name))) {}

  void operator()(Arguments... arguments) const {
    if (const int status = call_(arguments...)) library_.fail_with(status, name_);
  }
  int status_of(Arguments... arguments) const { return call_(arguments...); }

 private:
  using Pointer = int (*)(Arguments...);

  const Library& library_;
  const char* name_;
  Pointer call_;
};

}  // namespace tenfold::cuda

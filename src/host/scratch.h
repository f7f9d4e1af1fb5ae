// Working memory for routines, which each thread keeps from call to call.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tenfold::host {

/// Lends memory until it goes out of scope. Only the newest one on a thread may lend.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  /// Unset elements, aligned for any vector. Never null.
  template <class T>
  T* take(int64_t count) {
    return static_cast<T*>(take_bytes(static_cast<size_t>(count) * sizeof(T)));
  }

 private:
  struct Stack;
  void* take_bytes(size_t bytes);

  Stack& stack_;
  size_t first_;
};

}  // namespace tenfold::host

#include "host/blas.h"

#include <dlfcn.h>

#include <atomic>
#include <limits>

namespace tenfold::host {
namespace {

void* system_provider(const char* name) {
  for (const char* file : {"libopenblas.so.0", "liblapack.so.3", "libblas.so.3",
                           "/System/Library/Frameworks/Accelerate.framework/Accelerate"}) {
    void* library = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
    if (void* address = library ? dlsym(library, text("{}_", name).c_str()) : nullptr) {
      return address;
    }
  }
  return nullptr;
}

std::atomic<BlasProvider> current_provider{system_provider};

}  // namespace

void set_blas_provider(BlasProvider provider) { current_provider.store(provider); }

void* blas_address(const std::string& name) {
  void* address = current_provider.load()(name.c_str());
  if (!address) {
    fail(ErrorKind::Unsupported,
         "{} needs BLAS and LAPACK; install them with: sudo apt-get install libopenblas0", name);
  }
  return address;
}

int blas_int(int64_t n) {
  if (n > std::numeric_limits<int>::max()) {
    fail(ErrorKind::Unsupported, "a matrix side of {} is more than BLAS takes (2^31 - 1)", n);
  }
  return static_cast<int>(n);
}

}  // namespace tenfold::host

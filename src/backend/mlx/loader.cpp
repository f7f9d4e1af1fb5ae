#include "backend/mlx/loader.h"

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>

#include "support/text.h"

namespace tenfold::backend::mlx {
namespace {

namespace fs = std::filesystem;

#ifdef __APPLE__
constexpr const char* kLibrary = "lib/libmlx.dylib";
#else
constexpr const char* kLibrary = "lib/libmlx.so";
#endif

std::atomic<bool> forked{false};

[[noreturn]] void refuse(const std::string& cause) {
  fail(ErrorKind::Unsupported,
       "{}. The MLX back end needs MLX {}: install it with `pip install \"tenfold[mlx]\"`", cause,
       TENFOLD_MLX_RELEASES);
}

/// Modules sit beside this library.
fs::path module_for(const std::string& version) {
  Dl_info self;
  expect(dladdr(&forked, &self) != 0, "the path of libtenfold");
  return fs::path(self.dli_fname).parent_path() / text("libtenfold_mlx_{}.so", version);
}

const Engine* open_engine(std::string installation) {
  const char* named = std::getenv("TENFOLD_MLX_INSTALLATION");
  if (installation.empty() && named) installation = named;
  if (installation.empty()) refuse("No installation of MLX was found");
  // The module asks for libmlx by name alone, and so binds to the one that is loaded first.
  void* library = dlopen((fs::path(installation) / kLibrary).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library) refuse(text("MLX does not load: {}", dlerror()));
  const auto version =
      reinterpret_cast<const char* (*)()>(dlsym(library, "_ZN3mlx4core7versionEv"));
  if (!version) refuse(text("The MLX in {} is too old", installation));

  const fs::path path = module_for(version());
  if (!fs::exists(path)) refuse(text("This build of Tenfold has no module for MLX {}", version()));
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!module) refuse(text("The module for MLX {} does not load: {}", version(), dlerror()));
  const auto entry = reinterpret_cast<const Engine* (*)()>(dlsym(module, "tenfold_mlx_engine"));
  expect(entry != nullptr, "an entry point in the MLX module");
  const Engine* engine = entry();
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
  return engine;
}

}  // namespace

const Engine& load_engine(const std::string& installation) {
  refuse_if_forked();
  static const Engine* const engine = open_engine(installation);
  return *engine;
}

bool is_forked() { return forked.load(std::memory_order_relaxed); }

void refuse_if_forked() {
  if (!is_forked()) return;
  fail(ErrorKind::Unsupported,
       "MLX cannot run in a process forked from one that has used it. Start processes with the "
       "\"spawn\" method: in PyMC, pass mp_ctx=\"spawn\" or cores=1");
}

}  // namespace tenfold::backend::mlx

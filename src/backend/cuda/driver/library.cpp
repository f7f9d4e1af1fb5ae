#include "backend/cuda/driver/library.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <vector>

#include "support/text.h"

namespace tenfold::cuda {
namespace {

std::mutex folders_mutex;
std::vector<std::string> added_folders;

/// What to put before a file's name. The empty prefix leaves the search to the system.
std::vector<std::string> prefixes() {
  const std::lock_guard lock(folders_mutex);
  std::vector<std::string> all = added_folders;
  all.emplace_back();
  if (const char* home = std::getenv("CUDA_HOME")) all.push_back(text("{}/lib64/", home));
  all.emplace_back("/usr/local/cuda/lib64/");
  return all;
}

Handle open_first(std::initializer_list<const char*> files) {
  if (const char* stand_in = std::getenv("TENFOLD_CUDA_STAND_IN"); stand_in && *stand_in) {
    return dlopen(stand_in, RTLD_NOW);
  }
  for (const char* file : files) {
    for (const std::string& prefix : prefixes()) {
      if (Handle handle = dlopen((prefix + file).c_str(), RTLD_LAZY)) return handle;
    }
  }
  return nullptr;
}

}  // namespace

void add_library_folder(const std::string& folder) {
  const std::lock_guard lock(folders_mutex);
  if (std::ranges::count(added_folders, folder + "/") == 0) added_folders.push_back(folder + "/");
}

Library::Library(std::initializer_list<const char*> files, const char* if_missing,
                 int out_of_memory)
    : handle_(open_first(files)), out_of_memory_(out_of_memory) {
  if (!handle_)
    fail(ErrorKind::Unsupported, "{} ({} cannot be opened)", if_missing, *files.begin());
}

void* Library::find(const char* name) const {
  void* symbol = dlsym(handle_, name);
  if (!symbol) fail(ErrorKind::Unsupported, "the CUDA installation is too old: it lacks {}", name);
  return symbol;
}

void Library::fail_with(int status, const char* function) const {
  if (status == out_of_memory_) fail(ErrorKind::Memory, "out of CUDA memory in {}", function);
  const char* reason = "no description";
  using Describe = int (*)(int, const char**);
  if (const auto describe = reinterpret_cast<Describe>(dlsym(handle_, "cuGetErrorString"))) {
    if (describe(status, &reason) != 0) reason = "unknown";
  }
  fail(ErrorKind::Internal, "{} failed with status {} ({})", function, status, reason);
}

}  // namespace tenfold::cuda

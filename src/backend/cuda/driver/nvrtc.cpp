#include "backend/cuda/driver/nvrtc.h"

#include <array>

#include "backend/code_cache.h"
#include "support/text.h"

namespace tenfold::cuda {
namespace {

struct Nvrtc {
  static constexpr int kOutOfMemory = 1;

  /// A driver cannot load the code of a later release.
  explicit Nvrtc(int release)
      : library({release >= 13 ? "libnvrtc.so.13" : "libnvrtc.so.12", "libnvrtc.so.12"},
                "NVRTC was not found: install the CUDA toolkit, or pip install \"tenfold[cuda]\"",
                kOutOfMemory) {}

  Library library;
  Entry<int*, int*> version{library, "nvrtcVersion"};
  Entry<Handle*, const char*, const char*, int, const char**, const char**> create{
      library, "nvrtcCreateProgram"};
  Entry<Handle*> destroy{library, "nvrtcDestroyProgram"};
  Entry<Handle, int, const char**> compile{library, "nvrtcCompileProgram"};
  Entry<Handle, size_t*> log_size{library, "nvrtcGetProgramLogSize"};
  Entry<Handle, char*> log{library, "nvrtcGetProgramLog"};
  Entry<Handle, size_t*> code_size{library, "nvrtcGetCUBINSize"};
  Entry<Handle, char*> code{library, "nvrtcGetCUBIN"};
};

std::string compile(const Nvrtc& nvrtc, const std::string& source, const std::string& target) {
  Handle program = nullptr;
  nvrtc.create(&program, source.c_str(), "tenfold.cu", 0, nullptr, nullptr);
  const Resource owner(program, [&](Handle owned) { nvrtc.destroy.status_of(&owned); });
  const auto read = [&](const Entry<Handle, size_t*>& size_of, const Entry<Handle, char*>& get) {
    size_t size = 0;
    size_of(program, &size);
    std::string bytes(size, '\0');
    get(program, bytes.data());
    return bytes;
  };
  // The graph says which products are fused, so that a value has the same bits in every kernel.
  std::array options{target.c_str(), "--std=c++17", "--fmad=false", "-default-device", "-w"};
  if (nvrtc.compile.status_of(program, options.size(), options.data()) != 0) {
    fail(ErrorKind::Internal, "NVRTC refused the kernels: {}",
         read(nvrtc.log_size, nvrtc.log).c_str());
  }
  return read(nvrtc.code_size, nvrtc.code);
}

}  // namespace

Resource load_source(const Device& device, const std::string& source) {
  static const Nvrtc nvrtc(device.release);
  int major = 0, minor = 0;
  nvrtc.version(&major, &minor);
  const std::string target = text("--gpu-architecture=sm_{}", device.architecture);
  const std::string code =
      backend::cached_code(text("NVRTC {}.{} {}\n{}", major, minor, target, source),
                           [&] { return compile(nvrtc, source, target); });
  Handle module = nullptr;
  device.driver.load_module(&module, code.data());
  return device.own(module, device.driver.unload_module);
}

}  // namespace tenfold::cuda

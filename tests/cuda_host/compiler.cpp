// NVRTC's interface. A source must first pass the real NVRTC. Its "cubin" is then the host's shared
// library of the same source, after the library's length.
//
// TENFOLD_TEST_NVRTC names the real one's file, or is empty to leave it out.
#include <dlfcn.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

extern char** environ;  // NOLINT(readability-redundant-declaration): not every libc declares it.

namespace {

namespace fs = std::filesystem;

struct Program {
  std::string source, log, code;
};

struct Folder {
  Folder() : path((fs::temp_directory_path() / "tenfold-XXXXXX").string()) { mkdtemp(path.data()); }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() { fs::remove_all(path); }

  std::string path;
};

template <class... Arguments>
int call(void* library, const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name))(arguments...);
}

/// Only as far as PTX, and unoptimised, which is several times faster.
bool passes_nvrtc(Program& program, std::vector<const char*> options) {
  const char* named = std::getenv("TENFOLD_TEST_NVRTC");
  void* nvrtc = named && !*named ? nullptr : dlopen(named ? named : "libnvrtc.so.13", RTLD_LAZY);
  if (!nvrtc) {
    program.log = "TENFOLD_TEST_NVRTC cannot be opened";
    return !named || !*named;
  }
  options[0] = "--gpu-architecture=compute_90";
  options.push_back("--Ofast-compile=max");
  void* real = nullptr;
  call(nvrtc, "nvrtcCreateProgram", &real, program.source.c_str(), "tenfold.cu", 0, nullptr,
       nullptr);
  const int status = call(nvrtc, "nvrtcCompileProgram", real, int(options.size()), options.data());
  size_t size = 0;
  call(nvrtc, "nvrtcGetProgramLogSize", real, &size);
  program.log.resize(size);
  call(nvrtc, "nvrtcGetProgramLog", real, program.log.data());
  call(nvrtc, "nvrtcDestroyProgram", &real);
  return status == 0;
}

bool compile_for_host(Program& program) {
  const Folder folder;
  const std::string input = folder.path + "/kernels.cpp", output = folder.path + "/kernels.so";
  std::ofstream(input) << program.source;
  std::array<const char*, 15> command{
      HOST_COMPILER,  "-std=c++17",        "-w",       "-shared",    "-fPIC",       "-nostdlib",
      "-fwrapv",      "-ffp-contract=off", "-include", HOST_PRELUDE, input.c_str(), "-o",
      output.c_str(), "-fno-exceptions"};
  pid_t child = 0;
  int status = 1;
  if (posix_spawn(&child, command[0], nullptr, nullptr, const_cast<char**>(command.data()),
                  environ) == 0) {
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
  }
  program.log = "the host's compiler failed";
  std::ostringstream library;
  library << std::ifstream(output, std::ios::binary).rdbuf();
  const size_t size = library.view().size();
  program.code.assign(reinterpret_cast<const char*>(&size), sizeof size).append(library.view());
  return status == 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int nvrtcVersion(int* major, int* minor) { return *major = *minor = 0; }

int nvrtcCreateProgram(Program** program, const char* source, const char*, int, void*, void*) {
  *program = new Program{source};
  return 0;
}

int nvrtcDestroyProgram(Program** program) {
  delete *program;
  return 0;
}

int nvrtcCompileProgram(Program* program, int count, const char** options) {
  return passes_nvrtc(*program, {options, options + count}) && compile_for_host(*program) ? 0 : 6;
}

int nvrtcGetProgramLogSize(Program* program, size_t* size) {
  *size = program->log.size();
  return 0;
}

int nvrtcGetProgramLog(Program* program, char* log) {
  std::ranges::copy(program->log, log);
  return 0;
}

int nvrtcGetCUBINSize(Program* program, size_t* size) {
  *size = program->code.size();
  return 0;
}

int nvrtcGetCUBIN(Program* program, char* code) {
  std::ranges::copy(program->code, code);
  return 0;
}

int cuModuleLoadData(void** module, const char* code) {
  size_t size = 0;
  std::memcpy(&size, code, sizeof size);
  const Folder folder;
  const std::string path = folder.path + "/kernels.so";
  std::ofstream(path, std::ios::binary) << std::string_view(code + sizeof size, size);
  *module = dlopen(path.c_str(), RTLD_NOW);
  return *module ? 0 : 200;
}

int cuModuleUnload(void* module) { return dlclose(module); }

int cuModuleGetFunction(void** function, void* module, const char* name) {
  *function = dlsym(module, name);
  return *function ? 0 : 500;
}
}
// NOLINTEND(readability-identifier-naming)

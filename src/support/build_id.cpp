#include "support/build_id.h"

#include <dlfcn.h>

#ifdef __APPLE__
#include <mach-o/loader.h>
#else
#include <link.h>
#endif

#include <span>

namespace tenfold {
namespace {

#ifdef __APPLE__
std::string_view find_id(const char* image) {
  const auto* header = reinterpret_cast<const mach_header_64*>(image);
  const char* next = image + sizeof *header;
  for (uint32_t i = 0; i < header->ncmds; ++i) {
    const auto* command = reinterpret_cast<const uuid_command*>(next);
    if (command->cmd == LC_UUID)
      return {reinterpret_cast<const char*>(command->uuid), sizeof command->uuid};
    next += command->cmdsize;
  }
  return {};
}
#else
std::string_view find_id(const char* image) {
  const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(image);
  const auto* segments = reinterpret_cast<const ElfW(Phdr)*>(image + header->e_phoff);
  const auto padded = [](size_t size) { return (size + 3) & ~size_t{3}; };
  for (const auto& segment : std::span(segments, header->e_phnum)) {
    if (segment.p_type != PT_NOTE) continue;
    const char* next = image + segment.p_vaddr;
    for (const char* end = next + segment.p_memsz; next + sizeof(ElfW(Nhdr)) <= end;) {
      const auto* note = reinterpret_cast<const ElfW(Nhdr)*>(next);
      const char* content = next + sizeof *note + padded(note->n_namesz);
      if (note->n_type == NT_GNU_BUILD_ID) return {content, note->n_descsz};
      next = content + padded(note->n_descsz);
    }
  }
  return {};
}
#endif

}  // namespace

std::string_view build_id() {
  Dl_info library;
  if (dladdr(reinterpret_cast<void*>(&find_id), &library) == 0) return {};
  return find_id(static_cast<const char*>(library.dli_fbase));
}

}  // namespace tenfold

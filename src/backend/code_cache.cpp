#include "backend/code_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "support/build_id.h"
#include "support/hash.h"
#include "support/text.h"

namespace tenfold::backend {
namespace {

namespace fs = std::filesystem;

constexpr size_t kDigestLength = 32;
/// An entry goes into the subfolder named by its first digit. Each has an equal share of the
/// bound, so making room lists one of them only.
constexpr std::string_view kDigits = "0123456789abcdef";
constexpr std::string_view kExtension = ".code";
constexpr uint64_t kDefaultMegabytes = 128;
constexpr uint64_t kDiskBlock = 4096;
constexpr size_t kBytesInMemory = size_t{4} << 20;
constexpr size_t kEntriesInMemory = 256;

std::atomic<uint64_t> memory_hits, disk_hits, misses;

/// It never waits for its lock, since after a fork the holder may not exist.
class RecentCode {
 public:
  std::optional<std::string> find(const std::string& name) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return {};
    const auto found = std::ranges::find(entries_, name, &Entry::name);
    if (found == entries_.end()) return {};
    entries_.splice(entries_.begin(), entries_, found);
    return found->code;
  }

  void add(const std::string& name, const std::string& code) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || code.size() > kBytesInMemory) return;
    entries_.push_front({name, code});
    bytes_ += code.size();
    while (bytes_ > kBytesInMemory || entries_.size() > kEntriesInMemory) {
      bytes_ -= entries_.back().code.size();
      entries_.pop_back();
    }
  }

  void clear() {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return;
    entries_.clear();
    bytes_ = 0;
  }

 private:
  struct Entry {
    std::string name, code;
  };

  std::mutex mutex_;
  /// The most recently used comes first.
  std::list<Entry> entries_;
  size_t bytes_ = 0;
};

RecentCode& recent_code() {
  // Never destroyed, as other threads may still compile while the process exits.
  static auto* const recent = new RecentCode;
  return *recent;
}

const char* setting(const char* name) {
  const char* value = std::getenv(name);
  return value && *value ? value : nullptr;
}

fs::path cache_folder() {
#ifdef __APPLE__
  constexpr const char* kCachesAtHome = "Library/Caches";
#else
  constexpr const char* kCachesAtHome = ".cache";
#endif
  if (const char* folder = setting("TENFOLD_CACHE_DIR")) return folder;
  if (const char* caches = setting("XDG_CACHE_HOME")) return fs::path(caches) / "tenfold";
  if (const char* home = setting("HOME")) return fs::path(home) / kCachesAtHome / "tenfold";
  return {};
}

uint64_t largest_bytes() {
  const char* megabytes = setting("TENFOLD_CACHE_MB");
  if (!megabytes) return kDefaultMegabytes << 20;
  const std::string_view digits = megabytes;
  if (digits.size() > 9 || digits.find_first_not_of("0123456789") != std::string_view::npos) {
    fail(ErrorKind::Value, "TENFOLD_CACHE_MB must be a whole number of megabytes, but is {}",
         in_quotes(megabytes));
  }
  return uint64_t{std::strtoul(megabytes, nullptr, 10)} << 20;
}

uint64_t in_whole_blocks(uint64_t bytes) {
  return (bytes + kDiskBlock - 1) / kDiskBlock * kDiskBlock;
}

struct StoredFile {
  fs::path path;
  uint64_t bytes;
  fs::file_time_type used;
};

/// Unfinished files too, so that what a killed process left is counted and in time removed.
std::vector<StoredFile> files_in(const fs::path& subfolder) {
  std::vector<StoredFile> files;
  std::error_code error;
  for (fs::directory_iterator next(subfolder, error), end; next != end; next.increment(error)) {
    const std::string name = next->path().filename().string();
    if (name.find_first_not_of(kDigits) != kDigestLength ||
        name.compare(kDigestLength, kExtension.size(), kExtension) != 0)
      continue;
    std::error_code gone;
    const uint64_t bytes = next->file_size(gone);
    if (!gone) files.push_back({next->path(), in_whole_blocks(bytes), next->last_write_time(gone)});
  }
  return files;
}

std::vector<StoredFile> all_files(const fs::path& folder) {
  std::vector<StoredFile> files;
  if (folder.empty()) return files;
  for (const char digit : kDigits)
    std::ranges::move(files_in(folder / std::string{digit}), std::back_inserter(files));
  return files;
}

void keep_newest(const fs::path& subfolder, uint64_t room) {
  std::vector<StoredFile> files = files_in(subfolder);
  std::ranges::sort(files, std::greater{}, &StoredFile::used);
  uint64_t total = 0;
  for (const StoredFile& file : files) {
    total += file.bytes;
    if (total > room) unlink(file.path.c_str());
  }
}

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

/// A file holds a checksum of its name and its code, and then the code.
class DiskEntry {
 public:
  DiskEntry(const fs::path& folder, const std::string& name, uint64_t room)
      : name_(name),
        path_(folder / name.substr(0, 1) / (name + std::string(kExtension))),
        room_(room) {}

  std::optional<std::string> read() const {
    const int descriptor = open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0) return {};
    const File file(fdopen(descriptor, "rb"));
    struct stat status{};
    // This code will run, so nobody else may have been able to write it.
    if (!file || fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0)
      return {};
    const auto size = static_cast<size_t>(status.st_size);
    if (size < kDigestLength || size > room_) return {};
    std::string content(size, '\0');
    if (std::fread(content.data(), 1, size, file.get()) != size) return {};
    std::string code = content.substr(kDigestLength);
    if (!content.starts_with(checksum(code))) return {};
    futimens(descriptor, nullptr);
    return code;
  }

  /// Readers see all of an entry or none. No sync is needed: a crash fails the checksum.
  void write(const std::string& code) const {
    const std::string content = checksum(code) + code;
    if (in_whole_blocks(content.size()) > room_) return;
    fs::path folder;
    for (const fs::path& part : path_.parent_path()) mkdir((folder /= part).c_str(), S_IRWXU);
    keep_newest(folder, room_ - in_whole_blocks(content.size()));

    std::string unfinished = path_.string() + ".XXXXXX";
    const int descriptor = mkostemp(unfinished.data(), O_CLOEXEC);
    if (descriptor < 0) return;
    const bool whole = ::write(descriptor, content.data(), content.size()) == std::ssize(content);
    if (close(descriptor) != 0 || !whole || std::rename(unfinished.c_str(), path_.c_str()) != 0)
      unlink(unfinished.c_str());
  }

 private:
  std::string checksum(const std::string& code) const { return digest(name_ + code); }

  std::string name_;
  fs::path path_;
  uint64_t room_;
};

}  // namespace

std::string cached_code(std::string_view key, const std::function<std::string()>& generate) {
  const std::string name = digest(digest(key).append(build_id()));
  if (auto code = recent_code().find(name)) {
    ++memory_hits;
    return std::move(*code);
  }
  const fs::path folder = cache_folder();
  const bool uses_disk = !folder.empty() && !build_id().empty();
  const DiskEntry entry(folder, name, uses_disk ? largest_bytes() / kDigits.size() : 0);
  std::optional<std::string> code = entry.read();
  ++(code ? disk_hits : misses);
  if (!code) {
    code = generate();
    entry.write(*code);
  }
  recent_code().add(name, *code);
  return std::move(*code);
}

CacheStatus cache_status() {
  CacheStatus status{
      cache_folder().string(), 0, 0, largest_bytes(), memory_hits, disk_hits, misses};
  for (const StoredFile& file : all_files(status.folder)) {
    ++status.entries;
    status.bytes += file.bytes;
  }
  return status;
}

void clear_cache() {
  recent_code().clear();
  for (const StoredFile& file : all_files(cache_folder())) {
    std::error_code error;
    fs::remove(file.path, error);
    if (error) fail(ErrorKind::Value, "cannot remove {}: {}", file.path.string(), error.message());
  }
}

}  // namespace tenfold::backend

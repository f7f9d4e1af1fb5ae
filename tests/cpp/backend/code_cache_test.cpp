#include "backend/code_cache.h"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include "support/build_id.h"
#include "tenfold/error.h"

namespace tenfold::backend {
namespace {

namespace fs = std::filesystem;

std::string code_of(const std::string& key) { return std::string(5000, key.back()) + key; }

/// Whether the code had to be generated. It is checked either way.
bool generates(const std::string& key) {
  bool generated = false;
  const std::string code = cached_code(key, [&] {
    generated = true;
    return code_of(key);
  });
  if (code != code_of(key)) throw std::runtime_error("wrong code for " + key);
  return generated;
}

pid_t start_child(const std::function<bool()>& work) {
  const pid_t child = fork();
  if (child != 0) return child;
  try {
    _exit(work() ? 0 : 1);
  } catch (...) {
    _exit(2);
  }
}

/// The wait status, which is 0 if the child's work gave true.
int status_of(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

/// A child leaves this process's memory as it was, so only the disk carries anything over.
bool holds_in_child(const std::function<bool()>& work) { return status_of(start_child(work)) == 0; }

class CodeCache : public testing::Test {
 protected:
  void SetUp() override {
    root_ = fs::path(testing::TempDir()) / ("tenfold-cache-" + std::to_string(getpid()));
    folder_ = root_ / "nested" / "cache";
    setenv("TENFOLD_CACHE_DIR", folder_.c_str(), 1);
    unsetenv("TENFOLD_CACHE_MB");
    clear_cache();
  }
  void TearDown() override { fs::remove_all(root_); }

  std::vector<fs::path> files() const {
    std::vector<fs::path> found;
    for (const auto& entry : fs::recursive_directory_iterator(folder_)) {
      if (entry.is_regular_file()) found.push_back(entry.path());
    }
    return found;
  }

  fs::path root_, folder_;
};

TEST_F(CodeCache, KnowsItsBuild) { EXPECT_GE(build_id().size(), 8U); }

TEST_F(CodeCache, ServesALaterProcess) {
  EXPECT_TRUE(holds_in_child([] { return generates("a"); }));
  EXPECT_FALSE(generates("a"));
  EXPECT_TRUE(generates("b"));
  EXPECT_EQ(cache_status().entries, 2U);
}

TEST_F(CodeCache, IsPrivate) {
  generates("a");
  EXPECT_EQ(fs::status(folder_).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(files().at(0)).permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(CodeCache, ReplacesAnEntryThatItCannotTrust) {
  const std::function<void(const fs::path&)> damages[] = {
      [](const fs::path& file) { fs::resize_file(file, 0); },
      [](const fs::path& file) { fs::resize_file(file, 100); },
      [](const fs::path& file) { fs::resize_file(file, 1 << 30); },
      [](const fs::path& file) { std::fstream(file).seekp(999).put('!'); },
      [](const fs::path& file) {
        fs::permissions(file, fs::perms::others_write, fs::perm_options::add);
      }};
  ASSERT_TRUE(holds_in_child([] { return generates("a"); }));
  for (const auto& damage : damages) {
    damage(files().at(0));
    EXPECT_TRUE(holds_in_child([] { return generates("a"); }));
    EXPECT_TRUE(holds_in_child([] { return !generates("a"); }));
  }
}

TEST_F(CodeCache, RefusesAnEntryUnderAnotherName) {
  ASSERT_TRUE(holds_in_child([] { return generates("a") && generates("b"); }));
  fs::copy_file(files().at(0), files().at(1), fs::copy_options::overwrite_existing);
  EXPECT_NE(generates("a"), generates("b"));
}

TEST_F(CodeCache, WorksInMemoryWhereNothingCanBeWritten) {
  fs::create_directories(root_);
  std::ofstream(root_ / "nested") << "a file where the folder should be";
  EXPECT_TRUE(generates("a"));
  EXPECT_FALSE(generates("a"));
  EXPECT_EQ(cache_status().entries, 0U);
}

TEST_F(CodeCache, LeavesNothingOnAFullDisk) {
  EXPECT_TRUE(holds_in_child([] {
    const rlimit small{1000, 1000};
    return setrlimit(RLIMIT_FSIZE, &small) == 0 && generates("a");
  }));
  EXPECT_TRUE(files().empty());
}

TEST_F(CodeCache, StaysWithinItsBound) {
  setenv("TENFOLD_CACHE_MB", "1", 1);
  for (int i = 0; i < 600; ++i) generates(std::to_string(i));
  EXPECT_LE(cache_status().bytes, 1U << 20);
  EXPECT_GT(cache_status().bytes, 1U << 19);
  EXPECT_FALSE(generates("599"));
  EXPECT_TRUE(generates("0"));
  setenv("TENFOLD_CACHE_MB", "much", 1);
  EXPECT_THROW(generates("a"), Error);
}

TEST_F(CodeCache, ClearsOnlyItsOwnFiles) {
  generates("a");
  const fs::path entry = files().at(0), other = entry.parent_path() / "notes.txt";
  fs::copy_file(entry, entry.string() + ".unfini");
  std::ofstream(other) << "the user's";
  clear_cache();
  EXPECT_EQ(files(), std::vector{other});
  EXPECT_TRUE(generates("a"));
}

bool churn() {
  for (int i = 0; i < 900; ++i) generates(std::to_string(i % 300));
  return true;
}

TEST_F(CodeCache, OutlivesRacesAndKills) {
  setenv("TENFOLD_CACHE_MB", "1", 1);
  const pid_t first = start_child(churn), second = start_child(churn);
  for (int i = 1; i <= 20; ++i) {
    const pid_t victim = start_child(churn);
    std::this_thread::sleep_for(std::chrono::microseconds(300 * i));
    kill(victim, SIGKILL);
    EXPECT_EQ(WEXITSTATUS(status_of(victim)), 0);
  }
  std::thread beside(churn);
  EXPECT_TRUE(churn());
  beside.join();
  EXPECT_EQ(status_of(first), 0);
  EXPECT_EQ(status_of(second), 0);
}

}  // namespace
}  // namespace tenfold::backend

#pragma once

#include <functional>
#include <future>
#include <vector>

using Work = std::vector<std::function<void()>>;

/// Work waits here until the host does, so a result that is read too early is wrong.
struct Stream {
  Work queued, recorded;
  std::future<int> running;
  bool is_recording = false;

  int add(std::function<void()> work) {
    (is_recording ? recorded : queued).push_back(std::move(work));
    return 0;
  }
};

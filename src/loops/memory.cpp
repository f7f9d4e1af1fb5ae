#include "loops/memory.h"

#include <algorithm>
#include <limits>
#include <map>

#include "support/memory.h"
#include "support/text.h"

namespace tenfold::loops {
namespace {

struct Lifetime {
  int64_t first = std::numeric_limits<int64_t>::max();
  int64_t last = -1;

  void include(int64_t time) {
    first = std::min(first, time);
    last = std::max(last, time);
  }
};

class Lifetimes {
 public:
  explicit Lifetimes(const Program& program) : spans(program.buffers.size()) {
    for (const Program::Symbol& symbol : program.symbols) spans[symbol.buffer].include(0);
    walk(program.body);
    // What is alive at an edge of a loop is alive from one step to the next, so throughout.
    for (const auto& [loop, buffers] : loops_) {
      for (const BufferId buffer : buffers) {
        Lifetime& span = spans[buffer];
        if (span.first > loop.first && span.last < loop.last) continue;
        span.include(loop.first);
        span.include(loop.last);
      }
    }
  }

  std::vector<Lifetime> spans;

 private:
  void touch(const Statement& statement) {
    ++now_;
    for (const Use& use : uses_of(statement)) {
      spans[use.buffer].include(now_);
      touched_.push_back(use.buffer);
    }
  }

  void walk(const Block& block) {
    for (const Statement& statement : block) {
      touch(statement);
      if (const auto* branch = std::get_if<Branch>(&statement.node)) {
        walk(branch->if_true);
        walk(branch->if_false);
      } else if (const auto* loop = std::get_if<Loop>(&statement.node)) {
        const int64_t start = now_;
        const auto first_inside = std::ssize(touched_);
        walk(loop->body);
        touch(statement);
        loops_.push_back({{start, now_}, {touched_.begin() + first_inside, touched_.end()}});
      }
    }
  }

  int64_t now_ = 0;
  std::vector<BufferId> touched_;
  std::vector<std::pair<Lifetime, std::vector<BufferId>>> loops_;
};

/// First fit, in a space that grows at its end.
class Arena {
 public:
  int64_t take(int64_t size) {
    const auto gap = std::ranges::find_if(gaps_, [&](const auto& g) { return g.second >= size; });
    int64_t start = end_;
    if (gap != gaps_.end()) {
      start = gap->first;
      if (gap->second > size) gaps_[start + size] = gap->second - size;
      gaps_.erase(gap);
    } else if (__builtin_add_overflow(end_, size, &end_)) {
      fail(ErrorKind::Memory, "the function's intermediate arrays are too big");
    }
    peak_ = std::max(peak_, end_);
    return start;
  }

  void give_back(int64_t start, int64_t size) {
    if (auto next = gaps_.extract(start + size)) size += next.mapped();
    if (auto before = gaps_.lower_bound(start); before != gaps_.begin()) {
      if (--before; before->first + before->second == start) {
        start = before->first;
        size += before->second;
        gaps_.erase(before);
      }
    }
    if (start + size == end_) {
      end_ = start;
    } else {
      gaps_[start] = size;
    }
  }

  size_t peak() const { return static_cast<size_t>(peak_); }

 private:
  std::map<int64_t, int64_t> gaps_;
  int64_t end_ = 0, peak_ = 0;
};

int64_t footprint(const Buffer& buffer) {
  if (!buffer.size) return 1;
  const size_t bytes = bytes_for(buffer.dtype, {&*buffer.size, 1});
  return static_cast<int64_t>(align_up(std::clamp<size_t>(bytes, 1, size_t{1} << 62)));
}

}  // namespace

MemoryPlan plan_memory(const Program& program, const std::vector<bool>& in_registers) {
  const std::vector<Lifetime> spans = Lifetimes(program).spans;
  struct Event {
    int64_t time;
    bool ends;
    size_t buffer;
    auto operator<=>(const Event&) const = default;
  };
  std::vector<Event> events;
  for (size_t id = 0; id < spans.size(); ++id) {
    const Buffer& buffer = program.buffers[id];
    if (buffer.kind == Buffer::Kind::Temporary && buffer.dtype != DType::Object &&
        !in_registers[id] && spans[id].last >= 0) {
      events.push_back({spans[id].first, false, id});
      events.push_back({spans[id].last, true, id});
    }
  }
  std::sort(events.begin(), events.end());

  MemoryPlan plan;
  plan.offsets.assign(spans.size(), MemoryPlan::kAbsent);
  plan.slots = plan.offsets;
  Arena workspace, slots;
  for (const auto& [time, ends, id] : events) {
    const Buffer& buffer = program.buffers[id];
    Arena& arena = buffer.size ? workspace : slots;
    int64_t& start = (buffer.size ? plan.offsets : plan.slots)[id];
    if (ends) {
      arena.give_back(start, footprint(buffer));
    } else {
      start = arena.take(footprint(buffer));
    }
  }
  plan.workspace_bytes = workspace.peak();
  plan.slot_count = slots.peak();
  return plan;
}

}  // namespace tenfold::loops

#include "backend/cuda/schedule/schedule.h"

#include <algorithm>
#include <bit>

#include "backend/cuda/schedule/constants.h"
#include "support/memory.h"
#include "support/overloaded.h"
#include "support/text.h"

namespace tenfold::cuda {
namespace {

using namespace loops;

/// The compiler's time grows faster than a kernel's size, and its arguments are bounded.
constexpr size_t kLargestLaunch = 4000;
constexpr int64_t kMostBlockThreads = 512;
constexpr int64_t kLargestLocalBytes = 32 << 10;
/// Up to this size, a block moves a mailbox's half sooner than the copy engine does.
constexpr int64_t kLargestCarriedBytes = 128 << 10;
constexpr int64_t kLargestMailboxItem = 1 << 20;
/// A thread moves this much of a mailbox at once.
constexpr int64_t kPacketBytes = 16;
constexpr int64_t kMostRecordedCalls = 4096;

template <class Test>
bool holds_throughout(const Statement& statement, const Test& test) {
  bool holds = true;
  const std::span only(&statement, 1);
  for_each_statement(only, [&](const Statement& part) { holds = holds && test(part); });
  return holds;
}

bool fits_width(const Statement& statement, Width widest) {
  return holds_throughout(statement, [&](const Statement& part) {
    return std::visit(
        Overloaded{[&](const Kernel& kernel) { return width_of(kernel) <= widest; },
                   [](const Check&) { return true; }, [](const Loop&) { return true; },
                   [](const Branch&) { return true; }, [](const auto&) { return false; }},
        part.node);
  });
}

size_t code_size(const Statement& statement) {
  size_t size = 0;
  holds_throughout(statement, [&](const Statement& part) {
    const auto* kernel = std::get_if<Kernel>(&part.node);
    return (size += 8 + (kernel ? kernel->exprs.size() + 8 * kernel->sinks.size() : 0)) > 0;
  });
  return size;
}

void separate_all_reductions(Block& block) {
  Block result;
  for (Statement& statement : block) {
    if (auto* kernel = std::get_if<Kernel>(&statement.node)) {
      for (Kernel& part : separate_reductions(std::move(*kernel)))
        result.push_back({std::move(part)});
      continue;
    }
    if (auto* loop = std::get_if<Loop>(&statement.node)) separate_all_reductions(loop->body);
    if (auto* branch = std::get_if<Branch>(&statement.node)) {
      separate_all_reductions(branch->if_true);
      separate_all_reductions(branch->if_false);
    }
    result.push_back(std::move(statement));
  }
  block = std::move(result);
}

Statement count_step(BufferId index, ir::Combine combine, int64_t value) {
  const Expr number{.kind = Expr::Kind::Constant, .dtype = DType::Int64, .immediate = value};
  return {Kernel{.exprs = {number}, .sinks = {{{index}, 0, combine}}}};
}

/// The calls that a block makes, if its course is the same on every run.
std::optional<int64_t> fixed_calls(const Block& block) {
  int64_t calls = 0;
  for (const Statement& statement : block) {
    const auto* call = std::get_if<Call>(&statement.node);
    const auto* loop = std::get_if<Loop>(&statement.node);
    const auto has_fixed_shape = [](const Argument& argument) {
      return std::ranges::all_of(argument.shape, &Count::is_constant);
    };
    if (call && dynamic_cast<const DeviceWork*>(call->routine.get()) &&
        std::ranges::all_of(call->arguments, has_fixed_shape)) {
      ++calls;
      continue;
    }
    if (!loop || !loop->count.is_constant() || loop->stop.buffer != kNone) return std::nullopt;
    const auto inner = fixed_calls(loop->body);
    if (!inner || std::max(*inner, loop->count.factor) > kMostRecordedCalls) return std::nullopt;
    calls += *inner * loop->count.factor;
  }
  return calls;
}

/// Turns the statements of one block into those of the host.
class Grouper {
 public:
  explicit Grouper(Schedule& schedule) : schedule_(schedule) {}

  /// Makes sure that the statements added next go into a launch of one block, and returns that.
  Launch& open_launch() {
    if (!open_) {
      open_ = &add_launch();
      filled_ = 0;
    }
    return *open_;
  }

  void add(Statement statement) {
    if (fits_width(statement, Width::Block)) {
      const size_t size = code_size(statement);
      if (open_ && filled_ > 0 && filled_ + size > kLargestLaunch) open_ = nullptr;
      open_launch().body.push_back(std::move(statement));
      filled_ += size;
      return;
    }
    if (auto* loop = std::get_if<Loop>(&statement.node)) {
      add(count_step(loop->index, ir::Combine::Set, 0));
      loop->body.push_back(count_step(loop->index, ir::Combine::Add, 1));
      regroup(loop->body);
    } else if (auto* branch = std::get_if<Branch>(&statement.node)) {
      regroup(branch->if_true);
      regroup(branch->if_false);
    }
    open_ = nullptr;
    if (std::holds_alternative<Kernel>(statement.node)) return add_large(std::move(statement));
    result_.push_back(std::move(statement));
  }

  Block finish() { return std::move(result_); }

 private:
  void regroup(Block& block) {
    Grouper inner(schedule_);
    for (Statement& statement : block) inner.add(std::move(statement));
    block = inner.finish();
  }

  Launch& add_launch() {
    const auto& launch = schedule_.launches.emplace_back(std::make_shared<Launch>());
    launch->number = schedule_.launches.size() - 1;
    result_.push_back({Call{launch}});
    return *launch;
  }

  void add_large(Statement statement) {
    Launch& launch = add_launch();
    std::vector<Kernel> merges;
    launch.grid =
        map_to_grid(std::get<Kernel>(statement.node), schedule_.program, schedule_.limits, merges);
    launch.body.push_back(std::move(statement));
    for (Kernel& merge : merges) add({std::move(merge)});
  }

  Schedule& schedule_;
  Block result_;
  Launch* open_ = nullptr;
  size_t filled_ = 0;
};

size_t most_details(const Block& block) {
  size_t most = 0;
  for_each_statement(block, [&](const Statement& statement) {
    const auto* check = std::get_if<Check>(&statement.node);
    if (check) most = std::max(most, check->details.size());
  });
  return most;
}

/// Which buffers kernels and the device's libraries touch.
std::vector<bool> touched_by_device(const Program& program) {
  std::vector<bool> touched(program.buffers.size());
  for_each_statement(program.body, [&](const Statement& statement) {
    const auto* call = std::get_if<Call>(&statement.node);
    if ((call && !dynamic_cast<const DeviceWork*>(call->routine.get())) ||
        std::holds_alternative<Allocate>(statement.node) ||
        std::holds_alternative<CopyObject>(statement.node)) {
      return;
    }
    for (const Use& use : uses_of(statement)) touched[use.buffer] = true;
  });
  return touched;
}

Mailbox lay_out_mailbox(const Program& program, const std::vector<bool>& is_on_device) {
  Mailbox mailbox;
  mailbox.offsets.assign(program.buffers.size(), Mailbox::kAbsent);
  size_t end = align_up(8 * (Mailbox::kFirstDetail + most_details(program.body)), 128);
  const auto place = [&](BufferId id) {
    const Buffer& buffer = program.buffers[id];
    const auto element = static_cast<int64_t>(size_of(buffer.dtype));
    if (!is_on_device[id] || !buffer.size || *buffer.size > kLargestMailboxItem / element) return;
    mailbox.offsets[id] = static_cast<int64_t>(end);
    end = align_up(end + *buffer.size * element, kPacketBytes);
  };
  const auto place_all = [&](Buffer::Kind kind) {
    for (BufferId id = 0; id < std::ssize(program.buffers); ++id) {
      if (program.buffers[id].kind == kind) place(id);
    }
    return static_cast<int64_t>(end);
  };
  mailbox.inputs = static_cast<int64_t>(end);
  for (const Program::Symbol& symbol : program.symbols) place(symbol.buffer);
  mailbox.outputs = place_all(Buffer::Kind::Input);
  mailbox.end = place_all(Buffer::Kind::Output);
  return mailbox;
}

/// Fills in what follows from a launch's statements.
void survey(Launch& launch, Schedule& schedule) {
  const Mailbox& mailbox = schedule.mailbox;
  int64_t widest = std::max(launch.receives ? mailbox.outputs - mailbox.inputs : 0,
                            launch.sends ? mailbox.end - mailbox.outputs : 0) /
                   kPacketBytes;
  std::set<BufferId> used;
  for_each_statement(launch.body, [&](const Statement& statement) {
    for (const Use& use : uses_of(statement)) used.insert(use.buffer);
    if (const auto* kernel = std::get_if<Kernel>(&statement.node)) {
      for (const Sink& sink : kernel->sinks) launch.written.insert(sink.address.buffer);
      widest = std::max(widest, kernel->points().value_or(0));
    } else if (const auto* loop = std::get_if<Loop>(&statement.node)) {
      launch.written.insert(loop->index);
      schedule.has_long_loop |= polls(*loop);
    } else if (const auto* check = std::get_if<Check>(&statement.node)) {
      schedule.checks.push_back(check);
    }
  });
  launch.threads = static_cast<int>(
      std::bit_ceil<uint64_t>(std::clamp<int64_t>(widest, kWarp, kMostBlockThreads)));
  if (launch.grid) {
    launch.threads = launch.grid->threads;
    launch.written.insert(launch.grid->partials.begin(), launch.grid->partials.end());
    for (const PrivateCopy& copy : launch.grid->copies) launch.written.insert(copy.partials);
    launch.written.erase(kNone);
  }
  used.insert(launch.written.begin(), launch.written.end());
  launch.buffers.assign(used.begin(), used.end());
}

/// Moves the smallest of the temporaries that no other statement uses to shared memory.
void choose_locals(Launch& launch, const Program& program, const std::vector<int>& users) {
  std::set<BufferId> scattered;
  for_each_statement(launch.body, [&](const Statement& statement) {
    const auto* kernel = std::get_if<Kernel>(&statement.node);
    // Atomic sums are instructions only in device memory.
    if (!kernel || is_serial(statement)) return;
    for (const Sink& sink : kernel->sinks) {
      if (sink.is_indexed) scattered.insert(sink.address.buffer);
    }
  });
  std::set<std::pair<int64_t, BufferId>> candidates;
  for (const BufferId id : launch.buffers) {
    const Buffer& buffer = program.buffers[id];
    if (users[id] == 1 && buffer.kind == Buffer::Kind::Temporary && !scattered.contains(id) &&
        buffer.size && *buffer.size <= kLargestLocalBytes) {
      candidates.emplace(align_up(std::max<int64_t>(*buffer.size, 1) * size_of(buffer.dtype), 8),
                         id);
    }
  }
  int64_t filled = 0;
  for (const auto& [bytes, id] : candidates) {
    if ((filled += bytes) > kLargestLocalBytes) break;
    launch.locals.push_back(id);
    std::erase(launch.buffers, id);
  }
}

/// To the memory plan, a launch is then one call, so none of its buffers overlap.
void declare_buffers(Schedule& schedule) {
  Program& program = schedule.program;
  std::vector<int> users(program.buffers.size());
  for (const Program::Symbol& symbol : program.symbols) ++users[symbol.buffer];
  for_each_statement(program.body, [&](const Statement& statement) {
    for (const Use& use : uses_of(statement)) ++users[use.buffer];
  });
  for (const auto& launch : schedule.launches) {
    for (const BufferId id : launch->buffers) ++users[id];
  }
  for (const auto& launch : schedule.launches) {
    if (!launch->grid) choose_locals(*launch, program, users);
  }
  for_each_statement(program.body, [&](Statement& statement) {
    auto* call = std::get_if<Call>(&statement.node);
    const auto* launch = call ? dynamic_cast<const Launch*>(call->routine.get()) : nullptr;
    if (!launch) return;
    for (const BufferId id : launch->buffers) {
      if (launch->written.contains(id)) {
        call->results.push_back({id});
      } else {
        call->arguments.push_back({{id}, program.buffers[id].dtype});
      }
    }
  });
}

}  // namespace

void DeviceWork::run(std::span<const ArrayView>, ir::Results&) const {
  fail(ErrorKind::Internal, "{} cannot run on the host", describe());
}

std::string Launch::describe() const {
  if (!grid) return text("GPU kernel {}: one block of {} threads", number, threads);
  const auto note = [&](bool holds, const char* words) { return holds ? words : ""; };
  const auto uses = [&](Method method) { return std::ranges::count(grid->methods, method) > 0; };
  return text("GPU kernel {}: {} blocks of {} threads{}{}{}", number, grid->blocks, threads,
              note(grid->shared_bytes > 0, ", scattering in shared memory"),
              note(uses(Method::Runs), ", scattering by segments"),
              note(uses(Method::InTurn), ", scattering in a fixed order"));
}

bool is_serial(const Statement& statement) { return fits_width(statement, Width::Thread); }

bool polls(const Loop& loop) {
  return !loop.count.is_constant() || loop.count.factor >= kStepsBetweenPolls;
}

Schedule::Schedule(Program lowered, const Limits& device)
    : limits(device), program(std::move(lowered)) {
  compact_constants(program);
  separate_all_reductions(program.body);
  mailbox = lay_out_mailbox(program, touched_by_device(program));

  const auto is_carried = [](int64_t bytes) { return bytes > 0 && bytes <= kLargestCarriedBytes; };
  Grouper grouper(*this);
  if (is_carried(mailbox.outputs - mailbox.inputs)) grouper.open_launch().receives = true;
  for (Statement& statement : program.body) grouper.add(std::move(statement));
  if (is_carried(mailbox.end - mailbox.outputs)) grouper.open_launch().sends = true;
  program.body = grouper.finish();
  mailbox.offsets.resize(program.buffers.size(), Mailbox::kAbsent);

  for (const auto& launch : launches) {
    launch->follows_check = !checks.empty() || has_long_loop;
    survey(*launch, *this);
  }
  // In a loop of the host, a launch also follows the later ones.
  for (const Statement& statement : program.body) {
    if (std::holds_alternative<Call>(statement.node)) continue;
    holds_throughout(statement, [&](const Statement& part) {
      const auto* call = std::get_if<Call>(&part.node);
      const auto* launch = call ? dynamic_cast<const Launch*>(call->routine.get()) : nullptr;
      if (launch) launches[launch->number]->follows_check = !checks.empty() || has_long_loop;
      return true;
    });
  }
  declare_buffers(*this);

  is_on_device = touched_by_device(program);
  std::vector<bool> is_elsewhere;
  for (size_t id = 0; id < program.buffers.size(); ++id) {
    is_elsewhere.push_back(!is_on_device[id] || mailbox.offsets[id] != Mailbox::kAbsent);
  }
  memory = plan_memory(program, is_elsewhere);
  is_fixed = fixed_calls(program.body).value_or(kMostRecordedCalls) < kMostRecordedCalls;
}

}  // namespace tenfold::cuda

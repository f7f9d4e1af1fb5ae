#include "backend/cuda/source/launch.h"

#include <algorithm>

#include "backend/cuda/source/kernel.h"
#include "backend/cuda/source/prelude.h"
#include "support/memory.h"
#include "support/overloaded.h"

namespace tenfold::cuda {
namespace {

using namespace loops;
using Statements = std::span<const Statement>;

bool may_fail(Statements statements) {
  bool found = false;
  for_each_statement(statements, [&](const Statement& statement) {
    const auto* loop = std::get_if<Loop>(&statement.node);
    found |= std::holds_alternative<Check>(statement.node) || (loop && polls(*loop));
  });
  return found;
}

class LaunchWriter {
 public:
  LaunchWriter(Writer& out, const Launch& launch, const Schedule& schedule)
      : out_(out), launch_(launch), schedule_(schedule), program_(schedule.program) {}

  void write() {
    out_.open("KERNEL({}, {}, {}, {})", kernel_name(launch_), launch_.threads,
              launch_.grid ? launch_.grid->resident_blocks : 1,
              kLeadingAddresses + launch_.buffers.size());
    declare_memory();
    if (launch_.follows_check) out_.line("if (status[{}] != 0) return;", Mailbox::kFailure);
    if (launch_.grid) {
      write_kernel(out_, std::get<Kernel>(launch_.body[0].node), *launch_.grid, program_,
                   [&](BufferId id) { return !launch_.written.contains(id); });
    } else {
      write_block_launch();
    }
    out_.close();
  }

 private:
  void declare_memory() {
    out_.line("i64* const status = (i64*)address.of[0];");
    out_.line("volatile i64* const report = (i64*)address.of[1];");
    size_t position = kLeadingAddresses;
    for (const BufferId id : launch_.buffers) {
      out_.line("{0}* const b{1} = ({0}*)address.of[{2}];", stored_type(program_.buffers[id].dtype),
                id, position++);
    }
    for (const BufferId id : launch_.locals) {
      const Buffer& buffer = program_.buffers[id];
      out_.line("__shared__ {} b{}[{}];", stored_type(buffer.dtype), id,
                std::max<int64_t>(buffer.size.value_or(1), 1));
    }
    out_.line("__shared__ u64 scratch[{}];",
              std::max<size_t>(launch_.threads, kFoldedAtOnce * kWarp));
  }

  void write_block_launch() {
    const Mailbox& mailbox = schedule_.mailbox;
    if (launch_.receives) {
      out_.line("carry<{}>(status, address.of[1], {}, {});", launch_.threads, mailbox.inputs,
                mailbox.outputs);
    }
    // No thread may still be about to read the status when the first one writes it.
    if (launch_.receives || launch_.follows_check) barrier();
    write_together(launch_.body);
    if (launch_.sends) {
      out_.line("carry<{}>(address.of[1], status, {}, {});", launch_.threads, mailbox.outputs,
                mailbox.end);
    }
  }

  void barrier() { out_.line("__syncthreads();"); }

  /// For the whole block. It ends with a barrier.
  void write_together(Statements statements) {
    while (!statements.empty()) {
      const auto serial =
          static_cast<size_t>(std::ranges::find_if_not(statements, is_serial) - statements.begin());
      if (serial > 0) {
        write_on_first_thread(statements.first(serial));
      } else {
        write_statement(statements[0], false);
      }
      statements = statements.subspan(std::max<size_t>(serial, 1));
    }
  }

  void write_on_first_thread(Statements statements) {
    out_.open("");
    out_.line("bool failed = false;");
    out_.open("if (threadIdx.x == 0) failed = [&]");
    write_inside(statements, true);
    out_.line("return false;");
    out_.close("();");
    out_.line(may_fail(statements) ? "if (__syncthreads_or(failed)) return;" : "__syncthreads();");
    out_.close();
  }

  void write_inside(Statements statements, bool is_alone) {
    if (!is_alone) return write_together(statements);
    for (const Statement& statement : statements) write_statement(statement, true);
  }

  /// `is_alone` says that one thread runs it, in a function that returns whether it failed.
  void write_statement(const Statement& statement, bool is_alone) {
    std::visit(Overloaded{[&](const Kernel& kernel) { write(kernel, is_alone); },
                          [&](const Check& check) { write(check); },
                          [&](const Loop& loop) { write(loop, is_alone); },
                          [&](const Branch& branch) { write(branch, is_alone); },
                          [](const auto&) { expect(false, "no host statement in a launch"); }},
               statement.node);
  }

  void write(const Kernel& kernel, bool is_alone) {
    const Mapping mapping =
        map_to_block(kernel, program_, is_alone ? 1 : launch_.threads, schedule_.limits);
    write_kernel(out_, kernel, mapping, program_, [&](BufferId id) {
      const Buffer::Kind kind = program_.buffers[id].kind;
      return kind == Buffer::Kind::Constant || (kind == Buffer::Kind::Input && !launch_.receives);
    });
    if (!is_alone) barrier();
  }

  void write(const Check& check) {
    const auto number = std::ranges::find(schedule_.checks, &check) - schedule_.checks.begin() + 1;
    out_.open("if (!{})", spell(check.condition));
    size_t word = Mailbox::kFirstDetail;
    for (const Count& detail : check.details) out_.line("report[{}] = {};", word++, spell(detail));
    out_.line("report[{0}] = status[{0}] = {1};", Mailbox::kFailure, number);
    out_.line("return true;");
    out_.close();
  }

  /// Defines a variable from memory that the statements after it may overwrite.
  void read_together(const char* name, const std::string& value, bool is_alone) {
    out_.line("const i64 {} = {};", name, value);
    if (!is_alone) barrier();
  }

  void write(const Branch& branch, bool is_alone) {
    out_.open("");
    read_together("holds", spell(branch.condition), is_alone);
    out_.open("if (holds)");
    write_inside(branch.if_true, is_alone);
    out_.close();
    out_.open("else");
    write_inside(branch.if_false, is_alone);
    out_.close();
    out_.close();
  }

  void write(const Loop& loop, bool is_alone) {
    const auto set_index = [&] {
      out_.line("{}b{}[0] = step;", is_alone ? "" : "if (threadIdx.x == 0) ", loop.index);
      if (!is_alone) barrier();
    };
    out_.open("");
    read_together("count", spell(loop.count), is_alone);
    out_.line("i64 step = 0;");
    set_index();
    out_.line("#pragma unroll 1");
    out_.open("while (step < count)");
    write_inside(loop.body, is_alone);
    out_.line("++step;");
    if (loop.stop.buffer != kNone) out_.line("const bool stops = {};", spell(loop.stop));
    set_index();
    if (loop.stop.buffer != kNone) out_.line("if (stops) break;");
    if (polls(loop)) {
      out_.open("if (step % {} == 0 && {}(threadIdx.x == 0 && report[{}] != 0))",
                kStepsBetweenPolls, is_alone ? "" : "__syncthreads_or", Mailbox::kInterrupt);
      out_.line("if (threadIdx.x == 0) status[{}] = -1;", Mailbox::kFailure);
      out_.line(is_alone ? "return true;" : "return;");
      out_.close();
    }
    out_.close();
    out_.close();
  }

  Writer& out_;
  const Launch& launch_;
  const Schedule& schedule_;
  const Program& program_;
};

}  // namespace

std::string kernel_name(const Launch& launch) { return text("kernel{}", launch.number); }

std::string source_of(const Schedule& schedule) {
  Writer out;
  define_helpers(out, schedule.program);
  for (const auto& launch : schedule.launches) LaunchWriter(out, *launch, schedule).write();
  return kPrelude + out.source();
}

}  // namespace tenfold::cuda

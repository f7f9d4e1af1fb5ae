#include "backend/cpu/cpu.h"

#include <array>
#include <atomic>

#include "backend/code_cache.h"
#include "backend/cpu/frame.h"
#include "backend/cpu/indexed.h"
#include "backend/cpu/jit.h"
#include "backend/cpu/segments.h"
#include "backend/cpu/split.h"
#include "backend/cpu/stopwatch.h"
#include "backend/cpu/strips.h"
#include "backend/cpu/tiles.h"
#include "backend/report.h"
#include "rewrite/triangles.h"
#include "support/text.h"
#include "support/thread_pool.h"

namespace tenfold::cpu {
namespace {

std::string code_for(const loops::Program& program, const Layout& layout, const Machine& machine) {
  const std::string key =
      text("{} {} {} {} {} {}\n{}", machine.triple, machine.processor, machine.features,
           machine.vector_bits, machine.has_fma, machine.has_avx512, to_string(program));
  return backend::cached_code(key, [&] { return generate_code(program, layout, machine); });
}

class NativeCode : public ir::Routine, public backend::Explainable {
 public:
  NativeCode(loops::Program program, const Machine& machine, int threads)
      : program_(std::move(program)),
        layout_(program_),
        machine_(machine),
        threads_(threads),
        entry_(load_code(code_for(program_, layout_, machine))) {}
  NativeCode(const NativeCode&) = delete;
  NativeCode& operator=(const NativeCode&) = delete;
  ~NativeCode() override {
    for (const IdleFrame& idle : frames_) delete idle.frame.load();
  }

  std::string describe() const override {
    if (std::getenv("TENFOLD_SHOW_ASSEMBLY"))
      return generate_code(program_, layout_, machine_, CodeForm::Assembly);
    return text("CPU code with {}-bit vectors and a workspace of {} bytes\n{}",
                machine_.vector_bits, layout_.memory.workspace_bytes, to_string(program_));
  }

  std::optional<backend::Report> explain(const Inputs& inputs) const override {
    backend::Report report{text("CPU with {}-bit vectors", machine_.vector_bits),
                           static_cast<int64_t>(layout_.memory.workspace_bytes), outline(program_)};
    if (!inputs) return report;
    report.seconds = time_stages(program_, report.stages, *inputs, [&](loops::Program timed) {
      return std::make_shared<NativeCode>(std::move(timed), machine_, threads_);
    });
    return report;
  }

  void run(std::span<const ArrayView> inputs, ir::Results& results) const override {
    // The frame leaves its slot while in use, so a call from inside a call gets another.
    struct Lease {
      std::atomic<Frame*>& slot;
      Frame* frame;
      ~Lease() { delete slot.exchange(frame, std::memory_order_acq_rel); }
    };
    std::atomic<Frame*>& slot = frames_[thread_slot()].frame;
    Lease lease{slot, slot.exchange(nullptr, std::memory_order_acquire)};
    if (!lease.frame) lease.frame = new Frame(program_, layout_, threads_);
    lease.frame->run(*entry_, inputs, results);
  }

 private:
  struct alignas(kAlignment) IdleFrame {
    std::atomic<Frame*> frame{nullptr};
  };

  loops::Program program_;
  Layout layout_;
  Machine machine_;
  int threads_;
  std::shared_ptr<const NativeFunction> entry_;
  mutable std::array<IdleFrame, kThreadSlots> frames_;
};

}  // namespace

loops::Program lower_for(const ir::Graph& graph, const Machine& machine) {
  loops::Program program = loops::lower(
      {graph.parameters, rewriting::sum_over_triangles(graph.results)}, machine.target());
  loops::for_each_block(program.body, [&](loops::Block& block) {
    join_in_tiles(block, program);
    walk_in_strips(block, machine);
  });
  loops::for_each_statement(program.body, [&](loops::Statement& statement) {
    auto* kernel = std::get_if<loops::Kernel>(&statement.node);
    if (!kernel || kernel->order.empty()) return;
    if (kernel->followers.empty()) group_into_segments(*kernel, program);
    loops::for_each_member(*kernel, [&](loops::Kernel& member) {
      mask_small_scatters(member, program);
      find_runs(member, program);
    });
  });
  split_kernels(program);
  release_unused_constants(program);
  return program;
}

backend::Executable compile(const ir::Graph& graph, const CpuOptions& options) {
  const Machine machine = Machine::host(options.vector_bits);
  return std::make_shared<NativeCode>(
      lower_for(graph, machine), machine,
      options.threads > 0 ? options.threads : default_thread_count());
}

}  // namespace tenfold::cpu

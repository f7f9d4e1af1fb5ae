#include "backend/cuda/cuda.h"

#include <mutex>

#include "backend/cuda/adapt.h"
#include "backend/cuda/frame.h"
#include "backend/cuda/source/launch.h"
#include "backend/report.h"
#include "loops/lower.h"
#include "support/text.h"

namespace tenfold::cuda {
namespace {

Schedule schedule_for(const ir::Graph& graph, const Device& device, const Options& options) {
  const loops::Target target{.is_native = [](ir::Op op, DType dtype) {
    return op == ir::Op::Scale && dtype >= DType::Float32;
  }};
  return {loops::lower(adapt(graph, device, options), target),
          {device.processors, device.shared_bytes, options.cuda.reproducible}};
}

/// A stage for each launch, and one for each call or loop that the host makes between them.
std::vector<loops::Stage> stages_of(const Schedule& schedule) {
  std::vector<loops::Stage> stages = loops::outline(schedule.program);
  for (loops::Stage& stage : stages) {
    const auto* call = std::get_if<loops::Call>(&schedule.program.body[stage.end - 1].node);
    if (!call) continue;
    const auto* launch = dynamic_cast<const Launch*>(call->routine.get());
    if (!dynamic_cast<const DeviceWork*>(call->routine.get())) stage.contents = {"on the CPU"};
    if (!launch) continue;
    stage.kind = "launch";
    stage.calls.clear();
    for (const loops::Stage& part :
         loops::outline({.buffers = schedule.program.buffers, .body = launch->body})) {
      if (part.kind != "scalars") stage.contents.push_back(part.kind + " " + part.subject);
    }
  }
  return stages;
}

class DeviceCode : public ir::Routine, public backend::Explainable {
 public:
  DeviceCode(const ir::Graph& graph, const Device& device, const Options& options)
      : schedule_(schedule_for(graph, device, options)), loaded_(schedule_, device) {}

  std::string describe() const override {
    if (std::getenv("TENFOLD_SHOW_ASSEMBLY")) return source_of(schedule_);
    std::string lines =
        text("CUDA code for the {}, {}, with a workspace of {} bytes\n{}", loaded_.device.name,
             schedule_.is_fixed ? "as one graph" : "driven by the host",
             schedule_.memory.workspace_bytes, to_string(schedule_.program));
    for (const auto& launch : schedule_.launches) {
      lines += text("{}\n{}", launch->describe(), to_string(loops::Program{.body = launch->body}));
    }
    return lines;
  }

  /// The stages run as one graph, so none has a time of its own.
  std::optional<backend::Report> explain(const Inputs&) const override {
    return backend::Report{text("CUDA on the {}", loaded_.device.name),
                           static_cast<int64_t>(schedule_.memory.workspace_bytes),
                           stages_of(schedule_)};
  }

  void run(std::span<const ArrayView> inputs, ir::Results& results) const override {
    const Device::Current current(loaded_.device);
    const auto put_back = [this](Frame* frame) {
      const std::lock_guard lock(mutex_);
      idle_.emplace_back(frame);
    };
    const std::unique_ptr<Frame, decltype(put_back)> frame(take_frame().release(), put_back);
    frame->run(inputs, results);
  }

 private:
  /// There are as many frames as there have been callers at once.
  std::unique_ptr<Frame> take_frame() const {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) {
      lock.unlock();
      return std::make_unique<Frame>(loaded_);
    }
    std::unique_ptr<Frame> frame = std::move(idle_.back());
    idle_.pop_back();
    return frame;
  }

  Schedule schedule_;
  Loaded loaded_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Frame>> idle_;
};

}  // namespace

backend::Executable compile(const ir::Graph& graph, const Options& options) {
  const Device& device = Device::numbered(options.cuda.device);
  const Device::Current current(device);
  return std::make_shared<DeviceCode>(graph, device, options);
}

}  // namespace tenfold::cuda

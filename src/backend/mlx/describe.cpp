#include "backend/mlx/plan.h"
#include "graph/control.h"
#include "graph/primitives.h"
#include "support/text.h"

namespace tenfold::backend::mlx {
namespace {

using ir::Op;

std::string operation_name(const Operation& operation) {
  const ir::Node& node = *operation.node;
  if (node.op == Op::Call || node.op == Op::Check) {
    return text("{} {}", name_of(node.op), node.attributes.payload->describe());
  }
  if (node.op == Op::Reshape && unit_axis_map(node.inputs[0].shape(), node.type.shape)) {
    return std::ssize(node.type.shape) > node.inputs[0].rank() ? "expand_dims" : "squeeze";
  }
  if (node.op == Op::Slice) return text("slice{}", tenfold::to_string(node.ints()));
  if (node.attributes.combine == ir::Combine::Set) return std::string(name_of(node.op));
  return text("{}.{}", name_of(node.op), name_of(node.attributes.combine));
}

class Printer {
 public:
  explicit Printer(const Plan& plan) : plan_(plan) {}

  std::string print() {
    constexpr std::array kDevices{"cpu", "gpu", "cpu-as-gpu"};
    const auto [major, minor, patch] = plan_.abilities.release;
    line(text("MLX {}.{}.{} on {}", major, minor, patch,
              kDevices[static_cast<size_t>(plan_.abilities.device)]));
    print(plan_.top, "return");
    return std::move(lines_);
  }

  void operator()(const Instruction& instruction) {
    constexpr std::array kKinds{"", "view ", "kernel ", "host "};
    const bool is_moved = instruction.on_cpu && plan_.abilities.device != Device::Cpu;
    line(text("{} = {}{}{} of {}{}", join(instruction.outputs, typed_name),
              kKinds[static_cast<size_t>(instruction.kind)],
              join(instruction.operations, operation_name, " "), instruction.copies ? " copy" : "",
              names(instruction.inputs), is_moved ? " on the cpu stream" : ""));
  }

  void operator()(const Segment& segment) {
    line(segment.is_traced ? "segment, compiled" : "segment");
    ++depth_;
    for (const Instruction& instruction : segment.instructions) (*this)(instruction);
    --depth_;
  }

  void operator()(const Fetch& fetch) { line("wait for " + names(fetch.slots)); }

  void operator()(const HostStep& step) {
    const Operation& operation = step.operation;
    const std::string result = operation.node->op == Op::Check ? "" : name(step.result) + " = ";
    line(text("on the host: {}{} of {}", result, operation_name(operation),
              names(operation.inputs)));
  }

  void operator()(const LoopStep& loop) {
    line(text("loop {} below {}", name(loop.index), name(loop.count)));
    print_inner(loop.body[0], "step");
  }

  void operator()(const BranchStep& branch) {
    line(text("{} = branch on {}", name(branch.first_result), name(branch.condition)));
    print_inner(branch.sides[0], "if true");
    print_inner(branch.sides[1], "if false");
  }

 private:
  static std::string name(Slot slot) { return slot < 0 ? text("c{}", ~slot) : text("%{}", slot); }
  static std::string names(const Slots& slots) { return text("({})", join(slots, name)); }

  static std::string typed_name(const Output& output) {
    const std::string extents = join(output.shape, [](const Size& size) {
      return size.is_constant() ? std::to_string(size.constant) : name(size.slot);
    });
    return text("{}: {}[{}]", name(output.slot), name_of(output.dtype), extents);
  }

  void line(const std::string& words) { lines_ += std::string(2 * depth_, ' ') + words + "\n"; }

  void print(const Block& block, const char* ending) {
    for (const Step& step : block.steps) std::visit(*this, step.action);
    line(text("{} {}", ending, names(block.results)));
  }

  void print_inner(const Block& block, const char* ending) {
    ++depth_;
    print(block, ending);
    --depth_;
  }

  const Plan& plan_;
  std::string lines_;
  size_t depth_ = 0;
};

}  // namespace

std::string to_string(const Plan& plan) { return Printer(plan).print(); }

}  // namespace tenfold::backend::mlx

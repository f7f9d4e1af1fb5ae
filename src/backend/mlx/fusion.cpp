#include "backend/mlx/fusion.h"

#include <algorithm>
#include <map>
#include <queue>
#include <unordered_map>

namespace tenfold::backend::mlx {
namespace {

using ir::Op;
using Kind = Instruction::Kind;
using Positions = std::vector<size_t>;

/// The C++ compiler's time grows faster than a kernel's length.
constexpr size_t kLongestKernel = 600;
constexpr int kUnfused = -1;

const ir::Node& node_of(const Instruction& instruction) { return *instruction.operations[0].node; }

bool only_reshapes(const Instruction& instruction) {
  return std::ranges::all_of(instruction.operations,
                             [](const Operation& stage) { return stage.node->op == Op::Reshape; });
}

/// Orders a list as groups, each a lone instruction or elementwise ones of one class.
class Grouping {
 public:
  Grouping(const Instructions& list, const UseCounts& uses, Fusion fusion)
      : class_(list.size(), kUnfused), readers_(list.size()), waiting_(list.size()) {
    std::map<std::pair<Sizes, bool>, int> classes;
    std::unordered_map<Slot, size_t> writers;
    for (size_t i = 0; i < list.size(); ++i) {
      const Instruction& instruction = list[i];
      const Op op = node_of(instruction).op;
      if (is_elementwise(op) && op != Op::Bitcast &&
          (instruction.on_cpu ? fusion.on_cpu : fusion.on_gpu)) {
        const std::pair key{instruction.outputs[0].shape, instruction.on_cpu};
        class_[i] = classes.emplace(key, classes.size()).first->second;
      }
      for (const Slot input : instruction.inputs) {
        const auto writer = writers.find(input);
        if (writer == writers.end()) continue;
        readers_[writer->second].push_back(i);
        ++waiting_[i];
      }
      for (const Output& output : instruction.outputs) writers[output.slot] = i;
    }
    ready_in_class_.resize(classes.size());
    measure_heights();
    schedule();
    sink(list, uses);
  }

  const std::vector<Positions>& groups() const { return groups_; }
  bool is_fused(size_t i) const { return class_[i] != kUnfused; }

 private:
  /// A height is the most groups that must follow.
  void measure_heights() {
    height_.resize(class_.size());
    for (size_t i = class_.size(); i-- > 0;) {
      for (const size_t reader : readers_[i]) {
        const bool joins = is_fused(i) && class_[i] == class_[reader];
        height_[i] = std::max(height_[i], height_[reader] + (joins ? 0 : 1));
      }
    }
  }

  void make_ready(size_t i) {
    if (!is_fused(i)) return ready_alone_.push(i);
    ready_in_class_[class_[i]].push(i);
    by_urgency_.emplace(height_[i], i);
  }

  void place_next(std::queue<size_t>& ready) {
    const size_t i = ready.front();
    ready.pop();
    group_of_[i] = groups_.size() - 1;
    for (const size_t reader : readers_[i]) {
      if (--waiting_[reader] == 0) make_ready(reader);
    }
  }

  /// Puts off each kernel for as long as other work is ready, then takes in all that can join it.
  void schedule() {
    group_of_.assign(class_.size(), kUnplaced);
    for (size_t i = 0; i < class_.size(); ++i) {
      if (waiting_[i] == 0) make_ready(i);
    }
    while (!ready_alone_.empty() || !by_urgency_.empty()) {
      if (!ready_alone_.empty()) {
        groups_.emplace_back();
        place_next(ready_alone_);
        continue;
      }
      const size_t urgent = by_urgency_.top().second;
      by_urgency_.pop();
      if (group_of_[urgent] != kUnplaced) continue;
      groups_.emplace_back();
      for (auto& ready = ready_in_class_[class_[urgent]]; !ready.empty();) place_next(ready);
    }
  }

  /// Moves an instruction into the one kernel that reads it, which saves storing its result.
  void sink(const Instructions& list, const UseCounts& uses) {
    for (size_t i = class_.size(); i-- > 0;) {
      const Positions& readers = readers_[i];
      if (!is_fused(i) || uses[list[i].outputs[0].slot] != std::ssize(readers)) continue;
      const auto is_with_first = [&](size_t reader) {
        return class_[reader] == class_[i] && group_of_[reader] == group_of_[readers[0]];
      };
      if (!readers.empty() && std::ranges::all_of(readers, is_with_first)) {
        group_of_[i] = group_of_[readers[0]];
      }
    }
    for (size_t i = 0; i < class_.size(); ++i) groups_[group_of_[i]].push_back(i);
    std::erase(groups_, Positions{});
  }

  static constexpr size_t kUnplaced = -1;

  std::vector<int> class_;
  std::vector<Positions> readers_;
  std::vector<int> waiting_, height_;
  std::queue<size_t> ready_alone_;
  std::vector<std::queue<size_t>> ready_in_class_;
  std::priority_queue<std::pair<int, size_t>> by_urgency_;
  Positions group_of_;
  std::vector<Positions> groups_;
};

/// MLX's own loop serves an operation that broadcasts nothing, and needs no compiler.
bool needs_no_kernel(const ir::Node& node) {
  return std::ranges::all_of(node.inputs,
                             [&](const ir::Value& x) { return x.shape() == node.type.shape; });
}

/// Collects elementwise instructions, and ends a kernel where the next would not fit.
class KernelBuilder {
 public:
  KernelBuilder(const UseCounts& uses, size_t most_arrays, Instructions& list)
      : uses_(uses), most_arrays_(most_arrays), list_(list) {}

  void add(Instruction member) {
    const size_t arrays = inputs_.size() + unread_.size() + member.inputs.size() + 1;
    if (arrays > most_arrays_ || members_.size() == kLongestKernel) finish();
    for (size_t i = 0; i < member.inputs.size(); ++i) {
      const Slot input = member.inputs[i];
      if (const auto inner = unread_.find(input); inner != unread_.end()) {
        if (--inner->second == 0) unread_.erase(inner);
      } else if (const bool is_literal = input < 0 && node_of(member).inputs[i].rank() == 0;
                 !is_literal && std::ranges::count(inputs_, input) == 0) {
        inputs_.push_back(input);
      }
    }
    unread_[member.outputs[0].slot] = uses_[member.outputs[0].slot];
    members_.push_back(std::move(member));
  }

  void finish() {
    if (members_.size() == 1 && needs_no_kernel(node_of(members_[0]))) {
      list_.push_back(std::move(members_[0]));
    } else if (!members_.empty()) {
      Instruction kernel{.kind = Kind::Kernel, .inputs = inputs_, .on_cpu = members_[0].on_cpu};
      for (Instruction& member : members_) {
        if (unread_.contains(member.outputs[0].slot)) kernel.outputs.push_back(member.outputs[0]);
        kernel.operations.push_back(std::move(member.operations[0]));
      }
      list_.push_back(std::move(kernel));
    }
    members_.clear();
    inputs_.clear();
    unread_.clear();
  }

 private:
  const UseCounts& uses_;
  size_t most_arrays_;
  Instructions& list_;
  Instructions members_;
  Slots inputs_;
  /// For each member's result, how many of its reads are outside the kernel so far.
  std::unordered_map<Slot, int> unread_;
};

/// Whether an instruction can give a result any shape of the same size.
bool takes_any_shape(const Instruction& instruction) {
  if (instruction.kind == Kind::Kernel) return node_of(instruction).type.shape.empty();
  const Op op = node_of(instruction).op;
  return op == Op::Reduce || op == Op::ArgMax || op == Op::Gather;
}

void replace_output(Instruction& instruction, Slot slot, const Output& reshaped) {
  for (Operation& operation : instruction.operations) {
    if (operation.outputs[0].slot == slot) operation.outputs[0] = reshaped;
  }
  // A kernel takes its layout from its first output. Of rank 0, that would be forced on the others.
  std::erase_if(instruction.outputs, [&](const Output& output) { return output.slot == slot; });
  instruction.outputs.insert(reshaped.shape.empty() ? instruction.outputs.end()  //
                                                    : instruction.outputs.begin(),
                             reshaped);
}

/// Lets an instruction give its result the shape that the result's one reader wants.
void absorb_reshapes(Instructions& list, const UseCounts& uses) {
  std::unordered_map<Slot, Instruction*> pliant;
  for (Instruction& instruction : list) {
    const auto source =
        only_reshapes(instruction) ? pliant.find(instruction.inputs[0]) : pliant.end();
    if (source != pliant.end() && uses[source->first] == 1) {
      replace_output(*source->second, source->first, instruction.outputs[0]);
      instruction.operations.clear();
    } else if (takes_any_shape(instruction)) {
      for (const Output& output : instruction.outputs) pliant[output.slot] = &instruction;
    }
  }
  std::erase_if(list, [](const Instruction& absorbed) { return absorbed.operations.empty(); });
}

}  // namespace

void drop_unread_views(std::vector<Instructions>& lists, UseCounts& uses) {
  const auto is_unread = [&](const Instruction& instruction) {
    return instruction.kind == Kind::View && uses[instruction.outputs[0].slot] == 0;
  };
  for (auto list = lists.rbegin(); list != lists.rend(); ++list) {
    for (auto view = list->rbegin(); view != list->rend(); ++view) {
      if (is_unread(*view) && view->inputs[0] >= 0) --uses[view->inputs[0]];
    }
  }
  for (Instructions& list : lists) std::erase_if(list, is_unread);
}

Instructions fuse(Instructions list, const UseCounts& uses, const Abilities& abilities,
                  Fusion fusion) {
  // Before, so that a reshape does not hold back what reads it, and after, for the kernels.
  absorb_reshapes(list, uses);
  const Grouping grouping(list, uses, fusion);
  Instructions fused;
  KernelBuilder kernel(uses, abilities.kernel_arrays, fused);
  for (const Positions& group : grouping.groups()) {
    if (!grouping.is_fused(group[0])) {
      fused.push_back(std::move(list[group[0]]));
      continue;
    }
    for (const size_t member : group) kernel.add(std::move(list[member]));
    kernel.finish();
  }
  absorb_reshapes(fused, uses);
  return fused;
}

}  // namespace tenfold::backend::mlx

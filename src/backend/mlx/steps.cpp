#include "backend/mlx/steps.h"

#include <algorithm>
#include <functional>
#include <unordered_map>
#include <unordered_set>

namespace tenfold::backend::mlx {
namespace {

using Visit = std::function<void(Slot)>;

/// MLX's `compile` recurses over the depth of what it traces.
constexpr size_t kLongestSegment = 400;

void for_each_read(const Step& step, const Visit& visit);

void for_each_read(const Block& block, const Visit& visit) {
  for (const Step& step : block.steps) for_each_read(step, visit);
  std::ranges::for_each(block.results, visit);
}

struct ReadVisitor {
  void operator()(const Instruction& instruction) const {
    std::ranges::for_each(instruction.inputs, visit);
    for_each_size_slot(instruction, visit);
  }
  void operator()(const Segment& segment) const {
    std::ranges::for_each(segment.instructions, *this);
  }
  void operator()(const Fetch& fetch) const { std::ranges::for_each(fetch.slots, visit); }
  void operator()(const HostStep& step) const {
    std::ranges::for_each(step.operation.inputs, visit);
  }
  void operator()(const LoopStep& loop) const {
    visit(loop.count);
    for (const LoopStep::Carry& carry : loop.carries) visit(carry.initial);
    for (const LoopStep::Sequence& sequence : loop.sequences) visit(sequence.source);
    for (const Output& row : loop.stacked) {
      for (const Size& extent : row.shape) visit(extent.slot);
    }
    for_each_read(loop.body[0], visit);
  }
  void operator()(const BranchStep& branch) const {
    visit(branch.condition);
    for (const Block& side : branch.sides) for_each_read(side, visit);
  }

  const Visit& visit;
};

void for_each_read(const Step& step, const Visit& visit) {
  std::visit(ReadVisitor{visit}, step.action);
}

/// A trace holds for one set of shapes and positions, and MLX keeps every trace.
bool is_fixed(const Instruction& instruction) {
  bool fixed = true;
  for_each_size_slot(instruction, [&](Slot) { fixed = false; });
  for (const Operation& operation : instruction.operations) {
    for (const ir::Value& input : operation.node->inputs) {
      fixed = fixed && static_size(input.shape()).has_value();
    }
  }
  return fixed;
}

}  // namespace

void append_segments(Instructions list, bool may_trace, Block& block) {
  std::unordered_set<Slot> pending;
  std::vector<Segment> segments;
  for (Instruction& instruction : list) {
    if (instruction.kind == Instruction::Kind::View && !instruction.copies &&
        !pending.contains(instruction.inputs[0])) {
      block.steps.push_back({std::move(instruction)});
      continue;
    }
    for (const Output& output : instruction.outputs) pending.insert(output.slot);
    if (segments.empty() || segments.back().instructions.size() == kLongestSegment) {
      segments.emplace_back();
    }
    segments.back().instructions.push_back(std::move(instruction));
  }
  for (Segment& segment : segments) {
    segment.is_traced = may_trace && std::ranges::all_of(segment.instructions, is_fixed);
    block.steps.push_back({std::move(segment)});
  }
}

void settle_lifetimes(Block& block, const Slots& owned) {
  const size_t end = block.steps.size();
  std::unordered_map<Slot, size_t> last_read;
  for (size_t i = 0; i < end; ++i) {
    for_each_read(block.steps[i], [&](Slot slot) { last_read[slot] = i; });
  }
  for (const Slot slot : block.results) last_read[slot] = end;

  for (size_t i = 0; i < end; ++i) {
    auto* segment = std::get_if<Segment>(&block.steps[i].action);
    if (!segment) continue;
    std::unordered_set<Slot> known;
    for (const Instruction& instruction : segment->instructions) {
      for (const Slot input : instruction.inputs) {
        if (input >= 0 && known.insert(input).second) segment->inputs.push_back(input);
      }
      for (const Output& output : instruction.outputs) {
        known.insert(output.slot);
        const size_t read_at = last_read.emplace(output.slot, i).first->second;
        if (read_at > i) segment->outputs.push_back(output.slot);
      }
    }
  }
  for (const Slot slot : owned) {
    const auto read = last_read.find(slot);
    const size_t death = read == last_read.end() ? end : read->second;
    (death == end ? block.dead : block.steps[death].dead).push_back(slot);
  }
}

}  // namespace tenfold::backend::mlx

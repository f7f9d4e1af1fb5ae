// Each node of a scope gets a phase. The host acts in the even ones and MLX in the odd, and every
// node takes the earliest that its operands allow, so the host waits for MLX as seldom as it can.
#include "backend/mlx/plan.h"

#include <algorithm>
#include <unordered_set>

#include "backend/mlx/steps.h"
#include "backend/offload.h"
#include "graph/primitives.h"
#include "graph/scopes.h"
#include "support/text.h"

namespace tenfold::backend::mlx {
namespace {

using namespace ir;
using Kind = Instruction::Kind;

/// A view is folded into those that read it, up to this many in a chain.
constexpr size_t kLongestView = 8;

/// What the planners of all scopes share.
struct Context {
  Plan& plan;
  Fusion fusion;
  NodeMap<std::vector<const Node*>> users;
  NodeMap<Slot> constants;
  UseCounts uses;
  /// The slots whose values the host computes.
  std::unordered_set<Slot> on_host;
};

bool is_whole_scalar(const Type& type) { return type.shape.empty() && type.dtype < DType::Float16; }

/// Whether a view can be had by changing strides, whatever the strides of its operand.
bool is_restriding(const Node& view) {
  if (view.op != Op::Reshape) return true;
  const Shape& from = view.inputs[0].shape();
  return std::ranges::count(from, Extent(1)) + 1 >= std::ssize(from) ||
         unit_axis_map(from, view.type.shape);
}

bool is_reversing(const Node& view) {
  return view.op == Op::Slice && std::ranges::any_of(view.ints(), [](int64_t s) { return s < 0; });
}

class ScopePlanner {
 public:
  ScopePlanner(Context& context, const Scope& scope, const ScopePlanner* parent)
      : context_(context), scope_(scope), parent_(parent) {}

  /// A slot for a value that whoever runs the block provides.
  Slot bind(const Value& leaf, bool is_on_host) {
    auto [entry, is_new] = slots_.try_emplace(leaf.node());
    if (is_new) entry->second = new_slot(leaf.dtype(), is_on_host);
    return entry->second;
  }

  /// The block provides the scope's results from position `first` on.
  Block plan(size_t first = 0) {
    for (const Node* node : scope_.nodes) add(*node);
    Block block;
    for (const Node* result : std::span(scope_.results).subspan(first)) {
      block.results.push_back(use(result));
    }
    drop_unread_views(mlx_phases_, context_.uses);
    for (size_t round = 0; round < rounds_.size(); ++round) {
      auto& [fetch, steps] = rounds_[round];
      if (!fetch.slots.empty()) block.steps.push_back({std::move(fetch)});
      std::ranges::move(steps, std::back_inserter(block.steps));
      append_segments(fuse(std::move(mlx_phases_[round]), context_.uses, context_.plan.abilities,
                           context_.fusion),
                      context_.fusion.on_gpu, block);
    }
    settle_lifetimes(block, owned_);
    return block;
  }

 private:
  /// What the host does in one even phase.
  struct Round {
    Fetch fetch;
    std::vector<Step> steps;
  };

  // ---- Slots

  Slot new_slot(DType dtype, bool is_on_host = false) {
    const auto slot = static_cast<Slot>(context_.plan.dtypes.size());
    context_.plan.dtypes.push_back(dtype);
    context_.uses.push_back(0);
    if (is_on_host) context_.on_host.insert(slot);
    return owned_.emplace_back(slot);
  }

  Slot slot_of(const Node* node) const {
    for (const ScopePlanner* planner = this; planner; planner = planner->parent_) {
      const auto found = planner->slots_.find(node);
      if (found != planner->slots_.end()) return found->second;
    }
    auto& constants = context_.plan.constants;
    expect(node->op == Op::Constant, "a slot for each value");
    const auto [entry, is_new] = context_.constants.emplace(node, ~std::ssize(constants));
    if (is_new) constants.push_back(node);
    return entry->second;
  }

  Slot use(Slot slot) {
    if (slot >= 0) ++context_.uses[slot];
    return slot;
  }
  Slot use(const Node* node) { return use(slot_of(node)); }
  Slot use(const Value& value) { return use(value.node()); }

  bool is_on_host(Slot slot) const { return slot < 0 || context_.on_host.contains(slot); }

  // ---- Phases

  /// The phase in which a value becomes usable. Those of enclosing scopes always are.
  size_t ready(const Node* node) const {
    const auto found = ready_.find(node);
    return found == ready_.end() ? 0 : found->second;
  }

  size_t latest(std::span<const Value> values) const {
    size_t phase = 0;
    for (const Value& value : values) phase = std::max(phase, ready(value.node()));
    return phase;
  }

  static size_t for_host(size_t phase) { return phase + phase % 2; }

  Round& round_at(size_t phase) {
    rounds_.resize(std::max(rounds_.size(), phase / 2 + 1));
    mlx_phases_.resize(rounds_.size());
    return rounds_[phase / 2];
  }

  /// Reads a value on the host, and raises `phase` to where that is possible.
  Slot fetch(const Value& value, size_t& phase) {
    const Slot slot = use(value);
    const size_t available = ready(value.node());
    phase = std::max(phase, for_host(available));
    if (is_on_host(slot) || !fetched_.insert(value.node()).second) return slot;
    // What a loop or a branch gives is there only after that step, part way through a round.
    auto& [at_start, steps] = round_at(for_host(available));
    const bool comes_later = available % 2 == 0 && !steps.empty();
    if (comes_later && !std::holds_alternative<Fetch>(steps.back().action))
      steps.push_back({Fetch{}});
    (comes_later ? std::get<Fetch>(steps.back().action) : at_start).slots.push_back(slot);
    return slot;
  }

  Sizes sizes_of(const Shape& extents, size_t& phase) {
    Sizes sizes;
    for (const Extent& extent : extents) {
      Size& size = sizes.emplace_back(Size{extent.is_constant() ? extent.constant() : 0});
      if (extent.is_constant()) continue;
      // Behind a check there may be a constant.
      const Slot slot = fetch(extent.symbol(), phase);
      size = slot < 0 ? Size{context_.plan.constants[~slot]->ints()[0]} : Size{0, slot};
    }
    return sizes;
  }

  template <class Action>
  void add_step(const Node& node, size_t phase, Action action) {
    ready_[&node] = for_host(phase);
    round_at(for_host(phase)).steps.push_back({std::move(action)});
  }

  void add_instruction(const Node& node, size_t phase, Instruction instruction) {
    ready_[&node] = phase | 1;
    round_at(phase);
    mlx_phases_[phase / 2].push_back(std::move(instruction));
  }

  // ---- Nodes

  void add(const Node& node) {
    const auto on_host = [&](const Value& input) {
      return is_whole_scalar(input.type()) && is_on_host(slot_of(input.node()));
    };
    switch (node.op) {
      case Op::Parameter:
      case Op::Constant:
      case Op::LoopVariable: return;
      case Op::Check: return add_check(node);
      case Op::Loop: return add_loop(node);
      case Op::Branch: return add_branch(node);
      case Op::Call: return runs_in_stream(node) ? add_offloaded(node) : add_call(node);
      case Op::Result: return add_result(node);
      case Op::ResultExtent: return add_scalar(node, {use(picked_slot(node))});
      default: break;
    }
    if (!is_plain_basic(node.op) || !is_whole_scalar(node.type) ||
        !std::ranges::all_of(node.inputs, on_host)) {
      return add_operation(node);
    }
    Slots inputs;
    for (const Value& input : node.inputs) inputs.push_back(use(input));
    add_scalar(node, std::move(inputs));
  }

  /// For a `Result` or a `ResultExtent`.
  Slot picked_slot(const Node& node) const {
    return slot_of(node.inputs[0].node()) + static_cast<Slot>(node.ints()[0]);
  }

  void add_result(const Node& node) {
    size_t phase = 0;
    for_each_dependency(node, [&](const Value& x) { phase = std::max(phase, ready(x.node())); });
    slots_[&node] = picked_slot(node);
    ready_[&node] = phase;
  }

  /// Shape arithmetic.
  void add_scalar(const Node& node, Slots inputs) {
    const Slot slot = slots_[&node] = new_slot(node.type.dtype, true);
    add_step(node, latest(node.inputs), HostStep{{&node, std::move(inputs)}, slot});
  }

  void add_operation(const Node& node) {
    const Abilities& abilities = context_.plan.abilities;
    const size_t arrays = node.op == Op::Slice ? 1 : node.op == Op::Update ? 2 : node.inputs.size();
    size_t phase = latest(node.inputs);
    Operation operation{&node};
    for (size_t i = 0; i < arrays; ++i) operation.inputs.push_back(slot_of(node.inputs[i].node()));
    operation.starts = sizes_of(Shape(node.inputs.begin() + arrays, node.inputs.end()), phase);
    const Slot slot = slots_[&node] = new_slot(node.type.dtype);
    operation.outputs = {{slot, node.type.dtype, sizes_of(node.type.shape, phase)}};

    const bool on_cpu = abilities.device == Device::Cpu || abilities.refuses(node);
    Instruction instruction{Kind::Single, {}, operation.inputs, operation.outputs, on_cpu};
    if (is_view(node.op) && is_restriding(node)) {
      instruction.kind = Kind::View;
      instruction.copies = !abilities.reads_negative_strides && is_reversing(node);
      if (const auto earlier = views_.find(operation.inputs[0]); earlier != views_.end()) {
        instruction.operations = earlier->second;
        instruction.inputs = earlier->second[0].inputs;
      }
    }
    instruction.operations.push_back(std::move(operation));
    if (instruction.kind == Kind::View && !instruction.copies &&
        instruction.operations.size() < kLongestView) {
      views_[slot] = instruction.operations;
    }
    for (const Slot input : instruction.inputs) use(input);
    add_instruction(node, phase, std::move(instruction));
  }

  /// The value passes through. Only a guard makes its users wait for the host's verdict.
  void add_check(const Node& node) {
    const auto tested = std::span(node.inputs).subspan(1);
    size_t phase = latest(tested);
    Operation test{&node};
    for (const Value& input : tested) {
      const bool is_awaited = check_kind(node) == CheckKind::Guard && test.inputs.empty();
      test.inputs.push_back(is_awaited ? fetch(input, phase) : use(input));
    }
    add_step(node, phase, HostStep{std::move(test)});
    slots_[&node] = slot_of(node.inputs[0].node());
    ready_[&node] = std::max(phase, ready(node.inputs[0].node()));
  }

  /// A primitive of MLX must know the shapes of its results beforehand.
  bool runs_in_stream(const Node& call) const {
    if (!dynamic_cast<const Offloaded*>(call.attributes.payload.get())) return false;
    return std::ranges::all_of(context_.users.at(&call), [&](const Node* user) {
      return user->op == Op::Result && std::ranges::all_of(user->type.shape, [&](const Extent& e) {
               return e.is_constant() || std::ranges::any_of(call.inputs, [&](const Value& input) {
                        return std::ranges::count(input.shape(), e) > 0;
                      });
             });
    });
  }

  Slot new_results(const Node& call, bool is_on_host) {
    const auto& layout = call.ints();
    const auto first = static_cast<Slot>(context_.plan.dtypes.size());
    for (size_t i = 0; i < layout.size(); i += 2)
      new_slot(static_cast<DType>(layout[i]), is_on_host);
    return slots_[&call] = first;
  }

  void add_offloaded(const Node& node) {
    size_t phase = latest(node.inputs);
    Operation operation{&node};
    for (const Value& input : node.inputs) operation.inputs.push_back(use(input));
    new_results(node, false);
    for (const Node* result : context_.users.at(&node)) {
      const Slot slot = picked_slot(*result);
      if (std::ranges::count(operation.outputs, slot, &Output::slot) > 0) continue;
      operation.outputs.push_back({slot, result->type.dtype, sizes_of(result->type.shape, phase)});
      operation.positions.push_back(static_cast<size_t>(result->ints()[0]));
    }
    add_instruction(node, phase,
                    {Kind::Host, {operation}, operation.inputs, operation.outputs, true});
  }

  void add_call(const Node& node) {
    size_t phase = 0;
    Operation operation{&node};
    for (const Value& input : node.inputs) operation.inputs.push_back(fetch(input, phase));
    add_step(node, phase, HostStep{std::move(operation), new_results(node, true)});
  }

  /// The phase by which a loop or a branch has all that it reads.
  size_t inputs_ready(const Node& node) const {
    size_t phase = latest(std::span(node.inputs).first(eager_input_count(node)));
    for (const auto& inner : scope_.inner.at(&node)) {
      for (const Node* captured : inner->captures) phase = std::max(phase, ready(captured));
    }
    return phase;
  }

  void add_loop(const Node& node) {
    const Loop loop = Loop::of(node);
    size_t phase = inputs_ready(node);
    ScopePlanner body(context_, scope_.inside(node), this);
    LoopStep step{.count = fetch(loop.count, phase), .index = body.bind(loop.index, true)};
    for (const Loop::Carry& carry : loop.carries) {
      step.carries.push_back({body.bind(carry.variable, false), use(carry.initial)});
    }
    for (const Loop::Sequence& sequence : loop.sequences) {
      // Rows of an array that is already computed cost MLX nothing.
      step.sequences.push_back(
          {body.bind(sequence.variable, false), fetch(sequence.source, phase)});
    }
    step.body.push_back(body.plan(1 + loop.carries.size() + loop.sequences.size()));
    for (const Value& row : loop.stacked) {
      step.stacked.push_back({0, row.dtype(), sizes_of(row.shape(), phase)});
    }
    slots_[&node] = static_cast<Slot>(context_.plan.dtypes.size());
    for (size_t i = 0; i < loop.carries.size(); ++i) {
      step.carries[i].result = new_slot(loop.carries[i].variable.dtype());
    }
    for (Output& stack : step.stacked) stack.slot = new_slot(stack.dtype);
    step.steps_taken = new_slot(DType::Int64, true);
    add_step(node, phase, std::move(step));
  }

  void add_branch(const Node& node) {
    size_t phase = inputs_ready(node);
    BranchStep step{.condition = fetch(node.inputs[0], phase)};
    for (const int side : {0, 1}) {
      step.sides.push_back(ScopePlanner(context_, scope_.inside(node, side), this).plan());
    }
    step.first_result = slots_[&node] = static_cast<Slot>(context_.plan.dtypes.size());
    for (size_t i = 0; i < step.sides[0].results.size(); ++i) {
      new_slot(branch_side(node, 0)[i].dtype(),
               is_on_host(step.sides[0].results[i]) && is_on_host(step.sides[1].results[i]));
    }
    add_step(node, phase, std::move(step));
  }

  Context& context_;
  const Scope& scope_;
  const ScopePlanner* parent_;
  NodeMap<Slot> slots_;
  NodeMap<size_t> ready_;
  Slots owned_;
  std::unordered_set<const Node*> fetched_;
  /// The chain behind each view that a later view may extend.
  std::unordered_map<Slot, std::vector<Operation>> views_;
  std::vector<Round> rounds_;
  /// The odd phase after each round.
  std::vector<Instructions> mlx_phases_;
};

}  // namespace

Plan make_plan(const Graph& graph, const Abilities& abilities, Fusion fusion) {
  Plan plan{graph, abilities};
  Context context{plan, fusion, users_of(topological_order(graph.results))};
  const std::unique_ptr<Scope> scope = place_in_scopes(graph.results);
  ScopePlanner planner(context, *scope, nullptr);
  for (const Value& parameter : graph.parameters) {
    Argument& argument = plan.arguments.emplace_back(Argument{planner.bind(parameter, true)});
    for (const Extent& extent : parameter.shape()) {
      argument.extents.push_back(extent.is_constant() ? Size::kNone
                                                      : planner.bind(extent.symbol(), true));
    }
  }
  plan.top = planner.plan();
  return plan;
}

}  // namespace tenfold::backend::mlx

#include "loops/outline.h"

#include <algorithm>
#include <set>
#include <span>

#include "support/overloaded.h"
#include "support/text.h"

namespace tenfold::loops {
namespace {

std::string show(const Count& count) {
  return count.is_constant() ? std::to_string(count.factor) : "n";
}

bool is_scalar(const Kernel& kernel) { return kernel.order.empty(); }

/// With its kind and subject set.
Stage stage_for(const Statement& statement) {
  const Overloaded name{
      [](const Kernel& kernel) -> Stage {
        if (is_scalar(kernel)) return {"scalars"};
        const auto extent = [&](int axis) { return show(kernel.extents[axis]); };
        return {"loop", "over " + join(kernel.order, extent, " × ")};
      },
      [](const Call& call) -> Stage { return {"call", call.routine->describe()}; },
      [](const Loop& loop) -> Stage { return {"scan", "of " + show(loop.count) + " steps"}; },
      [](const Branch&) -> Stage { return {"branch"}; },
      [](const auto&) -> Stage { return {"scalars"}; }};
  return std::visit(name, statement.node);
}

/// What some statements do, and those inside them.
struct Tally {
  void add(const Kernel& kernel) {
    loops += !is_scalar(kernel);
    is_parallel |= kernel.chunks != Count{1};
    // For each expression, whether it depends on an array's elements.
    std::vector<bool> from_data;
    const auto is_from_data = [&](ExprId id) -> bool { return from_data[id]; };
    for (const Expr& expr : kernel.exprs) {
      from_data.push_back((expr.kind == Expr::Kind::Load && expr.axes != 0) ||
                          std::ranges::any_of(expr.operands, is_from_data));
      operations += expr.kind == Expr::Kind::Apply;
      gathers += std::ranges::any_of(expr.address.offset.terms, is_from_data, &Affine::Term::expr);
      read.insert(expr.address.buffer);
    }
    for (const Sink& sink : kernel.sinks) {
      const bool reduces = sink.fresh || sink.combine != ir::Combine::Set;
      ++(sink.is_indexed ? scatters : reduces ? reductions : stores);
      written.insert(sink.address.buffer);
      if (reduces && !sink.fresh) read.insert(sink.address.buffer);
    }
    for (const Kernel& follower : kernel.followers) add(follower);
  }
  void add(const Call& call) {
    calls.push_back(call.routine->describe());
    for (const Argument& argument : call.arguments) read.insert(argument.start.buffer);
    for (const Call::Result& result : call.results) written.insert(result.buffer);
  }
  void add(const Check& check) {
    ++checks;
    read.insert(check.condition.buffer);
  }
  void add(const CopyObject& copy) {
    read.insert(copy.from);
    written.insert(copy.to);
  }
  void add(const Loop& loop) { read.insert(loop.count.symbol.buffer); }
  void add(const Branch& branch) { read.insert(branch.condition.buffer); }
  void add(const Allocate&) {}

  std::vector<std::string> contents(const std::string& kind) const {
    std::vector<std::string> parts;
    const auto mention = [&](size_t count, const char* what) {
      if (count > 0) parts.push_back(text("{} {}{}", count, what, count == 1 ? "" : "s"));
    };
    if (kind != "loop" || loops > 1) mention(loops, "loop");
    if (kind != "call") mention(calls.size(), "call");
    mention(operations, "operation");
    mention(gathers, "gather");
    mention(reductions, "reduction");
    mention(scatters, "scatter");
    if (kind == "loop") mention(stores, "store");
    mention(checks, "check");
    return parts;
  }

  size_t loops = 0, operations = 0, gathers = 0, reductions = 0, scatters = 0, stores = 0;
  size_t checks = 0;
  bool is_parallel = false;
  std::vector<std::string> calls;
  std::set<BufferId> read, written;
};

std::vector<Stage> divide(const Block& body) {
  std::vector<Stage> stages;
  for (size_t i = 0; i < body.size(); ++i) {
    if (std::holds_alternative<Allocate>(body[i].node)) continue;
    Stage stage = stage_for(body[i]);
    if (stages.empty() || stage.kind != "scalars" || stages.back().kind != "scalars")
      stages.push_back(std::move(stage));
    stages.back().end = i + 1;
  }
  return stages;
}

}  // namespace

std::vector<Stage> outline(const Program& program) {
  std::vector<Stage> stages = divide(program.body);
  // For each buffer, the stages that have written it since one of them read it.
  std::vector<std::vector<size_t>> writers(program.buffers.size());
  for (size_t number = 0, start = 0; number < stages.size(); start = stages[number++].end) {
    Stage& stage = stages[number];
    Tally tally;
    const std::span statements(&program.body[start], stage.end - start);
    for_each_statement(statements, [&](const Statement& statement) {
      std::visit([&](const auto& node) { tally.add(node); }, statement.node);
    });
    stage.contents = tally.contents(stage.kind);
    stage.is_parallel = tally.is_parallel;
    stage.calls = tally.calls;

    std::set<size_t> sources;
    tally.read.erase(kNone);
    for (const BufferId id : tally.read) {
      const Buffer& buffer = program.buffers[id];
      if (buffer.kind == Buffer::Kind::Input) stage.inputs.push_back(id);
      sources.insert(writers[id].begin(), writers[id].end());
    }
    stage.sources.assign(sources.begin(), sources.end());
    for (const BufferId id : tally.written) {
      const Buffer& buffer = program.buffers[id];
      if (buffer.kind == Buffer::Kind::Output) stage.outputs.push_back(buffer.position);
      if (tally.read.contains(id)) writers[id].clear();
      writers[id].push_back(number);
    }
  }
  return stages;
}

}  // namespace tenfold::loops

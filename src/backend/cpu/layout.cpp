#include "backend/cpu/layout.h"

namespace tenfold::cpu {
namespace {

using namespace loops;

constexpr size_t kLargestFunction = 3000;

size_t size_of(const Statement& statement) {
  size_t size = 0;
  const std::span only(&statement, 1);
  for_each_statement(only, [&](const Statement& part) {
    const auto* kernel = std::get_if<Kernel>(&part.node);
    size += 8 + (kernel ? kernel->exprs.size() + 4 * kernel->sinks.size() : 0);
  });
  return size;
}

/// The block starts in `function`, and goes on in new ones as each fills.
void assign_functions(const Block& block, int function, int& count, Layout& layout) {
  size_t filled = 0;
  for (const Statement& statement : block) {
    const size_t size = size_of(statement);
    if (filled > 0 && filled + size > kLargestFunction) {
      function = count++;
      filled = 0;
    }
    filled += size;
    layout.functions[&statement] = function;
    if (const auto* loop = std::get_if<Loop>(&statement.node)) {
      assign_functions(loop->body, function, count, layout);
    } else if (const auto* branch = std::get_if<Branch>(&statement.node)) {
      assign_functions(branch->if_true, function, count, layout);
      assign_functions(branch->if_false, function, count, layout);
    }
  }
}

}  // namespace

Layout::Layout(const Program& program) {
  int function_count = 1;
  assign_functions(program.body, 0, function_count, *this);

  for (const Buffer& buffer : program.buffers) {
    in_registers.push_back(buffer.kind == Buffer::Kind::Temporary && buffer.size);
  }
  for (const Program::Symbol& symbol : program.symbols) in_registers[symbol.buffer] = false;
  std::vector<int> homes(program.buffers.size(), kNone);
  for_each_statement(program.body, [&](const Statement& statement) {
    numbers[&statement] = std::ssize(statements);
    statements.push_back(&statement);
    for (const auto& [buffer, is_fixed] : uses_of(statement)) {
      if (homes[buffer] == kNone) homes[buffer] = functions[&statement];
      if (!is_fixed || homes[buffer] != functions[&statement]) in_registers[buffer] = false;
    }
  });
  memory = plan_memory(program, in_registers);
}

}  // namespace tenfold::cpu

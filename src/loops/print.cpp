#include <array>

#include "loops/program.h"
#include "support/overloaded.h"
#include "support/text.h"

namespace tenfold::loops {
namespace {

std::string show(const Cell& cell) { return text("b{}[{}]", cell.buffer, cell.offset); }

std::string show(const Count& count) {
  if (count.is_constant()) return std::to_string(count.factor);
  return count.factor == 1 ? show(count.symbol) : text("{} * {}", count.factor, show(count.symbol));
}

std::string show(const Counts& counts) {
  return "(" + join(counts, [](const Count& count) { return show(count); }) + ")";
}

std::string show(const Address& address) {
  std::string offset;
  for (const auto& [expr, factor] : address.offset.terms) {
    offset += factor == 1 ? text("%{} + ", expr) : text("{} * %{} + ", factor, expr);
  }
  return text("b{}[{}{}]", address.buffer, offset, address.offset.constant);
}

std::string show(const std::vector<ExprId>& exprs) {
  return join(exprs, [](ExprId id) { return text("%{}", id); });
}

std::string show(const Expr& expr) {
  switch (expr.kind) {
    case Expr::Kind::Constant: {
      const ir::Scalar value{expr.dtype, expr.immediate};
      const bool is_nan = value.to_double() != value.to_double();
      return is_nan ? text("nan {:x}", expr.immediate) : value.to_string();
    }
    case Expr::Kind::Axis: return text("i{}", expr.immediate);
    case Expr::Kind::Argument: return text("argument {}", expr.immediate);
    case Expr::Kind::Load:
      return show(expr.address) + (expr.immediate ? text(" of {}", expr.immediate) : "");
    case Expr::Kind::State: return text("state {} of %{}", expr.immediate, expr.operands[0]);
    case Expr::Kind::Lane: return text("lane of {}", expr.immediate);
    case Expr::Kind::Chunk: return "chunk";
    case Expr::Kind::Apply: break;
  }
  const bool picks = !is_plain_basic(expr.op) && role_of(expr.op) == ir::Role::Basic;
  return text("{}{}({})", name_of(expr.op), picks ? std::to_string(expr.immediate) : "",
              show(expr.operands));
}

class Printer {
 public:
  std::string print(const Program& program) {
    constexpr std::array kKinds{"input", "output", "constant", "temporary"};
    for (size_t id = 0; id < program.buffers.size(); ++id) {
      const Buffer& buffer = program.buffers[id];
      line("b{}: {} {}[{}]", id, kKinds[static_cast<size_t>(buffer.kind)], name_of(buffer.dtype),
           buffer.size ? std::to_string(*buffer.size) : "?");
    }
    for (const auto& [buffer, input, axis] : program.symbols) {
      line("b{}[0] = extent {} of input {}", buffer, axis, input);
    }
    for (size_t id = 0; id < program.tables.size(); ++id) {
      line("lookup{}: {}", id, join(program.tables[id], [](auto x) { return x.to_string(); }));
    }
    for (size_t id = 0; id < program.foreign.size(); ++id) {
      line("foreign{}: {}", id, program.foreign[id]->name);
    }
    for (size_t id = 0; id < program.steps.size(); ++id) {
      const Step& step = program.steps[id];
      line("iterate{}({}) gives {}", id, join(step.arguments, [](DType t) { return name_of(t); }),
           show(step.results));
      print(step.exprs);
    }
    print(program.body);
    return std::move(lines_);
  }

 private:
  template <class... Args>
  void line(const char* pattern, const Args&... arguments) {
    lines_ += indent_ + text(pattern, arguments...) + "\n";
  }

  void print(const Exprs& exprs) {
    for (size_t id = 0; id < exprs.size(); ++id) {
      line("  %{}: {} = {}", id, name_of(exprs[id].dtype), show(exprs[id]));
    }
  }

  void print(const Kernel& kernel) {
    const std::string axes = join(kernel.order, [&](int axis) {
      return text("{}i{} < {}", axis == kernel.vector_axis ? "vector " : "", axis,
                  show(kernel.extents[axis]));
    });
    line("kernel ({}){}", axes,
         kernel.chunks == Count{1} ? "" : text(" in {} chunks", show(kernel.chunks)));
    if (const auto [rows, first, per_step] = kernel.tiling; rows > 0)
      line("  tiles of {} rows, from row {} by {}", rows, first, per_step);
    print(kernel.exprs);
    if (!kernel.runs.empty()) line("  {} in runs", show(kernel.runs));
    for (const Sink& sink : kernel.sinks) {
      line("  {} {}{} %{}{}", show(sink.address), sink.fresh ? "= total " : "",
           name_of(sink.combine), sink.value, sink.is_indexed ? " scattered" : "");
    }
    for (const Kernel& follower : kernel.followers) {
      line("and in each tile");
      print(follower);
    }
  }

  void print(const Call& call) {
    const auto show_result = [](const Call::Result& result) {
      return text("b{}{}", result.buffer,
                  join(
                      result.extents,
                      [](BufferId extent) {
                        return extent == kNone ? "" : text(" with extent b{}", extent);
                      },
                      ""));
    };
    line("{} = call {}({})", join(call.results, show_result), in_quotes(call.routine->describe()),
         join(call.arguments, [](const Argument& argument) {
           return show(argument.start) + show(argument.shape);
         }));
  }

  void print_inside(const Block& block) {
    indent_ += "  ";
    print(block);
    indent_.resize(indent_.size() - 2);
  }

  void print(const Block& block) {
    const Overloaded print_statement{
        [&](const auto& other) { print(other); },
        [&](const Allocate& allocate) {
          line("allocate b{}{}{}", allocate.buffer, show(allocate.shape),
               allocate.zeroed ? " zeroed" : "");
        },
        [&](const Check& check) {
          line("check {} else {} {}", show(check.condition), check.failure->describe(),
               show(check.details));
        },
        [&](const CopyObject& copy) { line("b{} = object b{}", copy.to, copy.from); },
        [&](const Loop& loop) {
          line("loop b{}[0] < {}{}", loop.index, show(loop.count),
               loop.stop.buffer == kNone ? "" : " until " + show(loop.stop));
          print_inside(loop.body);
        },
        [&](const Branch& branch) {
          line("if {}", show(branch.condition));
          print_inside(branch.if_true);
          line("else");
          print_inside(branch.if_false);
        }};
    for (const Statement& statement : block) std::visit(print_statement, statement.node);
  }

  std::string indent_;
  std::string lines_;
};

}  // namespace

std::string to_string(const Program& program) { return Printer().print(program); }

}  // namespace tenfold::loops

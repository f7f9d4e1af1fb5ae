#include <algorithm>
#include <bit>

#include "backend/cpu/emit_function.h"
#include "backend/cpu/split.h"
#include "support/overloaded.h"

namespace tenfold::cpu {
namespace {

using namespace loops;
using llvm::Value;

/// A loop polls for interrupts after about this many instructions.
constexpr double kPollInterval = 1 << 22;
/// The work of a statement whose size is not known.
constexpr double kUnknownWork = 1 << 16;

double work_in(const Block& block) {
  double work = 1;
  const Overloaded work_of{
      [](const Kernel& kernel) {
        const auto points = kernel.points();
        return points ? static_cast<double>(*points) * static_cast<double>(weight_of(kernel))
                      : kUnknownWork;
      },
      [](const Loop& loop) {
        return work_in(loop.body) *
               (loop.count.is_constant() ? static_cast<double>(loop.count.factor) : kUnknownWork);
      },
      [](const Branch& branch) {
        return std::max(work_in(branch.if_true), work_in(branch.if_false));
      },
      [](const Call&) { return 8 * kUnknownWork; }, [](const auto&) { return 1.0; }};
  for (const Statement& statement : block) work += std::visit(work_of, statement.node);
  return work;
}

class ProgramEmitter {
 public:
  ProgramEmitter(Unit& unit, const char* name, int function)
      : f_(unit, name), b_(f_.b), layout_(unit.layout), function_(function) {}

  llvm::Function* emit_function(std::span<const Statement> statements) {
    emit(statements);
    f_.finish();
    return f_.function;
  }

 private:
  void emit(std::span<const Statement> statements) {
    while (!statements.empty()) {
      const int function = layout_.functions.at(&statements[0]);
      size_t length = 1;
      if (function == function_) {
        std::visit([&](const auto& node) { emit(node, statements[0]); }, statements[0].node);
      } else {
        while (length < statements.size() && layout_.functions.at(&statements[length]) == function)
          ++length;
        llvm::Function* part =
            ProgramEmitter(f_.unit, "part", function).emit_function(statements.first(length));
        f_.return_if_failed(
            b_.CreateCall(part, {f_.function->getArg(0), f_.function->getArg(1), f_.number(0)}));
      }
      statements = statements.subspan(length);
    }
  }

  void call_host(const Statement& statement, Value* kernel = nullptr) {
    llvm::PointerType* pointer = b_.getPtrTy();
    auto* type =
        llvm::FunctionType::get(b_.getInt32Ty(), {pointer, b_.getInt64Ty(), pointer}, false);
    f_.return_if_failed(
        b_.CreateCall(type, f_.table_entry(kHookEntry),
                      {f_.table_entry(kFrameEntry), f_.number(layout_.numbers.at(&statement)),
                       kernel ? kernel : llvm::ConstantPointerNull::get(pointer)}));
  }

  template <class HostStatement>
  void emit(const HostStatement&, const Statement& statement) {
    call_host(statement);
  }

  void emit(const Kernel& kernel, const Statement& statement) {
    if (kernel.chunks == Count{1}) return emit_kernel(f_, kernel);
    FunctionEmitter chunk(f_.unit, "chunk");
    for_each_member(kernel, [&](const Kernel& member) { emit_kernel(chunk, member); });
    chunk.finish();
    call_host(statement, chunk.function);
  }

  void emit(const Check& check, const Statement& statement) {
    f_.emit_rarely(b_.CreateNot(f_.load(check.condition)), [&] { call_host(statement); });
  }

  void emit(const Branch& branch, const Statement&) {
    f_.emit_if(
        f_.load(branch.condition), [&] { emit(branch.if_true); }, [&] { emit(branch.if_false); });
  }

  void emit(const Loop& loop, const Statement& statement) {
    const auto period =
        std::bit_floor(static_cast<uint64_t>(std::max(1.0, kPollInterval / work_in(loop.body))));
    const bool polls =
        !loop.count.is_constant() || static_cast<uint64_t>(loop.count.factor) >= period;
    Value* count = f_.value_of(loop.count);
    Value* index = f_.pointer_to({loop.index});
    f_.store(index, DType::Int64, f_.number(0));
    f_.emit_if(b_.CreateICmpSGT(count, f_.number(0)), [&] {
      f_.emit_repeat([&] {
        emit(loop.body);
        Value* next = b_.CreateNSWAdd(f_.load(index, DType::Int64), f_.number(1));
        f_.store(index, DType::Int64, next);
        if (polls)
          f_.emit_rarely(b_.CreateIsNull(b_.CreateAnd(next, period - 1)),
                         [&] { call_host(statement); });
        Value* again = b_.CreateICmpSLT(next, count);
        return loop.stop.buffer == kNone ? again
                                         : b_.CreateAnd(again, b_.CreateNot(f_.load(loop.stop)));
      });
    });
  }

  FunctionEmitter f_;
  Builder& b_;
  const Layout& layout_;
  int function_;
};

}  // namespace

void emit_program(Unit& unit) {
  ProgramEmitter(unit, kEntryName, 0)
      .emit_function(unit.program.body)
      ->setLinkage(llvm::Function::ExternalLinkage);
}

}  // namespace tenfold::cpu

#include "graph/op.h"

#include <array>

#include "support/text.h"

namespace tenfold::ir {
namespace {

struct Row {
  std::string_view name;
  Role role;
  int arity;
};

constexpr std::array kRows{
#define TENFOLD_OP_ROW(op, name, role, arity) Row{name, Role::role, arity},
    TENFOLD_OPS(TENFOLD_OP_ROW)
#undef TENFOLD_OP_ROW
};

}  // namespace

std::string_view name_of(Op op) { return kRows[static_cast<size_t>(op)].name; }
Role role_of(Op op) { return kRows[static_cast<size_t>(op)].role; }
int arity_of(Op op) { return kRows[static_cast<size_t>(op)].arity; }

Op op_named(std::string_view name) {
  for (size_t i = 0; i < kRows.size(); ++i) {
    if (kRows[i].name == name) return static_cast<Op>(i);
  }
  fail(ErrorKind::Value, "unknown operation {}", name);
}

bool is_commutative(Op op) {
  return op == Op::Add || op == Op::Mul || op == Op::Eq || op == Op::Ne || op == Op::And ||
         op == Op::Or || op == Op::Xor;
}

std::string_view name_of(Combine combine) {
  return combine == Combine::Set ? "set" : name_of(op_of(combine));
}

Op op_of(Combine combine) {
  constexpr std::array kOps{Op::Add, Op::Mul, Op::Min, Op::Max, Op::And, Op::Or, Op::Xor};
  expect(combine != Combine::Set, "a combining operation");
  return kOps[static_cast<size_t>(combine) - 1];
}

}  // namespace tenfold::ir

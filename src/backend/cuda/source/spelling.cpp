#include "backend/cuda/source/spelling.h"

#include <array>
#include <cmath>
#include <limits>

namespace tenfold::cuda {
namespace {

using namespace loops;
using ir::Op;
using Words = std::vector<std::string>;

/// A longer step is a function of its own, so that each use does not compile it again.
constexpr size_t kLargestInlinedStep = 40;

const char* value_type(DType dtype) { return dtype == DType::Bool ? "bool" : stored_type(dtype); }

std::string whole_number(int64_t n) {
  return n == std::numeric_limits<int64_t>::min() ? "i64(1ull << 63)" : text("{}ll", n);
}

std::string call(const std::string& function, const Words& x) {
  return text("{}({})", function, join(x, [](const std::string& word) { return word; }));
}

/// The C++ operator that means the same for floats and for unsigned integers, if there is one.
const char* operator_for(Op op) {
  switch (op) {
    case Op::Add: return "+";
    case Op::Sub: return "-";
    case Op::Mul: return "*";
    case Op::Eq: return "==";
    case Op::Ne: return "!=";
    case Op::Lt: return "<";
    case Op::Le: return "<=";
    case Op::And: return "&";
    case Op::Or: return "|";
    case Op::Xor: return "^";
    default: return nullptr;
  }
}

std::string on_floats(Op op, const Words& x, const Expr& last) {
  if (const char* sign = operator_for(op)) return text("{} {} {}", x[0], sign, x[1]);
  switch (op) {
    case Op::Div: return text("{} / {}", x[0], x[1]);
    case Op::Neg: return "-" + x[0];
    case Op::Rem: return call("fmod", x);
    case Op::Abs: return call("fabs", x);
    case Op::RoundEven: return call("rint", x);
    case Op::Fma:
    case Op::Sqrt:
    case Op::Floor:
    case Op::Ceil:
    case Op::Trunc:
    case Op::CopySign:
    case Op::Scale: return call(std::string(name_of(op)), x);
    case Op::Min:
    case Op::Max:
      if (last.kind != Expr::Kind::Constant ||
          std::isnan(ir::Scalar{last.dtype, last.immediate}.to_double())) {
        return call(op == Op::Min ? "Min::of" : "Max::of", x);
      }
      return text("{0} {2} {1} ? {1} : {0}", x[0], x[1], op == Op::Min ? ">=" : "<=");
    default: fail(ErrorKind::Internal, "{} on floats reached the CUDA generator", name_of(op));
  }
}

std::string on_integers(Op op, DType dtype, const Words& x) {
  if (const char* sign = operator_for(op)) {
    return is_comparison(op) ? text("{} {} {}", x[0], sign, x[1])
                             : text("wide({}) {} wide({})", x[0], sign, x[1]);
  }
  switch (op) {
    case Op::Neg: return text("0 - wide({})", x[0]);
    case Op::Abs: return text("{0} < 0 ? 0 - wide({0}) : wide({0})", x[0]);
    case Op::Not: return (dtype == DType::Bool ? "!" : "~") + x[0];
    case Op::Min: return call("Min::of", x);
    case Op::Max: return call("Max::of", x);
    case Op::Div: return call("quotient", x);
    case Op::Rem: return call("rest", x);
    case Op::Shl: return call("shifted_left", x);
    case Op::Shr: return call("shifted_right", x);
    default: fail(ErrorKind::Internal, "{} on integers reached the CUDA generator", name_of(op));
  }
}

/// What the definition's own conversion then completes.
std::string for_cast(const std::string& x, DType from, DType to) {
  if (to == DType::Bool) return x + " != 0";
  if (is_float(from) && !is_float(to)) return call(to == DType::UInt64 ? "to_u64" : "to_i64", {x});
  return to == DType::Float16 && !is_float(from) ? call("f64", {x}) : x;
}

std::string applied(const Expr& expr, const Exprs& exprs, const Program& program) {
  const Expr& last = exprs[expr.operands.back()];
  const bool moves_bits = expr.op == Op::Select || expr.op == Op::Bitcast;
  Words x;
  for (const ExprId id : expr.operands) {
    x.push_back(text(exprs[id].dtype == DType::Float16 && !moves_bits ? "f32(v{})" : "v{}", id));
  }
  switch (expr.op) {
    case Op::Select: return text("{} ? {} : {}", x[0], x[1], x[2]);
    case Op::Cast: return for_cast(x[0], last.dtype, expr.dtype);
    case Op::Bitcast: return text("bits_as<{}>({})", stored_type(expr.dtype), x[0]);
    case Op::Lookup:
      return text("table{}[{} & {}]", expr.immediate, x[0],
                  program.tables[expr.immediate].size() - 1);
    default:
      return is_float(last.dtype) ? on_floats(expr.op, x, last)
                                  : on_integers(expr.op, last.dtype, x);
  }
}

std::string variables(std::span<const ExprId> ids) {
  return join(ids, [](ExprId id) { return text("v{}", id); });
}

void define_iterate(Writer& out, const Expr& expr, ExprId id, const Program& program) {
  const size_t states = program.steps[expr.immediate].results.size() - 1;
  const auto arguments = std::span(expr.operands).subspan(1);
  out.line("State{} v{}{{{}}};", expr.immediate, id, variables(arguments.first(states)));
  out.line("if (v{}) v{} = iterate{}({});", expr.operands[0], id, expr.immediate,
           variables(arguments));
}

void define_step(Writer& out, size_t number, const Program& program) {
  const Step& step = program.steps[number];
  const auto next = std::span(step.results).first(step.results.size() - 1);
  Words parameters;
  out.open("struct State{}", number);
  for (const DType dtype : step.arguments) {
    parameters.push_back(text("{} a{}", value_type(dtype), parameters.size()));
    if (parameters.size() <= next.size()) out.line("{};", parameters.back());
  }
  out.close(";");
  out.open("{} State{} {}", step.exprs.size() > kLargestInlinedStep ? "__noinline__" : "inline",
           number, call(text("iterate{}", number), parameters));
  out.open("for (;;)");
  for (ExprId id = 0; id < std::ssize(step.exprs); ++id) {
    if (step.exprs[id].kind == Expr::Kind::Argument) {
      define_as(out, step.exprs, id, text("a{}", step.exprs[id].immediate));
    } else {
      define(out, step.exprs, id, program);
    }
  }
  out.line("if (!v{}) return {{{}}};", step.results.back(), variables(next));
  for (size_t i = 0; i < next.size(); ++i) out.line("a{} = v{};", i, next[i]);
  out.close();
  out.close();
}

}  // namespace

const char* stored_type(DType dtype) {
  constexpr std::array kNames{"u8",  "i8",  "i16", "i32", "i64", "u8",
                              "u16", "u32", "u64", "f16", "f32", "f64"};
  expect(dtype <= DType::Float64, "only real numbers in a kernel");
  return kNames[static_cast<size_t>(dtype)];
}

std::string literal(ir::Scalar value) {
  const char* type = stored_type(value.dtype);
  if (!is_float(value.dtype)) return text("{}({})", type, whole_number(value.bits));
  if (std::isfinite(value.to_double())) return text("{}({:a})", type, value.to_double());
  uint64_t bits = 0;
  value.store(&bits);
  return text("bits_as<{}>({:#x}ull)", type, bits);
}

const char* combiner(ir::Combine combine, DType dtype) {
  constexpr std::array kNames{"", "Add", "Mul", "Min", "Max", "And", "Or", "Xor"};
  if (dtype == DType::Bool && combine == ir::Combine::Add) return "Or";
  return kNames[static_cast<size_t>(combine)];
}

std::string spell(const Affine& offset) {
  std::string sum;
  for (const auto& [id, factor] : offset.terms) {
    sum += factor == 1 ? text("v{} + ", id) : text("v{} * {} + ", id, whole_number(factor));
  }
  return sum + whole_number(offset.constant);
}

std::string spell(const Cell& cell) { return text("b{}[{}]", cell.buffer, cell.offset); }

std::string spell(const Count& count) {
  const std::string factor = whole_number(count.factor);
  return count.is_constant() ? factor : text("({} * {})", spell(count.symbol), factor);
}

void define_as(Writer& out, const Exprs& exprs, ExprId id, const std::string& value) {
  out.line("const auto v{} = {}({});", id, value_type(exprs[id].dtype), value);
}

void define(Writer& out, const Exprs& exprs, ExprId id, const Program& program) {
  const Expr& expr = exprs[id];
  if (expr.kind == Expr::Kind::Apply && expr.op == Op::Iterate) {
    return define_iterate(out, expr, id, program);
  }
  const std::string value =
      expr.kind == Expr::Kind::Constant ? literal({expr.dtype, expr.immediate})
      : expr.kind == Expr::Kind::State  ? text("v{}.a{}", expr.operands[0], expr.immediate)
                                        : applied(expr, exprs, program);
  define_as(out, exprs, id, value);
}

void define_helpers(Writer& out, const Program& program) {
  for (size_t i = 0; i < program.tables.size(); ++i) {
    const auto& table = program.tables[i];
    const auto entry = [](ir::Scalar x) { return literal({DType::Float64, x.bits}); };
    out.line("__device__ const {} table{}[] = {{{}}};",
             table[0].dtype == DType::Float64 ? "f64" : "f32", i, join(table, entry));
  }
  for (size_t i = 0; i < program.steps.size(); ++i) define_step(out, i, program);
}

}  // namespace tenfold::cuda

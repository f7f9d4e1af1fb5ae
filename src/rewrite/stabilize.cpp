#include "rewrite/stabilize.h"

#include <cmath>

#include "graph/elementwise.h"
#include "graph/primitives.h"
#include "graph/traverse.h"
#include "ops/reductions.h"

namespace tenfold::rewriting {
namespace {

using namespace ir;

/// How many operations a pattern looks through.
constexpr int kMaxDepth = 12;

Value softplus(const Value& x) { return elementwise(Op::Softplus, {x}); }
Value sigmoid(const Value& x) { return elementwise(Op::Sigmoid, {x}); }
Value log1mexp(const Value& x) { return elementwise(Op::Log1mexp, {x}); }
Value expm1(const Value& x) { return elementwise(Op::Expm1, {x}); }

/// Whether the elements of `x` are those of its first operand.
bool only_moves(const Value& x) {
  return is_view(x.op()) || x.op() == Op::Gather || x.op() == Op::Check;
}

/// Moves the elements of `source` as `x` moves those of its operand.
Value moved_like(const Value& x, const Value& source) {
  if (!source) return {};
  Values inputs = x->inputs;
  inputs[0] = broadcast(source, inputs[0].shape());
  return make(x.op(), x.type(), std::move(inputs), x->attributes);
}

/// The operand of `op`, if `x` is its result, perhaps moved.
Value argument_of(Op op, const Value& x, int depth = kMaxDepth) {
  if (!x || depth == 0) return {};
  if (x.op() == op) return x.input(0);
  return only_moves(x) ? moved_like(x, argument_of(op, x.input(0), depth - 1)) : Value();
}

/// The y in `x = y + offset`.
Value less_constant(const Value& x, double offset) {
  if (x.op() == Op::Add && is_constant(x.input(1), offset)) return x.input(0);
  if (x.op() == Op::Sub && is_constant(x.input(1), -offset)) return x.input(0);
  return x.op() == Op::Sub && is_constant(x.input(0), offset) ? -x.input(1) : Value();
}

/// Whether the largest element has already been taken off.
bool is_shifted(const Value& exponent) {
  if (exponent.op() != Op::Sub) return false;
  Value peak = exponent.input(1);
  if (peak.op() == Op::Select) peak = peak.input(1);
  while (peak.op() == Op::StopGradient || only_moves(peak)) peak = peak.input(0);
  return peak.op() == Op::Reduce && peak->attributes.combine == Combine::Max;
}

bool is_reduction(const Value& x, Combine combine) {
  return x.op() == Op::Reduce && x->attributes.combine == combine;
}

/// The logarithm of a sum, a product or a quotient of exponentials and positive constants.
Value exponent_of(const Value& x, int depth) {
  if (depth == 0) return {};
  if (const auto known = uniform_value(x)) {
    return known->to_double() > 0 ? constant(x.dtype(), std::log(known->to_double())) : Value();
  }
  if (x.op() == Op::Exp) return x.input(0);
  if (only_moves(x)) return moved_like(x, exponent_of(x.input(0), depth - 1));
  if (is_reduction(x, Combine::Add)) {
    const Value terms = exponent_of(x.input(0), depth - 1);
    if (!terms || is_shifted(terms)) return {};
    return ops::logsumexp(broadcast(terms, x.input(0).shape()), x->ints(), true);
  }
  if (x.op() != Op::Add && x.op() != Op::Mul && x.op() != Op::Div) return {};
  const Value a = exponent_of(x.input(0), depth - 1);
  const Value b = a ? exponent_of(x.input(1), depth - 1) : Value();
  if (!b) return {};
  return x.op() == Op::Add ? log_add_exp(a, b) : x.op() == Op::Mul ? a + b : a - b;
}

struct SignedLog {
  Value log_size, sign;
};

SignedLog signed_log(const Value& x) { return {log(abs(x)), elementwise(Op::Sign, {x})}; }

/// For a determinant or a product over an axis, which overflow long before their logarithms.
SignedLog signed_log_of_product(const Value& x, int depth) {
  if (x.op() == Op::Exp) return {x.input(0), constant(x.dtype(), 1)};
  if (is_reduction(x, Combine::Mul)) {
    const auto [sizes, signs] = signed_log(x.input(0));
    return {reduce(sizes, Combine::Add, x->ints()), reduce(signs, Combine::Mul, x->ints())};
  }
  const Op op = x.op();
  if (depth == 0 || !(only_moves(x) || op == Op::Abs || op == Op::Neg || op == Op::Mul)) return {};
  SignedLog a = signed_log_of_product(x.input(0), depth - 1);
  if (op == Op::Mul) {
    SignedLog b = signed_log_of_product(x.input(1), depth - 1);
    if (!a.sign && !b.sign) return {};
    if (!a.sign) a = signed_log(x.input(0));
    if (!b.sign) b = signed_log(x.input(1));
    return {a.log_size + b.log_size, a.sign * b.sign};
  }
  if (!a.sign) return {};
  if (only_moves(x)) return {moved_like(x, a.log_size), moved_like(x, a.sign)};
  return {a.log_size, op == Op::Abs ? constant(x.dtype(), 1) : -a.sign};
}

/// The logarithm of a value that cannot be negative, if there is a better way to it than `log`.
Value log_of_positive(const Value& x, int depth) {
  if (depth == 0 || uniform_value(x)) return {};
  if (const Value rest = less_constant(x, 1); rest && rest.op() == Op::Exp) {
    return softplus(rest.input(0));
  }
  if (Value exponent = exponent_of(x, depth)) return exponent;
  if (only_moves(x)) return moved_like(x, log_of_positive(x.input(0), depth - 1));
  if (x.op() == Op::Sigmoid) return -softplus(-x.input(0));
  if (x.op() != Op::Erfc) return {};
  const Value& z = x.input(0);
  return select(z > 0.5, log(elementwise(Op::Erfcx, {z})) - z * z,
                log1p(-elementwise(Op::Erf, {z})));
}

Value stable_log1p(const Value& x) {
  if (const Value z = argument_of(Op::Exp, x)) return softplus(z);
  const Value negated = argument_of(Op::Neg, x);
  if (const Value z = argument_of(Op::Exp, negated)) return log1mexp(z);
  if (const Value z = argument_of(Op::Sigmoid, negated)) return -softplus(z);
  return log1p(x);
}

Value stable_log(const Value& x, int depth) {
  if (Value known = log_of_positive(x, depth)) return known;
  if (const Value rest = less_constant(x, 1)) return stable_log1p(rest);
  if (const Value z = argument_of(Op::Expm1, argument_of(Op::Neg, x))) return log1mexp(z);
  if (const Value z = argument_of(Op::Expm1, x)) return z + log1mexp(-z);
  if (depth > 0 && only_moves(x)) {
    const Value inner = stable_log(x.input(0), depth - 1);
    return inner == log(x.input(0)) ? log(x) : moved_like(x, inner);
  }
  // A positive factor splits off, whatever the sign of the other.
  if (depth > 0 && (x.op() == Op::Mul || x.op() == Op::Div)) {
    Values logs{log_of_positive(x.input(0), depth - 1), log_of_positive(x.input(1), depth - 1)};
    if (logs[0] || logs[1]) {
      const int other = logs[0] ? 1 : 0;
      if (!logs[other]) logs[other] = stable_log(x.input(other), depth - 1);
      return elementwise(x.op() == Op::Mul ? Op::Add : Op::Sub, logs);
    }
  }
  const auto [size, sign] = signed_log_of_product(x, depth);
  if (!sign) return log(x);
  return is_constant(sign, 1) ? size : size + select(sign < 0, NAN, constant(x.dtype(), 0));
}

Value stable_difference(const Value& x) {
  if (const Value z = argument_of(Op::Exp, less_constant(x, -1))) return expm1(z);
  const Value taken = argument_of(Op::Neg, less_constant(x, 1));
  if (const Value z = argument_of(Op::Exp, taken)) return -expm1(z);
  const Value z = argument_of(Op::Sigmoid, taken);
  return z ? sigmoid(-z) : Value();
}

Value stable_product(const Value& a, const Value& b) {
  for (const auto& [growth, share] : {std::pair(a, b), std::pair(b, a)}) {
    if (growth.op() == Op::Exp && share.op() == Op::Sigmoid && share.input(0) == -growth.input(0)) {
      return sigmoid(growth.input(0));
    }
  }
  return a * b;
}

Value stable_quotient(const Value& a, const Value& b) {
  if (const Value z = argument_of(Op::Exp, less_constant(b, 1))) {
    return stable_product(a, sigmoid(-z));
  }
  const Value total = b.op() == Op::Reshape ? b.input(0) : b;
  const bool is_aligned = b == total || b.rank() == 0;
  if (a.op() == Op::Exp && is_aligned && is_reduction(total, Combine::Add) && total.input(0) == a &&
      !is_shifted(a.input(0))) {
    return ops::softmax(a.input(0), total->ints());
  }
  return {};
}

Value stable_form(const Value& x) {
  switch (x.op()) {
    case Op::Log: return stable_log(x.input(0), kMaxDepth);
    case Op::Log1p: return stable_log1p(x.input(0));
    case Op::Add:
    case Op::Sub: return stable_difference(x);
    case Op::Mul: return stable_product(x.input(0), x.input(1));
    case Op::Div: return stable_quotient(x.input(0), x.input(1));
    default: return {};
  }
}

}  // namespace

Value log_add_exp(const Value& a, const Value& b) {
  const Value high = select(a > b, a, b), low = select(a > b, b, a);
  return high + softplus(select(eq(a, b) & eq(abs(a), INFINITY), 0, low - high));
}

Values stabilize(const Values& results) {
  return rewrite(results, [](const Value& x, const Node&) {
    const Value stable = is_float(x.dtype()) ? stable_form(x) : Value();
    return stable ? broadcast(stable, x.shape()) : Value();
  });
}

}  // namespace tenfold::rewriting

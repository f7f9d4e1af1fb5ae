// The derivative of each primitive. An operation has a rule of one of four kinds:
//
// - Elementwise: multiplication by a slope, which is its own transpose.
// - Linear in an operand: the operation itself going forward, and its transpose going back.
// - A formula for the tangent, which reverse mode transposes by differentiating it.
// - A restatement in terms of other primitives.
#pragma once

#include <string_view>

#include "graph/node.h"

namespace tenfold::autodiff {

using ir::Node;
using ir::Value;
using ir::Values;

inline bool is_continuous(DType dtype) { return is_float(dtype) || is_complex(dtype); }
/// False where the operation is a step function of the operand, or stops its derivative.
bool has_slope(const Node& node, size_t operand);
[[noreturn]] void no_derivative(std::string_view operation, std::string_view with_respect_to = "");

// ---- Elementwise operations

/// `t` times the slope of `node` in one operand, at their common shape.
Value times_slope(const Node& node, size_t operand, const Value& t);
/// The same, but with the dtype of the operand, for `t` with that of the node.
Value times_transposed_slope(const Node& node, size_t operand, const Value& t);
/// The slope of an incomplete gamma or beta function or of hyp2f1, in one of its parameters.
Value parameter_slope(ir::Op op, const Values& operands, size_t parameter);

// ---- Linear operations

/// Whether the node is linear in this operand, be it alone or together with the others.
bool is_linear_in(const Node& node, size_t operand);
/// `tangents` has an entry for each input.
Value apply_linear(const Node& node, const Values& tangents);

struct Cotangent {
  Value value;
  /// Whether a zero may mean that the element was not chosen, and so must stay zero whatever it is
  /// multiplied by.
  bool is_masked = false;
};

/// `total`, which may be null, plus what `cotangent` passes to a linear operand.
Value add_transposed(const Node& node, size_t operand, const Cotangent& cotangent,
                     const Value& total);

// ---- Formulas for tangents

/// The tangent of each result. A result is null where that is not wanted. The rule takes inputs and
/// results from its arguments, not from `node`. With `diagonal_only`, the first tangent need be
/// right only on its diagonal, which is all that a determinant reads.
Values formula_tangents(const Node& node, const Values& inputs, Values results,
                        const Values& tangents, bool diagonal_only = false);
/// The change of `expm(a)` along `direction`. Its transpose is the same at the transpose of a.
Value expm_change(const Value& a, const Value& direction);

// ---- Restatements

bool needs_restating(const Node& node);
Value restate(const Node& node);

}  // namespace tenfold::autodiff

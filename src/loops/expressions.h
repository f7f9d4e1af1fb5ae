// Builds scalar expressions: merges equal ones, folds constants and inlines math functions.
#pragma once

#include <map>
#include <unordered_map>

#include "graph/traverse.h"
#include "loops/lower.h"
#include "loops/program.h"

namespace tenfold::loops {

/// What the kernels of one program share.
struct Shared {
  Program program;
  const Target& target;
  std::unordered_map<const ir::Payload*, int64_t> step_numbers;
};

class ExpressionBuilder {
 public:
  explicit ExpressionBuilder(Shared& shared) : shared_(shared) {}

  ExprId constant(ir::Scalar value);
  ExprId axis(int number);
  /// Appends any expression, unless it is there already.
  ExprId add(Expr expr);
  ExprId load(Address address);
  /// A basic operation that needs no attributes, or a function.
  ExprId apply(ir::Op op, DType dtype, std::vector<ExprId> operands);
  /// The operation of an elementwise node.
  ExprId apply(const ir::Node& node, std::vector<ExprId> operands);

  Affine as_affine(ExprId integer) const;
  ExprId as_expr(const Affine& affine);
  /// Multiplies term by term, so that each term still varies along as few axes as it did.
  Affine times(const Affine& affine, ExprId factor);

  const Exprs& exprs() const { return exprs_; }

 private:
  std::optional<ir::Scalar> known(ExprId id) const;
  ExprId simplify(ir::Op op, DType dtype, std::vector<ExprId>& operands);
  std::vector<ExprId> inline_graph(const ir::Graph& graph, const std::vector<ExprId>& arguments);
  int64_t number_of(const ir::IterationStep& step);

  Shared& shared_;
  Exprs exprs_;
  std::map<Expr, ExprId> numbers_;
};

/// Drops the expressions that neither the sinks nor `roots` need, and renumbers the rest.
void remove_unused(Exprs& exprs, std::vector<Sink>& sinks, std::span<ExprId> roots = {});

}  // namespace tenfold::loops

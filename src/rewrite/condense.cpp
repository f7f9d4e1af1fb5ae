#include "rewrite/condense.h"

#include <algorithm>
#include <cmath>

#include "eval/evaluate.h"
#include "graph/control.h"
#include "graph/elementwise.h"
#include "graph/primitives.h"
#include "rewrite/polynomials.h"
#include "rewrite/speculate.h"
#include "rewrite/triangular_rows.h"

namespace tenfold::rewriting {
namespace {

using namespace ir;

/// With less data, a loop takes about a microsecond anyway.
constexpr int64_t kFewestElements = 8192, kLeastShrinking = 4;
/// Finding R costs about as much as two calls for each column. Past a few columns, it may take
/// this many steps, or a tenth of a second.
constexpr int64_t kFewColumns = 24, kMostWork = 400'000'000;
/// A difference may be this much smaller than its operands, and still have twelve digits.
constexpr double kMostCancellation = 1e4;

Value provided_that(const Value& x, const Value& holds) {
  return check(x, reduce_all(holds, Combine::And), CheckKind::Assertion,
               {ErrorKind::Assertion, {"the condensed rows lose accuracy"}});
}

class Condenser {
 public:
  explicit Condenser(const Values& results) : polynomials_(find_polynomials(results)) {}

  /// Returns whether any rows can be condensed.
  bool factorise() {
    for (const auto& [count, rows] : polynomials_.rows) factorise(count, rows);
    return !ones_.empty();
  }

  Values condense(const Values& results) {
    return rewrite(results, [&](const Value& x, const Node& original) -> Value {
      if (ones_.contains(rows_of(Value(&original)))) {
        if (!is_data(original)) now_[&original] = on_few_rows(Value(&original));
        return {};
      }
      const auto sum = polynomials_.totals.find(&original);
      const bool sums = sum != polynomials_.totals.end() && ones_.contains(sum->second);
      return now_[&original] = sums ? total(original) : x;
    });
  }

 private:
  void factorise(int64_t count, const Rows& rows) {
    int64_t columns = 0;
    for (const Value& x : rows.columns) columns += *static_size(x.shape()) / count;
    if (count * (columns + std::ssize(rows.keys)) < kFewestElements ||
        (columns > kFewColumns && columns > kMostWork / count / columns)) {
      return;
    }
    const Array ones(DType::Int8, {count});
    std::fill_n(ones.data<int8_t>(), count, 1);
    Table table{{{ones, 0}}, eval::evaluate({{}, rows.keys})};
    for (const Value& x : rows.columns) {
      const Value& stored = x.op() == Op::Cast ? x.input(0) : x;
      table.arrays.push_back({constant_data(*stored.node()), row_axis(x.shape())});
    }
    const auto few = triangular_rows(table, count / kLeastShrinking);
    if (!few) return;
    ones_[count] = constant(few->arrays[0].data);
    for (size_t i = 0; i < rows.columns.size(); ++i)
      now_[rows.columns[i].node()] = constant(few->arrays[i + 1].data);
    for (size_t i = 0; i < rows.keys.size(); ++i)
      now_[rows.keys[i].node()] = constant(few->keys[i]);
  }

  /// An operand as a polynomial of a higher degree, since the ones are ones no longer. Its rows are
  /// to lie as those of `like` do.
  Value raised(const Value& operand, int degree, const Value& like) const {
    Value x = now_.at(operand.node());
    for (int i = polynomials_.degree(operand); i < degree; ++i) {
      const Value& ones = ones_.at(rows_of(like));
      Shape shape(like.rank(), 1);
      shape[row_axis(like.shape())] = ones.extent(0);
      x = x * reshape(ones, shape);
    }
    return x;
  }

  Value on_few_rows(const Value& was) const {
    const int degree = polynomials_.degree(was), axis = row_axis(was.shape());
    const bool adds = was.op() == Op::Add || was.op() == Op::Sub;
    Values inputs;
    for (const Value& input : was->inputs) {
      const bool is_term = adds || (was.op() == Op::Select && !inputs.empty());
      inputs.push_back(raised(input, is_term ? degree : 0, was));
    }
    Type type = was.type();
    type.shape[axis] = ones_.at(rows_of(was)).extent(0);
    const Value x = make(was.op(), type, inputs, was->attributes);
    if (!adds || degree != 1) return x;
    const auto square = [&](const Value& y) { return reduce(y * y, Combine::Add, {axis}); };
    return provided_that(x,
                         square(inputs[0]) <= square(x) * (kMostCancellation * kMostCancellation));
  }

  Value total(const Node& node) const {
    const bool is_product = node.op == Op::MatMul,
               adds = is_product || node.attributes.combine == Combine::Add;
    const size_t terms = node.op == Op::Scatter ? 1 : 0;
    Values inputs;
    for (const Value& input : node.inputs) {
      inputs.push_back(raised(input,
                              is_product                       ? 1
                              : adds && inputs.size() == terms ? 2
                                                               : 0,
                              input));
    }
    const Value x = make(node.op, node.type, inputs, node.attributes);
    return adds ? provided_that(x, abs(x) < INFINITY) : x;
  }

  Polynomials polynomials_;
  /// By the number of rows that there were: what a column of ones has become.
  std::map<int64_t, Value> ones_;
  /// What each node has become.
  NodeMap<Value> now_;
};

}  // namespace

std::optional<Graph> condense_rows(const Graph& graph) {
  Condenser condenser(graph.results);
  if (!may_run_twice(graph) || !condenser.factorise()) return std::nullopt;
  return Graph{graph.parameters, condenser.condense(graph.results)};
}

}  // namespace tenfold::rewriting

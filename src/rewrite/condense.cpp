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
/// A total keeps nine digits, however near to zero it is. A sampler seldom comes nearer.
constexpr double kMostDoubt = 5e6;

Value provided_that(const Value& x, const Value& holds) {
  return check(x, reduce_all(holds, Combine::And), CheckKind::Assertion,
               {ErrorKind::Assertion, {"the condensed rows lose accuracy"}});
}

/// A value, and a bound on the error that it has from R, in units of epsilon. Null if it has none.
struct Estimate {
  Value value, doubt;
};

template <class Multiply>
Value doubt_of_product(const Estimate& a, const Estimate& b, const Multiply& multiply) {
  const Value first = a.doubt ? multiply(a.doubt, abs(b.value)) : Value();
  const Value second = b.doubt ? multiply(abs(a.value), b.doubt) : Value();
  return first && second ? first + second : first ? first : second;
}

Value inverse_of_triangle(const Node& solve, const Value& a) {
  const Value positions = iota(a.shape().back());
  const Value identity = cast(eq(expand_dims(positions, {1}), positions), a.dtype());
  return solve_triangular(a, broadcast(identity, a.shape()), solve.ints()[0] != 0,
                          solve.ints()[1] != 0);
}

/// The operation of a node, on other operands.
Estimate apply(const Node& node, const Type& type, const std::vector<Estimate>& in) {
  Values values, doubts;
  for (const auto& [value, doubt] : in) {
    values.push_back(value);
    doubts.push_back(doubt ? doubt : value);
  }
  const Value x = make(node.op, type, values, node.attributes);
  if (std::ranges::none_of(in, [](const Estimate& y) { return bool{y.doubt}; })) return {x};
  switch (node.op) {
    case Op::Neg:
    case Op::Check: return {x, doubts[0]};
    case Op::Sub: return {x, doubts[0] + doubts[1]};
    case Op::Div: return {x, doubts[0] / abs(values[1])};
    case Op::Mul: return {x, doubt_of_product(in[0], in[1], std::multiplies())};
    case Op::MatMul: return {x, doubt_of_product(in[0], in[1], matmul)};
    case Op::SolveTriangular:
      return {x, matmul(abs(inverse_of_triangle(node, values[0])), doubts[1])};
    case Op::Scatter: doubts[0] = zeros(type); [[fallthrough]];
    // Views, choices and sums treat errors as they treat values.
    default: return {x, make(node.op, type, doubts, node.attributes)};
  }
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
      return (now_[&original] = {sums ? total(original) : x}).value;
    });
  }

 private:
  void factorise(int64_t count, const Rows& rows) {
    // Plain totals are often counts, which are exact as they stand, and would not be after R.
    if (!rows.has_products) return;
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
    const auto estimate = [&](size_t i) {
      return Estimate{constant(few->arrays[i].data), constant(few->arrays[i].doubt)};
    };
    ones_[count] = estimate(0);
    for (size_t i = 0; i < rows.columns.size(); ++i) now_[rows.columns[i].node()] = estimate(i + 1);
    for (size_t i = 0; i < rows.keys.size(); ++i)
      now_[rows.keys[i].node()] = {constant(few->keys[i])};
  }

  /// An operand as a polynomial of a higher degree, since the ones are ones no longer. Its rows are
  /// to lie as those of `like` do.
  Estimate raised(const Value& operand, int degree, const Value& like) const {
    Estimate x = now_.at(operand.node());
    for (int i = polynomials_.degree(operand); i < degree; ++i) {
      const auto& [ones, doubt] = ones_.at(rows_of(like));
      Shape shape(like.rank(), 1);
      shape[row_axis(like.shape())] = ones.extent(0);
      const Estimate factor{reshape(ones, shape), reshape(doubt, shape)};
      x = {x.value * factor.value, doubt_of_product(x, factor, std::multiplies())};
    }
    return x;
  }

  Estimate on_few_rows(const Value& was) const {
    const int degree = polynomials_.degree(was), axis = row_axis(was.shape());
    const bool adds = was.op() == Op::Add || was.op() == Op::Sub;
    std::vector<Estimate> inputs;
    for (const Value& input : was->inputs) {
      const bool is_term = adds || (was.op() == Op::Select && !inputs.empty());
      inputs.push_back(raised(input, is_term ? degree : 0, was));
    }
    Type type = was.type();
    type.shape[axis] = ones_.at(rows_of(was)).value.extent(0);
    const Estimate x = apply(*was.node(), type, inputs);
    if (!adds || degree != 1) return x;
    const auto square = [&](const Value& y) { return reduce(y * y, Combine::Add, {axis}); };
    const Value most = square(x.value) * (kMostCancellation * kMostCancellation);
    return {provided_that(x.value, square(inputs[0].value) <= most), x.doubt};
  }

  Value total(const Node& node) const {
    const bool is_product = node.op == Op::MatMul,
               adds = is_product || node.attributes.combine == Combine::Add;
    const size_t terms = node.op == Op::Scatter ? 1 : 0;
    std::vector<Estimate> inputs;
    for (const Value& input : node.inputs) {
      const int degree = adds && inputs.size() == terms ? 2 : 0;
      inputs.push_back(raised(input, is_product ? 1 : degree, input));
    }
    const auto [x, doubt] = apply(node, node.type, inputs);
    if (!doubt) return x;
    return provided_that(x, (abs(x) < INFINITY) & (doubt <= abs(x) * kMostDoubt));
  }

  Polynomials polynomials_;
  /// By the number of rows that there were: what a column of ones has become.
  std::map<int64_t, Estimate> ones_;
  /// What each node has become.
  NodeMap<Estimate> now_;
};

}  // namespace

std::optional<Graph> condense_rows(const Graph& graph) {
  Condenser condenser(graph.results);
  if (!may_run_twice(graph) || !condenser.factorise()) return std::nullopt;
  return Graph{graph.parameters, condenser.condense(graph.results)};
}

}  // namespace tenfold::rewriting

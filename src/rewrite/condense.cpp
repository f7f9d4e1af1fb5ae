#include "rewrite/condense.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "graph/control.h"
#include "graph/elementwise.h"
#include "graph/primitives.h"
#include "graph/traverse.h"
#include "rewrite/last_bits.h"
#include "rewrite/speculate.h"
#include "rewrite/triangular_rows.h"

namespace tenfold::rewriting {
namespace {

using namespace ir;

/// An axis this long is one of rows. With less data, a loop takes about a microsecond anyway.
constexpr int64_t kFewestRows = 256, kFewestElements = 8192, kFewestRowsForEachColumn = 8;
/// Finding R costs about as much as two calls for each column. Past a few columns, it may take
/// this many steps, or a tenth of a second.
constexpr int64_t kFewColumns = 24, kMostColumns = 128, kMostWork = 400'000'000;
/// A difference may be this much smaller than its operands, and still have twelve digits.
constexpr double kMostCancellation = 1e4;

bool is_long(const Extent& extent) {
  return extent.is_constant() && extent.constant() >= kFewestRows;
}

/// The axis of rows, or -1.
int row_axis(const Shape& shape) {
  const auto found = std::ranges::find_if(shape, is_long);
  return found == shape.end() ? -1 : static_cast<int>(found - shape.begin());
}

bool has_rows(const Value& x) { return row_axis(x.shape()) >= 0; }
int64_t rows_of(const Value& x) { return x.extent(row_axis(x.shape())).constant(); }

bool is_data(const Node& node) {
  return node.op == Op::Constant || (node.op == Op::Cast && node.inputs[0].op() == Op::Constant);
}

/// The values that have one number of rows. Each is a polynomial in the data of its own row.
struct Group {
  bool is_polynomial = true;
  std::vector<const Node*> constants;
  /// What the column of ones has become. Null if the group stays as it is.
  Value ones;
};

class Condenser {
 public:
  /// Returns whether any group can be condensed.
  bool prepare(const Values& results) {
    needs_ = last_bit_needs(results);
    for (const Node* node : topological_order(results)) classify(*node);
    for (const Value& result : results) refuse(result.shape());
    for (auto& [rows, group] : groups_) factorise(rows, group);
    std::erase_if(groups_, [](const auto& entry) { return !entry.second.ones; });
    return !groups_.empty();
  }

  Values condense(const Values& results) {
    return rewrite(results, [&](const Value& x, const Node& original) -> Value {
      const Value was(&original);
      if (is_condensed(was)) {
        if (!now_.contains(&original)) now_[&original] = on_few_rows(original);
        return {};
      }
      const bool sums = !original.inputs.empty() && is_condensed(original.inputs[0]);
      return now_[&original] = sums ? total(original) : x;
    });
  }

 private:
  // ---- Which groups are polynomials of degree 2 at most, that only sums over their rows use

  void refuse(const Shape& shape) {
    for (const Extent& extent : shape) {
      if (is_long(extent)) groups_[extent.constant()].is_polynomial = false;
    }
  }

  int degree(const Value& x) const {
    const auto found = degrees_.find(x.node());
    return found == degrees_.end() ? 0 : found->second;
  }

  void classify(const Node& node) {
    const Value x(&node);
    const bool has_one_long_axis = std::ranges::count_if(x.shape(), is_long) == 1;
    const auto found = has_one_long_axis && static_size(x.shape()) ? degree_of(node) : std::nullopt;
    if (found && *found <= 2 && (x.dtype() == DType::Float64 || node.op == Op::Constant)) {
      degrees_[&node] = *found;
      if (node.op == Op::Constant) groups_[rows_of(x)].constants.push_back(&node);
      const auto is_other = [&](const Value& y) { return has_rows(y) && rows_of(y) != rows_of(x); };
      if (std::ranges::none_of(node.inputs, is_other)) return;
    }
    if (!has_rows(x) && is_total(node)) return;
    refuse(x.shape());
    for (const Value& input : node.inputs) refuse(input.shape());
  }

  std::optional<int> degree_of(const Node& node) const {
    if (is_data(node)) return is_complex(node.type.dtype) ? std::nullopt : std::optional(1);
    const Values& in = node.inputs;
    // Rows that are cut from an axis of unknown length differ from each other, and are no data.
    if (node.op != Op::Broadcast && std::ranges::none_of(in, has_rows)) return std::nullopt;
    const auto provided = [](bool holds, int n) { return holds ? std::optional(n) : std::nullopt; };
    switch (node.op) {
      case Op::Neg:
      case Op::Check:
      case Op::Transpose:
      case Op::Broadcast: return degree(in[0]);
      case Op::Reshape:
        return provided(unit_axis_map(in[0].shape(), node.type.shape).has_value(), degree(in[0]));
      case Op::Slice: return provided(node.ints()[row_axis(node.type.shape)] == 1, degree(in[0]));
      case Op::Reduce: return provided(node.attributes.combine == Combine::Add, degree(in[0]));
      case Op::Add:
      case Op::Sub: return std::max(degree(in[0]), degree(in[1]));
      case Op::Select: return provided(!has_rows(in[0]), std::max(degree(in[1]), degree(in[2])));
      case Op::Mul: return degree(in[0]) + degree(in[1]);
      case Op::Div: return provided(!has_rows(in[1]), degree(in[0]));
      case Op::MatMul:
        return provided(!is_long(in[0].shape().back()), degree(in[0]) + degree(in[1]));
      case Op::SolveTriangular: return provided(!has_rows(in[0]), degree(in[1]));
      default: return std::nullopt;
    }
  }

  /// For a node without rows.
  bool is_total(const Node& node) const {
    // A sum of whole numbers is exact in any order, so a count may be rounded or compared.
    const bool is_tested = needs_.at(&node) & (kIsRounded | kIsCompared | kHasSignTested);
    if (node.type.dtype != DType::Float64 || is_tested) return false;
    if (node.op == Op::MatMul) return degree(node.inputs[0]) <= 1 && degree(node.inputs[1]) <= 1;
    return node.op == Op::Reduce && node.attributes.combine == Combine::Add;
  }

  void factorise(int64_t rows, Group& group) {
    int64_t columns = 1;
    for (const Node* constant : group.constants)
      columns += *static_size(constant->type.shape) / rows;
    if (!group.is_polynomial || columns > std::min(kMostColumns, rows / kFewestRowsForEachColumn) ||
        rows * (columns - 1) < kFewestElements ||
        (columns > kFewColumns && rows * columns * columns > kMostWork)) {
      return;
    }
    const Array ones(DType::Int8, {rows});
    std::fill_n(ones.data<int8_t>(), rows, 1);
    std::vector<Columns> arrays{{ones, 0}};
    for (const Node* constant : group.constants)
      arrays.push_back({constant_data(*constant), row_axis(constant->type.shape)});
    const auto parts = triangular_rows(arrays);
    if (!parts) return;
    group.ones = constant((*parts)[0]);
    for (size_t i = 0; i < group.constants.size(); ++i)
      now_[group.constants[i]] = constant((*parts)[i + 1]);
  }

  // ---- The same values, on the rows of R

  bool is_condensed(const Value& x) const { return has_rows(x) && groups_.contains(rows_of(x)); }

  Shape few_rows(const Value& x) const {
    Shape shape = x.shape();
    shape[row_axis(shape)] = groups_.at(rows_of(x)).ones.extent(0);
    return shape;
  }

  /// An operand as a polynomial of a higher degree, since the ones are ones no longer. Its rows are
  /// to lie as those of `like` do.
  Value raised(const Value& operand, int wanted, const Value& like) const {
    const Value& ones = groups_.at(rows_of(like)).ones;
    Shape shape(like.rank(), 1);
    shape[row_axis(like.shape())] = ones.extent(0);
    Value x = now_.at(operand.node());
    for (int i = degree(operand); i < wanted; ++i) x = x * reshape(ones, shape);
    return x;
  }

  static Value provided_that(const Value& x, const Value& holds) {
    return check(x, reduce_all(holds, Combine::And), CheckKind::Assertion,
                 {ErrorKind::Assertion, {"the condensed rows lose accuracy"}});
  }

  Value on_few_rows(const Node& node) const {
    if (is_data(node)) return now_.at(node.inputs[0].node());
    const Value was(&node);
    const bool mixes = node.op == Op::Add || node.op == Op::Sub || node.op == Op::Select;
    Values inputs;
    for (const Value& input : node.inputs) {
      const bool is_term = mixes && input.dtype() == DType::Float64;
      inputs.push_back(raised(input, is_term ? degree(was) : 0, was));
    }
    const Value x = make(node.op, {DType::Float64, few_rows(was)}, inputs, node.attributes);
    if (!mixes || node.op == Op::Select || degree(was) != 1) return x;
    const auto square = [&](const Value& y) {
      return reduce(y * y, Combine::Add, {row_axis(was.shape())});
    };
    return provided_that(x,
                         square(inputs[0]) <= square(x) * (kMostCancellation * kMostCancellation));
  }

  Value total(const Node& node) const {
    Values inputs;
    for (const Value& input : node.inputs)
      inputs.push_back(raised(input, node.op == Op::Reduce ? 2 : 1, input));
    const Value x = make(node.op, node.type, inputs, node.attributes);
    return provided_that(x, abs(x) < INFINITY);
  }

  std::map<int64_t, Group> groups_;
  NodeMap<int> degrees_;
  NodeMap<uint8_t> needs_;
  /// What each node has become.
  NodeMap<Value> now_;
};

}  // namespace

std::optional<Graph> condense_rows(const Graph& graph) {
  Condenser condenser;
  if (!may_run_twice(graph) || !condenser.prepare(graph.results)) return std::nullopt;
  return Graph{graph.parameters, condenser.condense(graph.results)};
}

}  // namespace tenfold::rewriting

#include "rewrite/polynomials.h"

#include <algorithm>
#include <set>

#include "graph/primitives.h"
#include "rewrite/last_bits.h"

namespace tenfold::rewriting {
namespace {

using namespace ir;

constexpr int64_t kFewestRows = 256;
/// The degree of anything that is no polynomial.
constexpr int kOther = 3;

bool is_long(const Extent& extent) {
  return extent.is_constant() && extent.constant() >= kFewestRows;
}

class Finder {
 public:
  Polynomials find(const Values& results) {
    const std::vector<const Node*> order = topological_order(results);
    const auto has_rows = [](const Node* x) { return is_data(*x) && rows_of(Value(x)) > 0; };
    if (std::ranges::none_of(order, has_rows)) return {};
    needs_ = last_bit_needs(results);
    for (const Node* node : order) classify(Value(node));
    for (const Value& result : results) refuse(result);
    for (const int64_t rows : refused_) found_.rows.erase(rows);
    return std::move(found_);
  }

 private:
  void refuse(const Value& x) {
    for (const Extent& extent : x.shape()) {
      if (is_long(extent)) refused_.insert(extent.constant());
    }
  }

  int degree(const Value& x) const { return found_.degree(x); }

  void classify(const Value& x) {
    const bool has_rows = std::ranges::count_if(x.shape(), is_long) == 1 && static_size(x.shape());
    if (has_rows && is_data(*x.node())) {
      // Data of another dtype can serve only as a key, or be cast.
      const bool is_column = x.dtype() == DType::Float64;
      found_.degrees[x.node()] = is_column ? 1 : kOther;
      if (is_column) found_.rows[rows_of(x)].columns.push_back(x);
      return;
    }
    const int own = has_rows ? degree_of(x) : kOther;
    // The rows that it follows or sums over. It uses any others in some other way.
    const int64_t rows = own < kOther ? rows_of(x) : summed_rows(x);
    const bool multiplies = x.op() == Op::Mul || x.op() == Op::MatMul;
    if (rows > 0 && multiplies && degree(x.input(0)) == 1 && degree(x.input(1)) == 1)
      found_.rows[rows].has_products = true;
    if (own >= kOther) refuse(x);
    if (own >= kOther && rows > 0) found_.totals[x.node()] = rows;
    if (has_rows && own > 0) found_.degrees[x.node()] = own;
    for (const Value& input : x->inputs) {
      if (rows_of(input) != rows) refuse(input);
    }
  }

  /// Takes the indices as keys, if they are fixed vectors.
  bool goes_by_keys(std::span<const Value> indices) {
    const auto is_key = [](const Value& x) {
      return is_data(*x.node()) && x.rank() == 1 && rows_of(x) > 0;
    };
    if (!std::ranges::all_of(indices, is_key)) return false;
    Values& keys = found_.rows[rows_of(indices[0])].keys;
    for (const Value& index : indices) {
      if (std::ranges::count(keys, index) == 0) keys.push_back(index);
    }
    return true;
  }

  int degree_of(const Value& x) {
    const Values& in = x->inputs;
    const auto provided = [](bool holds, int n) { return holds ? n : kOther; };
    const auto is_coefficient = [&](const Value& y) { return degree(y) == 0; };
    if (is_elementwise(x.op()) && std::ranges::all_of(in, is_coefficient)) return 0;
    switch (x.op()) {
      case Op::Neg:
      case Op::Check:
      case Op::Transpose:
      case Op::Broadcast: return degree(in[0]);
      case Op::Reshape:
        return provided(unit_axis_map(in[0].shape(), x.shape()).has_value(), degree(in[0]));
      case Op::Slice:
        return provided(rows_of(in[0]) == rows_of(x) && x->ints()[row_axis(x.shape())] == 1,
                        degree(in[0]));
      case Op::Reduce:
        return provided(x->attributes.combine == Combine::Add || is_coefficient(in[0]),
                        degree(in[0]));
      case Op::Gather:
        return provided(rows_of(in[0]) != rows_of(x) && goes_by_keys(std::span(in).subspan(1)), 0);
      case Op::Add:
      case Op::Sub: return std::max(degree(in[0]), degree(in[1]));
      case Op::Select:
        return provided(is_coefficient(in[0]), std::max(degree(in[1]), degree(in[2])));
      case Op::Mul: return degree(in[0]) + degree(in[1]);
      case Op::Div: return provided(is_coefficient(in[1]), degree(in[0]));
      case Op::MatMul:
        return provided(!is_long(in[0].shape().back()), degree(in[0]) + degree(in[1]));
      case Op::SolveTriangular: return provided(rows_of(in[0]) == 0, degree(in[1]));
      default: return kOther;
    }
  }

  /// 0 if the node is no total.
  int64_t summed_rows(const Value& x) {
    const Values& in = x->inputs;
    const Combine combine = x->attributes.combine;
    // A sum of whole numbers is exact in any order, so a count may be rounded or compared.
    const bool may_change = x.dtype() == DType::Float64 &&
                            !(needs_[x.node()] & (kIsRounded | kIsCompared | kHasSignTested));
    const bool adds = combine == Combine::Add && may_change;
    bool sums = false;
    if (x.op() == Op::Reduce) {
      // These do not mind how often a value comes.
      const bool picks =
          combine != Combine::Add && combine != Combine::Mul && combine != Combine::Xor;
      sums = adds ? degree(in[0]) < kOther : picks && degree(in[0]) == 0;
    } else if (x.op() == Op::MatMul) {
      sums =
          may_change && degree(in[0]) <= 1 && degree(in[1]) <= 1 && is_long(in[0].shape().back());
    } else if (x.op() == Op::Scatter) {
      sums = adds && degree(in[1]) < kOther && goes_by_keys(std::span(in).subspan(2));
    }
    return sums ? rows_of(in[x.op() == Op::Scatter ? 1 : 0]) : 0;
  }

  Polynomials found_;
  std::set<int64_t> refused_;
  NodeMap<uint8_t> needs_;
};

}  // namespace

int row_axis(const Shape& shape) {
  const auto found = std::ranges::find_if(shape, is_long);
  return found == shape.end() ? -1 : static_cast<int>(found - shape.begin());
}

int64_t rows_of(const Value& x) {
  const int axis = row_axis(x.shape());
  return axis < 0 ? 0 : x.extent(axis).constant();
}

bool is_data(const Node& node) {
  return node.op == Op::Constant || (node.op == Op::Cast && node.inputs[0].op() == Op::Constant);
}

int Polynomials::degree(const Value& x) const {
  const auto found = degrees.find(x.node());
  return found == degrees.end() ? 0 : found->second;
}

Polynomials find_polynomials(const Values& results) { return Finder().find(results); }

}  // namespace tenfold::rewriting

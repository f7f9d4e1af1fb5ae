// Random well-typed graphs, for comparing compiled code with the evaluator.
//
// Every float in them is a small integer, a NaN or an infinity: functions and gradients are
// rounded, and what grows is clamped. Sums are then exact in any order, so results must be equal,
// with no tolerance.
#pragma once

#include <random>
#include <unordered_map>
#include <vector>

#include "graph/primitives.h"

namespace tenfold::testing {

class RandomGraph {
 public:
  /// With one seed, fewer steps give a prefix of the same graph, which is how failures shrink.
  RandomGraph(uint64_t seed, int steps);

  const ir::Graph& graph() const { return graph_; }
  /// New elements, and from the second time on, new lengths for some symbolic extents.
  std::vector<Array> arguments();

 private:
  using Value = ir::Value;

  int64_t below(int64_t n) { return static_cast<int64_t>(random_() % static_cast<uint64_t>(n)); }
  bool one_in(int64_t n) { return below(n) == 0; }
  template <class T>
  T one_of(const std::vector<T>& items) {
    return items[below(std::ssize(items))];
  }

  int64_t any_length();
  DType any_dtype();
  Array any_array(DType dtype, const std::vector<int64_t>& shape);
  Value any_leaf(const ir::Type& type);
  Value any_value();
  /// A value that broadcasts to the type's shape, and one that has exactly the type.
  Value partner(const ir::Type& type);
  Value filling(const ir::Type& type);
  Value any_indices(const ir::Extent& length);

  /// About the most that an int64 value of rank 0 can be, if it is made from extents.
  double longest(const Value& extent);
  bool is_affordable(const Value& x);
  void grow(int steps);
  Value any_operation(const Value& x);
  Value any_elementwise(const Value& x);
  Value any_view(const Value& x);
  Value any_padding(const Value& x);
  Value any_reduction(const Value& x);
  Value any_indexing(const Value& x);
  Value any_grouped_sum(const Value& x);
  Value any_product(const Value& x);
  Value any_loop(const Value& x);
  Value any_branch(const Value& x);
  Value any_guarded(const Value& x);
  Value any_gradient(const Value& x);
  Value through_host(const Value& x) const;

  std::mt19937_64 random_;
  ir::Graph graph_;
  ir::Values pool_;
  ir::Shape extents_;
  std::vector<int64_t> lengths_;
  std::unordered_map<Value, double> longest_;
  int depth_ = 0;
  int calls_ = 0;
  /// How many of the extents are long enough for threads. The others are then short.
  size_t long_axes_ = 0;
  /// Then there is no call, which has no derivative, and no float that rounds a gradient coarsely.
  bool has_gradients_ = false;
};

}  // namespace tenfold::testing

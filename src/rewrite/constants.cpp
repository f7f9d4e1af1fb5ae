#include "rewrite/constants.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>

#include "graph/elementwise.h"
#include "graph/primitives.h"
#include "graph/traverse.h"

namespace tenfold::rewriting {
namespace {

using namespace ir;

constexpr int64_t kSmallestMerged = 64;
/// Narrowing costs an instruction for each vector, which pays once the data has left the caches.
constexpr int64_t kSmallestNarrowed = 1 << 15;
/// Each constant is compared with this many of its size at most.
constexpr size_t kMaxCandidates = 64;

/// By tiles, since one side is read across its rows.
template <class T>
bool equals_transposed(const Array& a, const Array& b) {
  constexpr int64_t kTile = 64;
  const int64_t rows = a.shape()[0], columns = a.shape()[1];
  const auto *x = static_cast<const T*>(a.raw()), *y = static_cast<const T*>(b.raw());
  for (int64_t top = 0; top < rows; top += kTile) {
    for (int64_t column = 0; column < columns; ++column) {
      for (int64_t row = top; row < std::min(top + kTile, rows); ++row) {
        if (std::memcmp(x + row * columns + column, y + column * rows + row, sizeof(T)) != 0)
          return false;
      }
    }
  }
  return true;
}

/// `x` as a view of `other`, a constant of the same dtype and size, if it is one.
Value as_view_of(const Value& x, const Value& other) {
  const Array a = constant_data(*x.node()), b = constant_data(*other.node());
  const auto long_axes = [](const Array& array) {
    std::vector<int64_t> extents = array.shape();
    std::erase(extents, 1);
    return extents;
  };
  const auto ours = long_axes(a), theirs = long_axes(b);
  if (ours == theirs && std::memcmp(a.raw(), b.raw(), a.bytes()) == 0)
    return reshape(other, x.shape());
  if (ours.size() != 2 || theirs != std::vector{ours[1], ours[0]} || size_of(a.dtype()) < 4)
    return {};
  const auto equal =
      size_of(a.dtype()) == 4 ? equals_transposed<int32_t> : equals_transposed<int64_t>;
  if (!equal(a.reshaped(ours), b.reshaped(theirs))) return {};
  return reshape(transpose(reshape(other, shape_of(theirs)), {1, 0}), x.shape());
}

/// The elements in a narrower type, if casting them back gives the same bits.
std::optional<Array> narrowed(const Array& data, DType narrow) {
  constexpr int64_t kBlock = 1024;
  const DType wide = data.dtype();
  Array result(narrow, data.shape());
  std::array<int64_t, kBlock> back;
  for (int64_t start = 0; start < data.size(); start += kBlock) {
    const int64_t count = std::min(kBlock, data.size() - start);
    const Column source{static_cast<char*>(data.raw()) + start * size_of(wide), wide};
    void* target = static_cast<char*>(result.raw()) + start * size_of(narrow);
    const Column stored{target, narrow};
    apply_each(Op::Cast, narrow, {&source, 1}, target, count);
    apply_each(Op::Cast, wide, {&stored, 1}, back.data(), count);
    if (std::memcmp(back.data(), source.data, count * size_of(wide)) != 0) return std::nullopt;
  }
  return result;
}

Value narrowed(const Value& x) {
  const Array data = constant_data(*x.node());
  if (data.size() < kSmallestNarrowed) return {};
  for (const DType narrow :
       {DType::Int8, DType::Int16, is_float(x.dtype()) ? DType::Float32 : DType::Int32}) {
    if (size_of(narrow) >= size_of(x.dtype())) break;
    if (const auto fitted = narrowed(data, narrow)) return cast(constant(*fitted), x.dtype());
  }
  return {};
}

}  // namespace

Values compact_constants(const Values& results) {
  std::map<std::pair<DType, int64_t>, Values> seen;
  const Values merged = rewrite(results, [&](const Value& x, const Node& original) -> Value {
    const int64_t size = static_size(x.shape()).value_or(0);
    if (original.op != Op::Constant || size < kSmallestMerged || is_complex(x.dtype())) return {};
    Values& candidates = seen[{x.dtype(), size}];
    for (const Value& other : candidates) {
      if (Value view = as_view_of(x, other)) return view;
    }
    if (candidates.size() < kMaxCandidates) candidates.push_back(x);
    return {};
  });
  // Only vectors: a matrix may go to a library, which would need it widened on every call.
  const auto users = users_of(topological_order(merged));
  return rewrite(merged, [&](const Value& x, const Node& original) -> Value {
    const auto is_fused = [](const Node* user) {
      return is_elementwise(user->op) || user->op == Op::Gather || user->op == Op::Scatter;
    };
    const bool applies = original.op == Op::Constant && x.rank() == 1 && !is_complex(x.dtype()) &&
                         std::ranges::all_of(users.at(&original), is_fused);
    return applies ? narrowed(x) : Value();
  });
}

}  // namespace tenfold::rewriting

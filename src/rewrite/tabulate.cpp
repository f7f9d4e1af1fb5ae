#include "rewrite/tabulate.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>
#include <unordered_set>

#include "graph/elementwise.h"
#include "graph/primitives.h"
#include "graph/traverse.h"

namespace tenfold::rewriting {
namespace {

using namespace ir;

constexpr int64_t kFewestRows = 128, kFewestRowsForEachEntry = 4;
constexpr int64_t kLongestTable = 1 << 15;
/// A look-up in a longer table costs about as much as an elementary function.
constexpr int64_t kLongestElementaryTable = 32;

/// The longest table in which the operation is worth looking up.
int64_t longest_table_for(Op op) {
  if (role_of(op) != Role::Function || op < Op::Pow) return 0;
  return op >= Op::Erf ? kLongestTable : kLongestElementaryTable;
}

/// The value `table[positions]`.
struct Lookup {
  Value table, positions;
  /// Something on the way to it costs more than the look-up.
  bool pays = false;
  /// Otherwise an entry may be one for which a loop takes far longer than for any row.
  bool uses_every_entry = false;
};

/// Equal by their bits, so that a NaN has an entry and the two zeros differ.
template <class Bits>
std::optional<Lookup> distinct_values(const Array& data, int64_t most) {
  const auto* elements = static_cast<const Bits*>(data.raw());
  const Array positions(DType::Int16, data.shape());
  std::unordered_map<Bits, int16_t> numbers;
  for (int64_t i = 0; i < data.size(); ++i) {
    Bits bits;
    std::memcpy(&bits, elements + i, sizeof bits);
    positions.data<int16_t>()[i] = numbers.try_emplace(bits, numbers.size()).first->second;
    if (std::ssize(numbers) > most) return std::nullopt;
  }
  const Array table(data.dtype(), {std::ssize(numbers)});
  for (const auto& [bits, number] : numbers)
    std::memcpy(static_cast<Bits*>(table.raw()) + number, &bits, sizeof bits);
  return Lookup{.table = constant(table),
                .positions = cast(constant(positions), DType::Int64),
                .uses_every_entry = true};
}

std::optional<Lookup> as_lookup(const Value& x, int64_t longest_table) {
  const int64_t rows = static_size(x.shape()).value_or(0);
  const int64_t most = std::min(rows / kFewestRowsForEachEntry, longest_table);
  if (rows < kFewestRows || is_complex(x.dtype())) return std::nullopt;
  if (x.op() == Op::Gather) {
    const Value& table = x.input(0);
    const bool is_short = table.rank() == 1 && static_size(table.shape()).value_or(rows) <= most;
    return is_short ? std::optional(Lookup{table, x.input(1)}) : std::nullopt;
  }
  const Array data = constant_data(*x.node());
  switch (size_of(x.dtype())) {
    case 1: return distinct_values<uint8_t>(data, most);
    case 2: return distinct_values<uint16_t>(data, most);
    case 4: return distinct_values<uint32_t>(data, most);
    default: return distinct_values<uint64_t>(data, most);
  }
}

bool is_uniform(const Value& x) { return static_size(x.shape()) == 1; }

/// For each constant or gather from which a costly function follows, with no other array on the
/// way: the longest table that would pay. Only these need to be searched for repeats.
NodeMap<int64_t> find_sources(const std::vector<const Node*>& order) {
  // Gathers by the same indices count as one source, for which the indices stand.
  NodeMap<const Node*> keys;
  NodeMap<int64_t> longest;
  for (const Node* node : order) {
    if (node->op == Op::Constant) keys[node] = node;
    if (node->op == Op::Gather && node->inputs.size() == 2) keys[node] = node->inputs[1].node();
    if (!is_elementwise(node->op)) continue;
    std::unordered_set<const Node*> found;
    for (const Value& input : node->inputs) {
      if (!is_uniform(input))
        found.insert(keys.contains(input.node()) ? keys[input.node()] : nullptr);
    }
    if (found.size() != 1 || found.contains(nullptr)) continue;
    int64_t& table = longest[keys[node] = *found.begin()];
    table = std::max(table, longest_table_for(node->op));
  }
  NodeMap<int64_t> sources;
  for (const auto& [node, key] : keys) {
    if (!is_elementwise(node->op) && longest[key] > 0) sources[node] = longest[key];
  }
  return sources;
}

/// An elementwise node, if its operands are scalars and look-ups at the same positions.
std::optional<Lookup> on_tables(const Value& x, const std::unordered_map<Value, Lookup>& lookups) {
  std::optional<Lookup> result;
  Values operands;
  for (const Value& input : x->inputs) {
    const auto found = lookups.find(input);
    if (found == lookups.end()) {
      if (!is_uniform(input)) return std::nullopt;
      operands.push_back(reshape(input, {}));
      continue;
    }
    const Lookup& operand = found->second;
    if (!result) result = operand;
    if (operand.positions != result->positions || operand.table.shape() != result->table.shape())
      return std::nullopt;
    result->pays |= operand.pays;
    operands.push_back(operand.table);
  }
  if (!result || x.shape() != result->positions.shape()) return std::nullopt;
  if (x.op() == Op::Iterate && !result->uses_every_entry) return std::nullopt;
  result->pays |= result->table.extent(0).constant() <= longest_table_for(x.op());
  result->table = make(x.op(), {x.dtype(), result->table.shape()}, operands, x->attributes);
  return result;
}

}  // namespace

Values tabulate(const Values& results) {
  const NodeMap<int64_t> sources = find_sources(topological_order(results));
  if (sources.empty()) return results;
  std::unordered_map<Value, Lookup> lookups;
  return rewrite(results, [&](const Value& x, const Node& original) -> Value {
    if (x.op() != original.op || x->certain_failure || lookups.contains(x)) return {};
    const auto source = sources.find(&original);
    const auto lookup = source != sources.end()  ? as_lookup(x, source->second)
                        : is_elementwise(x.op()) ? on_tables(x, lookups)
                                                 : std::nullopt;
    if (!lookup) return {};
    // A look-up that only feeds the next function on the way is dropped with the last use of it.
    const Value value = lookup->pays ? gather(lookup->table, {lookup->positions}) : x;
    lookups.emplace(value, *lookup);
    return value;
  });
}

}  // namespace tenfold::rewriting

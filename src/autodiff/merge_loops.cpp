#include "autodiff/merge_loops.h"

#include <algorithm>
#include <map>

#include "graph/control.h"
#include "graph/scopes.h"

namespace tenfold::autodiff {
namespace {

using namespace ir;

struct Group {
  Loop loop;
  std::vector<const Node*> members;
  /// The most loops on a path up to a member. Loops of one level cannot need each other.
  int level;
  Value rebuilt;
};

template <class Entry>
auto find_variable(const std::vector<Entry>& entries, const Value& variable) {
  return std::ranges::find(entries, variable, &Entry::variable);
}

/// Adds what `other` has beyond `loop`. False, with nothing changed, if they disagree.
bool absorb(Loop& loop, const Loop& other) {
  if (loop.count != other.count || loop.stop != other.stop) return false;
  Loop joined = loop;
  for (const Loop::Carry& carry : other.carries) {
    const auto own = find_variable(loop.carries, carry.variable);
    if (own == loop.carries.end()) {
      joined.carries.push_back(carry);
    } else if (own->initial != carry.initial || own->next != carry.next) {
      return false;
    }
  }
  for (const Loop::Sequence& sequence : other.sequences) {
    const auto own = find_variable(loop.sequences, sequence.variable);
    if (own == loop.sequences.end()) {
      joined.sequences.push_back(sequence);
    } else if (own->source != sequence.source) {
      return false;
    }
  }
  for (const Value& row : other.stacked) {
    if (std::ranges::count(joined.stacked, row) == 0) joined.stacked.push_back(row);
  }
  loop = joined;
  return true;
}

size_t position_in(const Loop& joined, const Loop& member, size_t position) {
  if (position < member.carries.size()) {
    return find_variable(joined.carries, member.carries[position].variable) -
           joined.carries.begin();
  }
  const size_t row = position - member.carries.size();
  const auto found = row < member.stacked.size()
                         ? std::ranges::find(joined.stacked, member.stacked[row])
                         : joined.stacked.end();
  return joined.carries.size() + (found - joined.stacked.begin());
}

void list_places(const Scope& scope, NodeMap<std::vector<const Scope*>>& places) {
  for (const auto& [node, inner] : scope.inner) {
    places[node].push_back(&scope);
    for (const auto& side : inner) list_places(*side, places);
  }
}

/// Those of several loops, by rising level.
std::vector<Group> find_groups(const Values& results) {
  NodeMap<int> levels;
  std::vector<const Node*> loops;
  for (const Node* node : topological_order(results)) {
    int level = 0;
    for_each_dependency(*node, [&](const Value& x) { level = std::max(level, levels[x.node()]); });
    levels[node] = level + (node->op == Op::Loop);
    if (node->op == Op::Loop) loops.push_back(node);
  }
  if (loops.size() < 2) return {};
  NodeMap<std::vector<const Scope*>> places;
  const auto top = place_in_scopes(results);
  list_places(*top, places);

  std::vector<Group> groups;
  std::map<int64_t, std::vector<size_t>> with_id;
  for (const Node* node : loops) {
    const Loop loop = Loop::of(*node);
    std::vector<size_t>& candidates = with_id[loop.id];
    const auto home = std::ranges::find_if(candidates, [&](size_t i) {
      return groups[i].level == levels[node] && places[groups[i].members[0]] == places[node] &&
             absorb(groups[i].loop, loop);
    });
    if (home != candidates.end()) {
      groups[*home].members.push_back(node);
    } else {
      candidates.push_back(groups.size());
      groups.push_back({loop, {node}, levels[node]});
    }
  }
  std::erase_if(groups, [](const Group& group) { return group.members.size() < 2; });
  std::ranges::stable_sort(groups, {}, &Group::level);
  return groups;
}

Values merge(const Values& results, std::vector<Group>& groups) {
  // The joined loops come first, so that each is rebuilt before anything picks from its members.
  Values roots;
  NodeMap<Group*> joined, homes;
  for (Group& group : groups) {
    joined[roots.emplace_back(group.loop.node()).node()] = &group;
    for (const Node* member : group.members) homes[member] = &group;
  }
  roots.insert(roots.end(), results.begin(), results.end());
  const Values rebuilt = rewrite(roots, [&](const Value& value, const Node& original) {
    if (joined.contains(&original)) joined[&original]->rebuilt = value;
    if (original.op != Op::Result || !homes.contains(original.inputs[0].node())) return Value();
    const Node& member = *original.inputs[0].node();
    const Group& group = *homes[&member];
    const size_t position = position_in(group.loop, Loop::of(member), original.ints()[0]);
    return result(group.rebuilt, position, value.type());
  });
  return {rebuilt.begin() + std::ssize(groups), rebuilt.end()};
}

}  // namespace

Values merge_loops(Values results) {
  // Joining two loops brings the loops in their bodies to one place.
  for (auto groups = find_groups(results); !groups.empty(); groups = find_groups(results)) {
    results = merge(results, groups);
  }
  return results;
}

}  // namespace tenfold::autodiff

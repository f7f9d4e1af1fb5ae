#include "graph/scopes.h"

#include <algorithm>
#include <deque>
#include <unordered_set>

#include "graph/control.h"
#include "support/text.h"

namespace tenfold::ir {
namespace {

/// A node wanted in more scopes than this runs once, outside them, so that code cannot multiply.
constexpr size_t kMaxCopies = 16;
/// Moving a node that may fail could raise an error that no branch asks for. So it has more copies,
/// for as long as the whole graph has grown by less than this factor.
constexpr size_t kMaxFallibleCopies = 1024, kMaxGrowth = 64;

struct Site {
  Scope* scope;
  Site* parent = nullptr;
  const Node* owner = nullptr;
  int depth = 0;
  std::unordered_set<const Node*> captured;

  bool encloses(const Site* other) const {
    while (other->depth > depth) other = other->parent;
    return other == this;
  }
  bool is_body() const { return owner && owner->op == Op::Loop; }
};
using Sites = std::vector<Site*>;

/// Moves outwards past the loops in which `node` does not vary.
Site* hoisted(Site* site, const Node& node) {
  while (site->is_body() && !node.varies_in(site->owner->ints()[0])) site = site->parent;
  return site;
}

/// Moves outwards to `limit`, or as far as `node` is defined.
Site* moved_out(Site* site, const Site* limit, const Node& node) {
  while (site->parent && site != limit &&
         !(site->is_body() && node.varies_in(site->owner->ints()[0]))) {
    site = site->parent;
  }
  return site;
}

void add_site(Sites& sites, Site* site, const Node& node) {
  site = hoisted(site, node);
  for (const Site* other : sites) {
    if (other->encloses(site)) return;
    // Needed on both sides of a branch, so needed whichever is taken.
    if (!site->is_body() && other->owner == site->owner && other->parent == site->parent) {
      return add_site(sites, site->parent, node);
    }
  }
  std::erase_if(sites, [&](const Site* other) { return site->encloses(other); });
  sites.push_back(site);
}

Sites choose_sites(const Node& node, const Sites& uses, size_t max_copies) {
  Sites sites;
  // A leaf costs nothing to have early, so it has no limit.
  const Site* limit = nullptr;
  if (role_of(node.op) != Role::Leaf || node.op == Op::Iota) {
    for (auto use = uses.begin(); use != uses.end() && sites.size() <= max_copies; ++use) {
      add_site(sites, *use, node);
    }
    if (sites.size() <= max_copies) return sites;
    sites.clear();
    limit = uses[0];
    for (const Site* use : uses) {
      while (!limit->encloses(use)) limit = limit->parent;
    }
  }
  for (Site* use : uses) add_site(sites, moved_out(use, limit, node), node);
  return sites;
}

std::unordered_set<const Node*> fallible_nodes(const std::vector<const Node*>& order) {
  std::unordered_set<const Node*> fallible;
  if (std::ranges::count(order, Op::Branch, &Node::op) == 0) return fallible;
  for (const Node* node : order) {
    bool may_fail = node->op == Op::Check || node->op == Op::Call;
    for_each_dependency(*node, [&](const Value& v) { may_fail |= fallible.contains(v.node()); });
    if (may_fail) fallible.insert(node);
  }
  return fallible;
}

}  // namespace

std::unique_ptr<Scope> place_in_scopes(std::span<const Value> results) {
  auto top = std::make_unique<Scope>();
  std::deque<Site> all_sites{Site{top.get()}};
  NodeMap<Sites> uses;
  const auto provide = [&](Site* site, std::span<const Value> values) {
    for (const Value& value : values) {
      site->scope->results.push_back(value.node());
      uses[value.node()].push_back(site);
      for (const Extent& extent : value.shape()) {
        if (!extent.is_constant()) uses[extent.symbol().node()].push_back(site);
      }
    }
  };
  const auto open = [&](Site* parent, const Node* owner, std::span<const Value> values) {
    if (parent->depth >= kMaxNesting) {
      fail(ErrorKind::Unsupported, "loops and branches nest more than {} deep", kMaxNesting);
    }
    Scope* scope = parent->scope->inner[owner].emplace_back(std::make_unique<Scope>()).get();
    provide(&all_sites.emplace_back(Site{scope, parent, owner, parent->depth + 1}), values);
  };

  provide(&all_sites.front(), results);
  const std::vector<const Node*> order = topological_order(results);
  const std::unordered_set<const Node*> fallible = fallible_nodes(order);
  size_t placed = 0;
  for (size_t i = order.size(); i-- > 0;) {
    const Node* node = order[i];
    const Sites used_in = std::move(uses.at(node));
    const bool stays_lazy = placed < kMaxGrowth * order.size() && fallible.contains(node);
    const Sites sites = choose_sites(*node, used_in, stays_lazy ? kMaxFallibleCopies : kMaxCopies);
    placed += sites.size();
    for (Site* use : used_in) {
      for (; std::ranges::count(sites, use) == 0 && use->captured.insert(node).second;
           use = use->parent) {
        use->scope->captures.push_back(node);
      }
    }
    for (Site* site : sites) {
      site->scope->nodes.push_back(node);
      const size_t eager = eager_input_count(*node);
      if (node->op == Op::Loop) {
        open(site, node, std::span(node->inputs).subspan(eager));
      } else if (node->op == Op::Branch) {
        for (const int side : {0, 1}) open(site, node, branch_side(*node, side));
      }
      size_t position = 0;
      for_each_dependency(*node, [&](const Value& needed) {
        if (position < eager || position >= node->inputs.size())
          uses[needed.node()].push_back(site);
        ++position;
      });
    }
  }
  for (const Site& site : all_sites) {
    std::ranges::reverse(site.scope->nodes);
    std::ranges::reverse(site.scope->captures);
  }
  return top;
}

}  // namespace tenfold::ir

#include "rewrite/pipeline.h"

#include "rewrite/constants.h"
#include "rewrite/draws.h"
#include "rewrite/hoist.h"
#include "rewrite/prune.h"
#include "rewrite/reciprocal.h"
#include "rewrite/tabulate.h"

namespace tenfold::rewriting {

ir::Graph optimise(const ir::Graph& graph, const Folder& folder, Cost cost) {
  ir::Values results = prune_unused_results(graph.results);
  // Before the algebra, which reads facts off constants, and after it, which makes new ones.
  results = fold_constants(results, folder);
  results = hoist_from_loops(hoist_draws(apply_algebra(results, cost)));
  results = multiply_by_reciprocals(results);
  results = fold_constants(results, folder);
  results = tabulate(prune_unused_results(results));
  return {graph.parameters, cost == Cost::PerPass ? compact_constants(results) : results};
}

}  // namespace tenfold::rewriting

#include "rewrite/pipeline.h"

#include "rewrite/algebra.h"
#include "rewrite/constants.h"
#include "rewrite/hoist.h"
#include "rewrite/prune.h"
#include "rewrite/reciprocal.h"

namespace tenfold::rewriting {

ir::Graph optimise(const ir::Graph& graph, const Folder& folder) {
  ir::Values results = prune_unused_results(graph.results);
  // Before the algebra, which reads facts off constants, and after it, which makes new ones.
  results = fold_constants(results, folder);
  results = hoist_from_loops(apply_algebra(results));
  results = multiply_by_reciprocals(results);
  results = fold_constants(results, folder);
  return {graph.parameters, compact_constants(prune_unused_results(results))};
}

}  // namespace tenfold::rewriting

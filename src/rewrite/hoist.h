#pragma once

#include "graph/control.h"
#include "graph/traverse.h"

namespace tenfold::rewriting {

/// Takes out of a loop the costly work that needs only its sequences, and does it for all steps at
/// once, in vectors. The gradient of a scan is mostly such work: it recomputes the forward step
/// from the stored states.
ir::Values hoist_from_loops(const ir::Values& results);

/// The stacked values, then the next value of each carry.
ir::Values body_of(const ir::Loop& loop);
void substitute_in_body(ir::Loop& loop, const ir::ValueMap& replacements);

/// A larger value fills vectors by itself, and keeping one for each step would only cost memory.
bool is_small_enough_to_hoist(const ir::Shape& shape);

/// A value of the body with a leading axis of steps, or null unless the sequences alone decide it.
ir::Value for_every_step(const ir::Loop& loop, const ir::Value& x);

}  // namespace tenfold::rewriting

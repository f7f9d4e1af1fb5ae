// Walks a matrix in strips of several rows.
//
// The rows of a strip share what does not depend on the row: a vector that each is multiplied by,
// or the totals of the columns. And an operand that lies transposed is read in square tiles, which
// are turned in registers, where it would be read lane by lane.
#pragma once

#include "backend/cpu/machine.h"

namespace tenfold::cpu {

/// Replaces each kernel that gains by one for its strips, and one for the rows that are left.
void walk_in_strips(loops::Block& block, const Machine& machine);

}  // namespace tenfold::cpu

// Between the rows of a narrow matrix, which memory holds, and its columns, which lanes want.
#pragma once

#include "backend/cpu/emit_operations.h"

namespace tenfold::cpu {

/// From consecutive vectors of rows with as many columns as there are vectors, to the columns.
Registers deinterleave(Builder& b, const Registers& rows);

/// From one short vector for each lane to one vector for each column, and back.
Registers columns_of(Builder& b, const Registers& rows);
Registers rows_of(Builder& b, Registers columns);

}  // namespace tenfold::cpu

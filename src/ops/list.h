// Lists of tensors or of objects. A list is an object, so a loop or a branch can carry one whatever
// its length and the shapes of its items. A negative position counts from the end, and one out of
// range is an index error.
#pragma once

#include "ops/extents.h"

namespace tenfold::ops {

Value make_list(const Values& items);
Extent list_length(const Value& list);
/// The item must be of this dtype and rank. Its extents are known only when the graph runs.
Value list_item(const Value& list, const Value& position, DType dtype, int rank);
/// The list of the items at a vector of positions.
Value take_items(const Value& list, const Value& positions);
Value join_lists(const Value& first, const Value& second);

}  // namespace tenfold::ops

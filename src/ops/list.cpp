#include "ops/list.h"

#include "graph/elementwise.h"
#include "host/list.h"

namespace tenfold::ops {

Value make_list(const Values& items) {
  return ir::call(host::make_list_routine(), items, {{DType::Object}})[0];
}

Extent list_length(const Value& list) {
  return Extent(ir::call(host::list_length_routine(), {list}, {{DType::Int64}})[0]);
}

Value list_item(const Value& list, const Value& position, DType dtype, int rank) {
  ir::CallResult item{dtype};
  item.shape.resize(rank);
  return ir::call(host::list_item_routine(dtype, rank), {list, as_integer(position, "a list")},
                  {item})[0];
}

Value take_items(const Value& list, const Value& positions) {
  return ir::call(host::take_items_routine(), {list, ir::cast(positions, DType::Int64)},
                  {{DType::Object}})[0];
}

Value join_lists(const Value& first, const Value& second) {
  return ir::call(host::join_lists_routine(), {first, second}, {{DType::Object}})[0];
}

}  // namespace tenfold::ops

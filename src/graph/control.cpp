#include "graph/control.h"

#include <algorithm>

#include "graph/elementwise.h"
#include "graph/primitives.h"
#include "graph/print.h"
#include "graph/traverse.h"
#include "support/hash.h"
#include "support/text.h"

namespace tenfold::ir {
namespace {

const Type kTupleType{DType::Object};

/// Unique in the process, for loops and their variables.
int64_t fresh_number() {
  static std::atomic<int64_t> next{0};
  return next.fetch_add(1, std::memory_order_relaxed);
}

void require_condition(Op op, const Value& condition) {
  if (condition.type() != Type{DType::Bool}) reject(op, {condition}, "a bool of rank 0");
}

std::string interleave(const std::vector<std::string>& pieces,
                       const std::vector<std::string>& details) {
  std::string message;
  for (size_t i = 0; i < pieces.size(); ++i) {
    if (i > 0) message += i <= details.size() ? details[i - 1] : "?";
    message += pieces[i];
  }
  return message;
}

}  // namespace

std::string Failure::describe() const { return in_quotes(interleave(pieces, {})); }

uint64_t Failure::hash() const {
  uint64_t hash = 0;
  for (const std::string& piece : pieces) hash = hash_bytes(piece.data(), piece.size(), hash);
  return hash;
}

bool Failure::equals(const Payload& other) const {
  const auto& theirs = static_cast<const Failure&>(other);
  return kind == theirs.kind && pieces == theirs.pieces && tag == theirs.tag;
}

Error Failure::error(std::span<const int64_t> details) const {
  std::vector<std::string> numbers;
  for (const int64_t detail : details) numbers.push_back(std::to_string(detail));
  return {kind, interleave(pieces, numbers), tag};
}

Value check(const Value& x, const Value& condition, CheckKind kind, Failure failure,
            const Values& details) {
  require_condition(Op::Check, condition);
  Values inputs{x, condition};
  for (const Value& detail : details) {
    if (detail.type() != Type{DType::Int64}) reject(Op::Check, details, "int64 details of rank 0");
    inputs.push_back(detail);
  }
  return make(Op::Check, x.type(), std::move(inputs),
              {.ints = {static_cast<int64_t>(kind)},
               .payload = std::make_shared<Failure>(std::move(failure))});
}

Value conform(const Value& x, const Shape& shape, const std::string& operation) {
  if (x.rank() != std::ssize(shape)) {
    fail(ErrorKind::Type, "{}: needs rank {}, but got {}", operation, shape.size(),
         to_string(x.type()));
  }
  Value checked = x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.extent(axis) == shape[axis]) continue;
    const Values extents{x.extent(axis).value(), shape[axis].value()};
    const std::string opening = text("{}: shape mismatch: axis {} has length ", operation, axis);
    checked = check(checked, eq(extents[0], extents[1]), CheckKind::Guard,
                    {ErrorKind::Value, {opening, " where ", " is needed"}}, extents);
  }
  // A slice, unlike a reshape, maps each axis to itself, so loops fuse across it.
  return slice(checked, whole(shape));
}

void throw_if_certain_to_fail(const Value& x) {
  const Node* failing = x->certain_failure;
  if (!failing) return;
  std::vector<std::string> details;
  for (const Value& detail : std::span(failing->inputs).subspan(2)) {
    const auto known = uniform_value(detail);
    details.push_back(known ? known->to_string() : "?");
  }
  const auto& failure = failing->payload<Failure>();
  throw Error(failure.kind, interleave(failure.pieces, details), failure.tag);
}

Value result(const Value& tuple, size_t position, Type type) {
  return make(Op::Result, std::move(type), {tuple}, {{static_cast<int64_t>(position)}});
}

Extent result_extent(const Value& tuple, size_t position, size_t axis) {
  return Extent(make(Op::ResultExtent, {DType::Int64}, {tuple},
                     {{static_cast<int64_t>(position), static_cast<int64_t>(axis)}}));
}

size_t eager_input_count(const Node& node) {
  if (node.op == Op::Loop) return 1 + node.ints()[1] + node.ints()[2];
  return node.op == Op::Branch ? 1 : node.inputs.size();
}

Loop::Loop(const Extent& steps)
    : id(fresh_number()), count(steps.value()), stop(bool_constant(false)) {
  index = new_variable({DType::Int64});
}

Value Loop::new_variable(Type type) {
  return intern(Op::LoopVariable, std::move(type), {}, {{id, fresh_number()}});
}

Value Loop::add_carry(const Value& initial) {
  carries.push_back({new_variable(initial.type()), initial});
  return carries.back().variable;
}

Value Loop::add_sequence(const Value& source) {
  if (source.rank() == 0) reject(Op::Loop, {source}, "sequences of rank 1 or more");
  const Shape row(source.shape().begin() + 1, source.shape().end());
  sequences.push_back({new_variable({source.dtype(), row}), source});
  return sequences.back().variable;
}

// `node` and `of` share this order of inputs, the eager ones first.
Value Loop::node() const {
  Values inputs{count};
  for (const Carry& carry : carries) inputs.push_back(carry.initial);
  for (const Sequence& sequence : sequences) inputs.push_back(sequence.source);
  inputs.push_back(index);
  for (const Carry& carry : carries) inputs.push_back(carry.variable);
  for (const Sequence& sequence : sequences) inputs.push_back(sequence.variable);
  for (const Carry& carry : carries) inputs.push_back(carry.next);
  inputs.insert(inputs.end(), stacked.begin(), stacked.end());
  inputs.push_back(stop);
  return make(Op::Loop, kTupleType, std::move(inputs),
              {{id, std::ssize(carries), std::ssize(sequences)}});
}

Loop Loop::of(const Node& node) {
  Loop loop;
  loop.id = node.ints()[0];
  loop.carries.resize(node.ints()[1]);
  loop.sequences.resize(node.ints()[2]);
  auto input = node.inputs.begin();
  loop.count = *input++;
  for (Carry& carry : loop.carries) carry.initial = *input++;
  for (Sequence& sequence : loop.sequences) sequence.source = *input++;
  loop.index = *input++;
  for (Carry& carry : loop.carries) carry.variable = *input++;
  for (Sequence& sequence : loop.sequences) sequence.variable = *input++;
  for (Carry& carry : loop.carries) carry.next = *input++;
  loop.stacked.assign(input, node.inputs.end() - 1);
  loop.stop = node.inputs.back();
  return loop;
}

Extent Loop::at_first_step(const Extent& extent) const {
  if (extent.is_constant() || !extent.symbol()->varies_in(id)) return extent;
  ValueMap first{{index, int64_constant(0)}};
  for (const Carry& carry : carries) first[carry.variable] = carry.initial;
  // The rows exist only if the loop runs, so this check ties them to the branch below.
  const Value runs = count > 0;
  for (const auto& [variable, source] : sequences) {
    const Value rows = check(source, runs, CheckKind::Guard, {ErrorKind::Internal, {"no step"}});
    first[variable] = squeeze(slice(rows, 0, {0, 1}), {0});
  }
  return Extent(branch(runs, substitute({extent.symbol()}, first), {int64_constant(0)})[0]);
}

Values Loop::finish() const {
  require_condition(Op::Loop, stop);
  Loop checked = *this;
  std::vector<Type> types;
  for (Carry& carry : checked.carries) {
    if (carry.next.dtype() != carry.variable.dtype()) {
      reject(Op::Loop, {carry.initial, carry.next}, "a state that keeps its dtype");
    }
    carry.next = conform(carry.next, carry.variable.shape(), "the state of a loop");
    types.push_back(carry.variable.type());
  }
  for (Value& row : checked.stacked) {
    if (row.dtype() == DType::Object) reject(Op::Loop, {row}, "tensors to stack");
    Shape shape;
    for (const Extent& extent : row.shape()) shape.push_back(at_first_step(extent));
    row = conform(row, shape, "an output of a loop");
    shape.insert(shape.begin(), Extent(count));
    types.push_back({row.dtype(), shape});
  }
  types.push_back({DType::Int64});

  const Value tuple = checked.node();
  Values results;
  for (Type& type : types) results.push_back(result(tuple, results.size(), std::move(type)));
  return results;
}

Values branch(const Value& condition, const Values& if_true, const Values& if_false) {
  require_condition(Op::Branch, condition);
  Values inputs{condition};
  inputs.insert(inputs.end(), if_true.begin(), if_true.end());
  inputs.insert(inputs.end(), if_false.begin(), if_false.end());
  const auto alike = [](const Value& a, const Value& b) {
    return a.dtype() == b.dtype() && a.rank() == b.rank();
  };
  if (!std::ranges::equal(if_true, if_false, alike)) {
    reject(Op::Branch, inputs, "sides that agree in dtype and rank");
  }
  const Value tuple = make(Op::Branch, kTupleType, std::move(inputs));
  Values results;
  for (size_t i = 0; i < if_true.size(); ++i) {
    Type type = if_true[i].type();
    for (size_t axis = 0; axis < type.shape.size(); ++axis) {
      type.shape[axis] = result_extent(tuple, i, axis);
    }
    results.push_back(result(tuple, i, type));
  }
  return results;
}

std::span<const Value> branch_side(const Node& node, int side) {
  const size_t count = node.inputs.size() / 2;
  return std::span(node.inputs).subspan(1 + side * count, count);
}

Results::~Results() = default;

void* ArrayResults::allocate(size_t position, DType dtype, std::span<const int64_t> shape) {
  if (arrays.size() <= position) arrays.resize(position + 1);
  arrays[position] = Array(dtype, {shape.begin(), shape.end()});
  return arrays[position].raw();
}

CallResult CallResult::of(const Type& type) {
  return {type.dtype, {type.shape.begin(), type.shape.end()}};
}

Values call(std::shared_ptr<const Routine> routine, Values inputs,
            const std::vector<CallResult>& results) {
  Attributes attributes{.payload = std::move(routine)};
  for (const CallResult& declared : results) {
    attributes.ints.push_back(static_cast<int64_t>(declared.dtype));
    attributes.ints.push_back(std::ssize(declared.shape));
  }
  const Value tuple = make(Op::Call, kTupleType, std::move(inputs), std::move(attributes));
  Values values;
  for (const CallResult& declared : results) {
    Type type{declared.dtype};
    for (const auto& extent : declared.shape) {
      type.shape.push_back(extent ? *extent
                                  : result_extent(tuple, values.size(), type.shape.size()));
    }
    values.push_back(result(tuple, values.size(), type));
  }
  return values;
}

}  // namespace tenfold::ir

#include "ops/scan.h"

#include <algorithm>

#include "graph/elementwise.h"
#include "ops/broadcasting.h"
#include "ops/list.h"
#include "support/text.h"

namespace tenfold::ops {
namespace {

using ir::Loop;

Value rows_of(const Value& x, const Extent& first, const Extent& count) {
  return ir::slice(x, 0, {first, count});
}

Value row_of(const Value& x, int64_t position) { return ir::squeeze(rows_of(x, position, 1), {0}); }

Value zero_rows(const Extent& count, const ir::Type& row) {
  Shape shape = row.shape;
  shape.insert(shape.begin(), count);
  return ir::zeros({row.dtype, shape});
}

Value with_rows(const Value& x, const Extent& needed, const std::string& what) {
  const Values lengths{x.extent(0).value(), needed.value()};
  return guard(x, lengths[0] >= lengths[1], {"Scan: " + what + " has ", " rows, but needs ", ""},
               lengths);
}

Value same_shape(const Value& a, const Value& b) {
  Value same = ir::bool_constant(true);
  for (int axis = 0; axis < std::min(a.rank(), b.rank()); ++axis) {
    same = same & ir::eq(a.extent(axis).value(), b.extent(axis).value());
  }
  return same;
}

/// PyTensor writes the initial rows into an empty buffer, which need never exist.
Value initial_rows(const Value& buffer, int64_t count) {
  const Value from_buffer = rows_of(with_rows(buffer, count, "a buffer"), 0, count);
  if (buffer.op() != ir::Op::Update || buffer->attributes.combine != Combine::Set)
    return from_buffer;
  const Value& written = buffer.input(1);
  ir::Region leading = ir::whole(buffer.shape());
  leading[0].count = written.extent(0);
  const auto same = [](const ir::Range& a, const ir::Range& b) {
    return a.start == b.start && a.count == b.count && a.step == b.step;
  };
  if (!std::ranges::equal(ir::region_of(*buffer.node()), leading, same)) return from_buffer;
  return ir::branch(written.extent(0).value() >= ir::int64_constant(count),
                    {rows_of(with_rows(written, count, "a buffer"), 0, count)}, {from_buffer})[0];
}

/// Consecutive rows, each in a carry of its own, which shift by one at every step.
class Window {
 public:
  Window(Loop& loop, const Value& initial) : first_carry_(loop.carries.size()) {
    for (int64_t i = 0; i < initial.extent(0).constant(); ++i) {
      rows.push_back(loop.add_carry(row_of(initial, i)));
    }
    size_ = rows.size();
  }

  /// `rows` has gained the row that enters, and its first one leaves.
  void shift(Loop& loop) const {
    for (size_t i = 0; i < size_; ++i) loop.carries[first_carry_ + i].next = rows[i + 1];
  }
  /// Each with a leading axis of 1.
  Values final_rows(const Values& results) const {
    Values pieces;
    for (size_t i = 0; i < size_; ++i)
      pieces.push_back(ir::expand_dims(results[first_carry_ + i], {0}));
    return pieces;
  }

  Values rows;

 private:
  size_t first_carry_;
  size_t size_;
};

/// How a loop carries the untraced states.
enum class Carriage : uint8_t {
  Tensors,  ///< Each keeps its shape. The outputs mean nothing unless `shapes_held` is true.
  Lists,    ///< Each is the one item of a list, and may change shape. That costs two copies a step.
};

/// Builds the loop. How each output is read from its results is noted on the way.
class ScanBuilder {
 public:
  ScanBuilder(const Scan& scan, Carriage carriage)
      : scan_(scan), carriage_(carriage), loop_(step_count(scan.steps)) {}

  Values build(const ScanBody& body) {
    const Values produced = body(step_inputs());
    size_t expected = scan_.recurrent.size() + scan_.mapped_lengths.size() + scan_.untraced.size();
    for (const Scan::Rewritten& buffer : scan_.rewritten) expected += buffer.written_taps.size();
    expect(produced.size() == expected + scan_.may_stop, "a value for each output of a scan");

    auto next = produced.begin();
    auto window = windows_.begin();
    for (const Scan::Rewritten& buffer : scan_.rewritten) add_rewritten(buffer, *window++, next);
    for (size_t i = 0; i < initials_.size(); ++i) {
      add_recurrent(scan_.recurrent[i].buffer.extent(0), initials_[i], *window++, *next++);
    }
    for (const Value& length : scan_.mapped_lengths) add_mapped(length, *next++);
    if (scan_.may_stop) loop_.stop = ir::cast(produced.back(), DType::Bool);
    add_untraced({next, scan_.untraced.size()});

    results_ = loop_.finish();
    Values outputs;
    for (const auto& read : readers_) outputs.push_back(read());
    return outputs;
  }

  /// After `build`: a rank-0 bool, which folds once the shapes that decide it are known.
  Value shapes_held() const { return read_shapes_held_(); }

 private:
  using Reader = std::function<Value()>;

  static Extent step_count(const Value& given) {
    const Value steps = as_integer(given, "Scan");
    if (is_nonnegative(steps)) return Extent(steps);
    return Extent(ir::check(
        ir::max(steps, 0), steps >= 0, ir::CheckKind::Guard,
        {ErrorKind::Index, {"Scan was asked to run for negative number of step ", ""}}, {steps}));
  }

  Extent planned() const { return Extent(loop_.count); }
  Extent taken() const { return scan_.may_stop ? Extent(results_.back()) : planned(); }

  Values step_inputs() {
    Values inputs;
    for (const Value& sequence : scan_.sequences) {
      const std::string name = text("Sequence {}", inputs.size());
      inputs.push_back(loop_.add_sequence(with_rows(sequence, planned(), name)));
    }
    for (const auto& [buffer, reads, writes] : scan_.rewritten) {
      const int64_t lowest = std::ranges::min(reads);
      int64_t reach = std::ranges::max(reads) - lowest;
      for (const int64_t tap : writes) reach = std::max(reach, tap - lowest);
      const Value checked = with_rows(buffer, planned() + reach, "a buffer");
      Window& window = windows_.emplace_back(loop_, rows_of(checked, 0, reach));
      window.rows.push_back(loop_.add_sequence(rows_of(checked, reach, planned())));
      for (const int64_t tap : reads) inputs.push_back(window.rows[tap - lowest]);
    }
    for (const auto& [buffer, taps] : scan_.recurrent) {
      const int64_t reach = -std::ranges::min(taps);
      expect(std::ranges::max(taps) < 0, "taps into the past");
      const Window& window =
          windows_.emplace_back(loop_, initials_.emplace_back(initial_rows(buffer, reach)));
      for (const int64_t tap : taps) inputs.push_back(window.rows[reach + tap]);
    }
    first_untraced_ = loop_.carries.size();
    for (const Value& initial : scan_.untraced) {
      inputs.push_back(unpacked(loop_.add_carry(packed(initial)), initial));
    }
    return inputs;
  }

  bool is_packed(const Value& state) const {
    return carriage_ == Carriage::Lists && state.rank() > 0;
  }
  Value packed(const Value& state) const { return is_packed(state) ? make_list({state}) : state; }
  Value unpacked(const Value& carried, const Value& like) const {
    if (!is_packed(like)) return carried;
    return list_item(carried, ir::int64_constant(0), like.dtype(), like.rank());
  }

  void add_untraced(std::span<const Value> states) {
    const auto carries = std::span(loop_.carries).subspan(first_untraced_, states.size());
    Value fits = ir::bool_constant(true);
    for (size_t i = 0; i < states.size(); ++i) {
      Loop::Carry& carry = carries[i];
      carry.next = packed(states[i]);
      fits = fits & same_shape(carry.next, carry.variable);
      readers_.emplace_back(
          [this, i] { return unpacked(results_[first_untraced_ + i], scan_.untraced[i]); });
    }
    if (!fits->varies_in(loop_.id)) {
      // What holds for the first step then holds for all.
      read_shapes_held_ = [this, fits] {
        return ir::branch(loop_.count > 0, {fits}, {ir::bool_constant(true)})[0];
      };
      return;
    }
    // Only running the loop can tell, so it stops at the first state that does not fit.
    for (Loop::Carry& carry : carries) {
      const Value next = ir::conform(carry.next, carry.variable.shape(), "a state of Scan");
      carry.next = ir::branch(same_shape(carry.next, carry.variable), {next}, {carry.variable})[0];
    }
    const Value held = loop_.add_carry(ir::bool_constant(true));
    loop_.carries.back().next = held & fits;
    loop_.stop = loop_.stop | ~fits;
    read_shapes_held_ = [this, carry = loop_.carries.size() - 1] { return results_[carry]; };
  }

  /// PyTensor assigns each row into a buffer, which stretches an axis of length 1.
  static Value as_row(const Value& value, const ir::Type& row) {
    return broadcast_at_run_time(ir::cast(value, row.dtype), row.shape, "an output of Scan");
  }

  /// The type that a value of the step has the first time, as a loop that stacks it would find.
  ir::Type first_type(const Value& row) const {
    Loop probe = loop_;
    for (Loop::Carry& carry : probe.carries) carry.next = carry.variable;
    probe.stacked = {row};
    ir::Type type = probe.finish()[probe.carries.size()].type();
    type.shape.erase(type.shape.begin());
    return type;
  }

  Reader stack(const Value& row) {
    loop_.stacked.push_back(row);
    return [this, i = loop_.stacked.size() - 1] { return results_[loop_.carries.size() + i]; };
  }

  void add_rewritten(const Scan::Rewritten& given, Window& window, Values::const_iterator& next) {
    const int64_t lowest = std::ranges::min(given.read_taps);
    for (const int64_t tap : given.written_taps) {
      expect(tap >= lowest, "no write below the lowest tap");
      window.rows[tap - lowest] = as_row(*next++, window.rows[0].type());
    }
    window.shift(loop_);
    readers_.emplace_back([this, &given, &window, retired = stack(window.rows[0])] {
      Values pieces = window.final_rows(results_);
      const Extent end = taken() + std::ssize(pieces);
      pieces.insert(pieces.begin(), rows_of(retired(), 0, taken()));
      pieces.push_back(rows_of(given.buffer, end, at_least_zero(given.buffer.extent(0) - end)));
      return ir::concat(pieces, 0);
    });
  }

  void add_recurrent(const Extent& length, const Value& initial, Window& window, const Value& row) {
    window.rows.push_back(as_row(row, window.rows[0].type()));
    window.shift(loop_);
    if (length == initial.extent(0)) {
      readers_.emplace_back([this, &window] { return ir::concat(window.final_rows(results_), 0); });
    } else {
      add_trace(length, initial, window.rows.back());
    }
  }

  void add_mapped(const Value& given_length, const Value& row) {
    const Extent length =
        given_length == scan_.steps ? planned() : checked_extent(given_length, "Scan");
    add_trace(length, {}, as_row(row, first_type(row)));
    if (length == planned()) return;
    // A loop that takes no step has no last row.
    readers_.back() = [this, all = readers_.back()] {
      const Value rows = all();
      return rows_of(rows, 0, Extent(ir::select(loop_.count > 0, rows.extent(0).value(), 0)));
    };
  }

  /// The last `length` rows of the initial ones, if any, and those of each step. A length that is
  /// more than there are is filled with zeros, less the steps that an early stop left out.
  void add_trace(const Extent& length, const Value& initial, const Value& row) {
    const Extent before = initial ? initial.extent(0) : 0;
    const Extent spare = length - before - planned();
    const auto limit = upper_bound(length.value());
    const bool keeps_all = spare.is_constant() && spare.constant() >= 0;
    const bool cycles = limit && *limit > 0 && !keeps_all;
    const Reader stored = cycles ? cycle(*limit, initial, row) : stack(row);
    readers_.emplace_back([=, this] {
      const Extent total = before + taken();
      const Extent first = keeps_all ? 0 : at_least_zero(total - length);
      const Extent count = scan_.may_stop ? ir::min(length, total + at_least_zero(spare)) : length;
      const Value rows = stored();
      if (cycles && limit == 1) return rows_of(rows, 0, count);
      if (cycles) return ir::gather(rows, {wrapped(ir::iota(count) + first.value(), *limit)});
      const ir::Type row_type{rows.dtype(), {rows.shape().begin() + 1, rows.shape().end()}};
      Values pieces{rows, zero_rows(at_least_zero(spare), row_type)};
      if (initial) pieces.insert(pieces.begin(), initial);
      return rows_of(ir::concat(pieces, 0), first, count);
    });
  }

  static Value wrapped(const Value& position, int64_t size) {
    if (size == 1) return ir::int64_constant(0);
    return ir::elementwise(ir::Op::Rem, {position, ir::int64_constant(size)});
  }

  /// Keeps the last rows in one carry, of which each step overwrites the oldest.
  Reader cycle(int64_t size, const Value& initial, const Value& row) {
    const Extent before = initial ? initial.extent(0) : 0;
    Value start = zero_rows(at_least_zero(size - before), row.type());
    if (initial) start = ir::concat({initial, start}, 0);
    const Value ring = loop_.add_carry(start);
    ir::Region region = ir::whole(ring.shape());
    region[0] = {Extent(wrapped(loop_.index + before.value(), size)), 1};
    loop_.carries.back().next = ir::update(ring, region, ir::expand_dims(row, {0}), Combine::Set);
    return [this, carry = loop_.carries.size() - 1] { return results_[carry]; };
  }

  const Scan& scan_;
  Carriage carriage_;
  Loop loop_;
  /// Of the rewritten buffers, then of the recurrent ones.
  std::vector<Window> windows_;
  /// The initial rows of the recurrent buffers.
  Values initials_;
  size_t first_untraced_ = 0;
  std::vector<Reader> readers_;
  Reader read_shapes_held_;
  Values results_;
};

}  // namespace

Values scan(const Scan& scan, const ScanBody& body) {
  ScanBuilder usual(scan, Carriage::Tensors);
  Values outputs = usual.build(body);
  const Value held = usual.shapes_held();
  if (ir::is_constant(held, 1)) return outputs;
  return ir::branch(held, outputs, ScanBuilder(scan, Carriage::Lists).build(body));
}

}  // namespace tenfold::ops

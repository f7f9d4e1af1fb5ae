// Where threads work together, all of them take every step of a loop. One that has no point then
// computes the last one again and discards it, so its loads are always in range.
#include "backend/cuda/source/kernel.h"

#include <algorithm>
#include <map>

namespace tenfold::cuda {
namespace {

using namespace loops;
using ir::Combine;

class KernelWriter {
 public:
  KernelWriter(Writer& out, const Kernel& kernel, const Mapping& mapping, const Program& program,
               const IsReadOnly& is_read_only)
      : out_(out), kernel_(kernel), m_(mapping), program_(program), is_read_only_(is_read_only) {
    for (const int axis : m_.row_axes) row_mask_ |= uint64_t{1} << axis;
    for (const int axis : m_.column_axes) column_mask_ |= uint64_t{1} << axis;
  }

  void write() {
    out_.open("");
    if (kernel_.order.empty()) {
      define_level(Level::Kernel);
      for (const size_t i : sinks(Method::Direct)) store(i, offset(i), value(i));
    } else {
      write_loops();
    }
    out_.close();
  }

 private:
  enum class Level : uint8_t { Kernel, Row, Point };

  // ---- Loops

  void write_loops() {
    const auto points = kernel_.points();
    out_.line("typedef {} Index;", points && *points < 1 << 30 ? "u32" : "u64");
    out_.line("const Index rows = {}, columns = {};", product(m_.row_axes),
              product(m_.column_axes));
    out_.line("const Index thread = {}, block = {};", m_.threads > 1 ? "threadIdx.x" : "0",
              m_.blocks > 1 ? "blockIdx.x" : "0");
    out_.line(m_.is_team_adjacent ? "const Index member = thread % {0}, team = thread / {0};"
                                  : "const Index member = thread / {1}, team = thread % {1};",
              m_.team, m_.teams());
    start_totals(Method::Total);
    start_scatters();
    out_.open(points ? "" : "if (i64(rows) > 0 && i64(columns) > 0)");
    define_level(Level::Kernel);
    write_rows();
    out_.close();
    finish_scatters();
    fold_totals(Method::Total, text("{}", m_.threads), "fold_team");
    for (const size_t i : sinks(Method::Total)) {
      if (m_.partials[i] == kNone) continue;
      out_.line("if (thread == 0) b{}[block] = t{};", m_.partials[i], i);
    }
    store_whole_totals();
  }

  /// The totals that no other block has a part of. Their offsets do not vary.
  void store_whole_totals() {
    std::vector<size_t> whole = sinks(Method::Total);
    std::erase_if(whole, [&](size_t i) { return m_.partials[i] != kNone; });
    if (whole.empty()) return;
    out_.open("if (thread == 0 && i64(rows) > 0 && i64(columns) > 0)");
    const auto is_computed = [&](size_t i) {
      return !kernel_.sinks[i].address.offset.terms.empty();
    };
    if (std::ranges::any_of(whole, is_computed)) define_level(Level::Kernel);
    for (const size_t i : whole) store(i, offset(i), text("t{}", i));
    out_.close();
  }

  void write_rows() {
    out_.line("const Index tiles = (rows - 1) / {} + 1;", m_.teams());
    if (m_.splits) {
      out_.line("const Index splits = {};", *m_.splits);
    } else {
      out_.line("const Index splits = Min::of(Max::of<Index>({} / tiles, 1), columns / {} + 1);",
                m_.blocks, 8 * m_.team);
    }
    out_.line("const Index split = block % splits, stride = {} / splits;", m_.blocks);
    out_.line("const Index span = ((columns - 1) / (splits * {0}) + 1) * {0};", m_.team);
    out_.line("const Index begin = split * span, end = Min::of(begin + span, columns);");
    if (m_.row_axes.empty()) {
      out_.line("const bool has_row = true;");
      return write_columns();
    }
    out_.open(
        "for (Index tile = block / splits; tile < tiles && block / splits < stride; tile += "
        "stride)");
    out_.line("const bool has_row = tile * {} + team < rows;", m_.teams());
    out_.line("const Index row = has_row ? tile * {} + team : rows - 1;", m_.teams());
    define_axes(m_.row_axes, "row");
    define_level(Level::Row);
    start_totals(Method::RowTotal);
    write_columns();
    if (m_.is_team_adjacent) {
      fold_totals(Method::RowTotal, text("{}", m_.team), "fold_team");
    } else if (m_.team > 1) {
      fold_totals(Method::RowTotal, text("{}, {}", m_.teams(), m_.threads), "fold_spread_team");
    }
    out_.open("if (has_row && member == 0)");
    for (const size_t i : sinks(Method::RowTotal)) {
      if (m_.partials[i] != kNone) {
        out_.line("b{}[split * rows + row] = t{};", m_.partials[i], i);
        continue;
      }
      if (!m_.splits) {
        out_.line("if (splits > 1) atomic({}(), {} + ({}), t{}); else", op(i), target(i), offset(i),
                  i);
      }
      store(i, offset(i), text("t{}", i));
    }
    out_.close();
    out_.close();
  }

  void write_columns() {
    out_.line("Index first = begin;");
    if (m_.batch > 1) write_whole_batches();
    open_loop(text("first < end; first += {}", m_.team));
    out_.line("const bool live = has_row && first + member < end;");
    if (sinks(Method::Runs).empty() && sinks(Method::InTurn).empty())
      out_.line("if (!live) break;");
    out_.line("const Index column = Min::of(first + member, end - 1);");
    define_axes(m_.column_axes, "column");
    define_level(Level::Point);
    write_sinks();
    out_.close();
  }

  void open_loop(const std::string& course) {
    // The compiler's own unrolling would only add code to a loop that is batched or long.
    if (m_.threads > 1) out_.line("#pragma unroll 1");
    out_.open("for (; {})", course);
  }

  /// With no test between a load and its use, the compiler has no reason to delay the load.
  void write_whole_batches() {
    const auto open_batch = [&] {
      out_.line("#pragma unroll");
      out_.open("for (Index k = 0; k < {}; ++k)", m_.batch);
      out_.line("const Index column = first + member + k * {};", m_.team);
      define_axes(m_.column_axes, "column");
    };
    open_loop(text("first + {0} <= end; first += {0}", m_.team * m_.batch));
    std::vector<ExprId> loads;
    for (ExprId id = 0; id < std::ssize(kernel_.exprs); ++id) {
      const Expr& expr = kernel_.exprs[id];
      if (!is_streamed(expr, kernel_, m_)) continue;
      loads.push_back(id);
      out_.line("{} ahead{}[{}];", stored_type(dtype_of(expr.address)), id, m_.batch);
    }
    open_batch();
    for (const ExprId id : loads)
      out_.line("ahead{}[k] = {};", id, load(kernel_.exprs[id].address));
    out_.close();
    open_batch();
    out_.line("const bool live = has_row;");
    define_level(Level::Point, true);
    write_sinks();
    out_.close();
    out_.close();
  }

  // ---- Values

  std::string product(const std::vector<int>& axes) const {
    if (axes.empty()) return "1";
    return join(axes, [&](int axis) { return spell(kernel_.extents[axis]); }, " * ");
  }

  /// From the number of a row or a column.
  void define_axes(const std::vector<int>& axes, std::string number) {
    for (size_t i = axes.size(); i-- > 0;) {
      const std::string extent = text("Index({})", spell(kernel_.extents[axes[i]]));
      const ExprId id = kernel_.axis_expr(axes[i]);
      if (id != kNone)
        define_as(out_, kernel_.exprs, id, i == 0 ? number : number + " % " + extent);
      number += " / " + extent;
    }
  }

  Level level_of(uint64_t axes) const {
    return axes & column_mask_ ? Level::Point : axes & row_mask_ ? Level::Row : Level::Kernel;
  }

  void define_level(Level level, bool is_batched = false) {
    for (ExprId id = 0; id < std::ssize(kernel_.exprs); ++id) {
      const Expr& expr = kernel_.exprs[id];
      if (level_of(expr.axes) != level) continue;
      if (expr.kind == Expr::Kind::Axis) {
        if (level == Level::Kernel) define_as(out_, kernel_.exprs, id, "0");
      } else if (expr.kind == Expr::Kind::Load) {
        const bool is_ahead = is_batched && is_streamed(expr, kernel_, m_);
        define_as(out_, kernel_.exprs, id, is_ahead ? text("ahead{}[k]", id) : load(expr.address));
      } else {
        define(out_, kernel_.exprs, id, program_);
      }
    }
  }

  DType dtype_of(const Address& address) const { return program_.buffers[address.buffer].dtype; }

  std::string load(const Address& address) const {
    return text(is_read_only_(address.buffer) ? "read(b{} + ({}))" : "b{}[{}]", address.buffer,
                spell(address.offset));
  }

  // ---- Sinks

  std::vector<size_t> sinks(Method method) const {
    std::vector<size_t> found;
    for (size_t i = 0; i < m_.methods.size(); ++i) {
      if (m_.methods[i] == method) found.push_back(i);
    }
    return found;
  }

  DType dtype(size_t i) const { return dtype_of(kernel_.sinks[i].address); }
  const char* op(size_t i) const { return combiner(kernel_.sinks[i].combine, dtype(i)); }
  std::string target(size_t i) const { return text("b{}", kernel_.sinks[i].address.buffer); }
  std::string offset(size_t i) const { return spell(kernel_.sinks[i].address.offset); }
  std::string value(size_t i) const {
    return text("{}(v{})", stored_type(dtype(i)), kernel_.sinks[i].value);
  }
  const char* offset_type(size_t i) const {
    const auto size = program_.buffers[kernel_.sinks[i].address.buffer].size;
    return size && *size < 1 << 30 ? "i32" : "i64";
  }

  /// Adding -0 changes nothing, whereas an empty sum is +0.
  static std::string identity(Combine combine, DType type, bool is_fresh = false) {
    const bool adds = combine == Combine::Add && !is_fresh;
    return literal(adds ? ir::Scalar::of(type, -0.0) : ir::Scalar::identity(combine, type));
  }

  void store(size_t i, const std::string& at, const std::string& what) {
    const Sink& sink = kernel_.sinks[i];
    if (sink.combine == Combine::Set || sink.fresh) {
      out_.line("{}[{}] = {};", target(i), at, what);
    } else {
      out_.line("update<{}>({} + ({}), {});", op(i), target(i), at, what);
    }
  }

  void start_totals(Method method) {
    for (const size_t i : sinks(method)) {
      const Sink& sink = kernel_.sinks[i];
      out_.line("auto t{} = {};", i, identity(sink.combine, dtype(i), sink.fresh));
    }
  }

  void accumulate(size_t i) {
    const Sink& sink = kernel_.sinks[i];
    const Expr& term = kernel_.exprs[sink.value];
    if (sink.combine == Combine::Add && term.op == ir::Op::Mul && term.dtype >= DType::Float32) {
      out_.line("t{0} = fma(v{1}, v{2}, t{0});", i, term.operands[0], term.operands[1]);
    } else {
      out_.line("t{0} = {1}::of(t{0}, {2});", i, op(i), value(i));
    }
  }

  /// Totals of one kind are folded side by side, which hides the latency of each.
  void fold_totals(Method method, const std::string& shape, const char* fold) {
    if (m_.threads == 1) return;
    std::map<std::pair<DType, std::string>, std::vector<size_t>> kinds;
    for (const size_t i : sinks(method)) kinds[{dtype(i), op(i)}].push_back(i);
    for (const auto& [kind, all] : kinds) {
      for (size_t first = 0; first < all.size(); first += kFoldedAtOnce) {
        const auto some =
            std::span(all).subspan(first, std::min(kFoldedAtOnce, all.size() - first));
        out_.open("");
        out_.line("{} x[] = {{{}}};", stored_type(kind.first),
                  join(some, [](size_t i) { return text("t{}", i); }));
        out_.line("{}<{}, {}>(x, scratch);", fold, kind.second, shape);
        for (size_t k = 0; k < some.size(); ++k) out_.line("t{} = x[{}];", some[k], k);
        out_.close();
      }
    }
  }

  void write_sinks() {
    write_runs();
    out_.open("if (live)");
    for (size_t i = 0; i < kernel_.sinks.size(); ++i) {
      switch (m_.methods[i]) {
        case Method::Direct: store(i, offset(i), value(i)); break;
        case Method::Atomic:
          out_.line("atomic({}(), {}, {});", op(i), element(i, offset(i)), value(i));
          break;
        case Method::Runs: out_.line("run{} = {};", i, offset(i)); [[fallthrough]];
        case Method::RowTotal:
        case Method::Total: accumulate(i); break;
        case Method::InTurn: break;
      }
    }
    out_.close();
    write_turns();
  }

  // ---- Scatters

  /// The address of an element of the sink's target, or of this block's copy of it.
  std::string element(size_t i, const std::string& at) const {
    const BufferId buffer = kernel_.sinks[i].address.buffer;
    const auto copy = std::ranges::find(m_.copies, buffer, &PrivateCopy::target);
    if (copy == m_.copies.end()) return text("b{} + ({})", buffer, at);
    return text("copy{0} + ({1}({2}) * {3} + i32(thread % {3}))", buffer, offset_type(i), at,
                copy->replicas);
  }

  void start_scatters() {
    start_totals(Method::Runs);
    for (const size_t i : sinks(Method::Runs)) out_.line("{} run{} = -1;", offset_type(i), i);
    for (const PrivateCopy& copy : m_.copies) {
      const DType type = program_.buffers[copy.target].dtype;
      out_.line("{0}* const copy{1} = ({0}*)({2});", stored_type(type), copy.target,
                copy.shared_offset ? text("block_memory + {}", *copy.shared_offset / 8)
                                   : text("b{} + block * {}ll", copy.partials, copy.size));
      out_.line("for (u32 i = thread; i < {}; i += {}) copy{}[i] = {};", copy.size * copy.replicas,
                m_.threads, copy.target, identity(copy.combine, type));
    }
    if (!m_.copies.empty()) out_.line("__syncthreads();");
  }

  void end_run(size_t i) { out_.line("end_run<{0}>({1}, run{2}, t{2});", op(i), target(i), i); }

  void write_runs() {
    for (const size_t i : sinks(Method::Runs)) {
      out_.open("if (__any_sync(kAllLanes, live && run{0} >= 0 && run{0} != {1}))", i, offset(i));
      end_run(i);
      out_.line("t{} = {};", i, identity(kernel_.sinks[i].combine, dtype(i)));
      out_.close();
    }
  }

  void write_turns() {
    const std::vector<size_t> ordered = sinks(Method::InTurn);
    if (ordered.empty()) return;
    // Offsets that differ by a constant collide in the same lanes.
    std::map<std::vector<Affine::Term>, size_t> matched;
    for (const size_t i : ordered) {
      const auto [first, is_new] = matched.try_emplace(kernel_.sinks[i].address.offset.terms, i);
      out_.line("const u32 peers{} = {};", i,
                is_new ? text("peers_at({}(live ? {} : -1))", offset_type(i), offset(i))
                       : text("peers{}", first->second));
      out_.line("const auto part{0} = fold_peers<{1}>(peers{0}, {2});", i, op(i), value(i));
    }
    out_.open("for (Index turn = 0; turn < {}; ++turn)", m_.threads / kWarp);
    out_.open("if (thread / 32 == turn)");
    for (const size_t i : ordered) {
      out_.line("if (leads(peers{0})) update<{1}>({2}, part{0});", i, op(i), element(i, offset(i)));
      out_.line("__syncwarp();");
    }
    out_.close();
    out_.line("__syncthreads();");
    out_.close();
  }

  void finish_scatters() {
    for (const size_t i : sinks(Method::Runs)) end_run(i);
    if (!m_.copies.empty()) out_.line("__syncthreads();");
    for (const PrivateCopy& copy : m_.copies) {
      if (!copy.shared_offset) continue;
      const DType type = program_.buffers[copy.target].dtype;
      const char* how = combiner(copy.combine, type);
      out_.open("for (u32 i = thread; i < {}; i += {})", copy.size, m_.threads);
      // Each thread starts at another replica, and so in another bank.
      out_.line("auto x = copy{0}[i * {1} + i % {1}];", copy.target, copy.replicas);
      out_.line("for (u32 k = 1; k < {1}; ++k) x = {2}::of(x, copy{0}[i * {1} + (i + k) % {1}]);",
                copy.target, copy.replicas, how);
      if (copy.partials == kNone) {
        out_.line("if (bits_as<u64>(x) != bits_as<u64>({})) atomic({}(), b{} + i, x);",
                  identity(copy.combine, type), how, copy.target);
      } else {
        out_.line("b{}[block * {}ll + i] = x;", copy.partials, copy.size);
      }
      out_.close();
    }
  }

  Writer& out_;
  const Kernel& kernel_;
  const Mapping& m_;
  const Program& program_;
  const IsReadOnly& is_read_only_;
  uint64_t row_mask_ = 0, column_mask_ = 0;
};

}  // namespace

void write_kernel(Writer& out, const Kernel& kernel, const Mapping& mapping, const Program& program,
                  const IsReadOnly& is_read_only) {
  KernelWriter(out, kernel, mapping, program, is_read_only).write();
}

}  // namespace tenfold::cuda

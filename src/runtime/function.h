// A graph made callable. Both doors, C++ and Python, call through this.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "backend/backend.h"
#include "graph/control.h"
#include "tenfold/options.h"

namespace tenfold::runtime {

/// Compiles a variant for the shapes of its first call, and a more general one when they change.
/// Safe to call from many threads. It takes no lock, so host callbacks cannot deadlock with it.
class Function {
 public:
  /// Throws if the results need a parameter that the graph does not list.
  Function(ir::Graph graph, Options options);
  Function(const Function&) = delete;
  Function& operator=(const Function&) = delete;
  ~Function();

  /// Checks the number, dtypes and shapes of the arguments, which may have any strides.
  void call(std::span<const ArrayView> arguments, ir::Results& results) const;

  /// For each result, the transposition that the caller must view it through, or no axes. The list
  /// is empty if there is none to apply.
  using Transpositions = std::span<const std::vector<int64_t>>;
  /// As `call`, for a caller that can take results with their axes in any order in memory.
  Transpositions call_in_any_order(std::span<const ArrayView> arguments,
                                   ir::Results& results) const;

  /// The code that `call` runs for dense arguments of these shapes. Their elements are not read.
  backend::Executable executable(std::span<const ArrayView> arguments) const;

  /// A function of the remaining parameters, for as long as these arguments do not change. Work on
  /// them is done once, when it compiles.
  std::unique_ptr<Function> prepare(const std::map<size_t, Array>& fixed) const;

  const ir::Graph& graph() const { return graph_; }
  const Options& options() const { return options_; }
  /// The code of the newest variant, or null if none has been compiled.
  backend::Executable newest() const;
  /// What the newest variant runs, or the graph if none has been compiled.
  std::string describe() const;
  /// How many variants have been compiled.
  size_t variant_count() const;

 private:
  struct Variant;

  enum class ResultOrder : bool { RowMajor, Any };

  const Variant& variant_for(std::span<const ArrayView> arguments, bool all_dense,
                             ResultOrder order) const;
  const Variant& run(std::span<const ArrayView> arguments, ir::Results& results,
                     ResultOrder order) const;
  static void run_strided(const Variant& variant, std::span<const ArrayView> arguments,
                          ir::Results& results);

  ir::Graph graph_;
  Options options_;
  /// A list from the oldest variant, the most specialised, to the newest. It only grows.
  mutable std::atomic<Variant*> variants_{nullptr};
};

}  // namespace tenfold::runtime

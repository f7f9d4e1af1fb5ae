#include "backend/backend.h"

#include <cstdio>

#include "backend/cpu/cpu.h"
#include "backend/cuda/cuda.h"
#include "backend/mlx/mlx.h"
#include "backend/speculative.h"
#include "eval/evaluate.h"
#include "graph/print.h"
#include "host/routines.h"
#include "math/lower_complex.h"
#include "rewrite/condense.h"
#include "rewrite/pipeline.h"
#include "rewrite/speculate.h"
#include "support/text.h"

namespace tenfold::backend {
namespace {

class Evaluated : public ir::Routine {
 public:
  explicit Evaluated(ir::Graph graph) : graph_(std::move(graph)) {}
  std::string describe() const override { return to_string(graph_); }

  void run(std::span<const ArrayView> inputs, ir::Results& results) const override {
    std::vector<Array> arguments;
    for (const ArrayView& input : inputs) {
      arguments.emplace_back(input.dtype, std::vector(input.shape.begin(), input.shape.end()),
                             input.data, nullptr);
    }
    size_t position = 0;
    for (const Array& value : eval::evaluate(graph_, arguments)) {
      value.view().copy_to(results.allocate(position++, value.dtype(), value.shape()));
    }
  }

 private:
  ir::Graph graph_;
};

/// The evaluator gets through this much work in about the time that compiling takes.
constexpr double kLargestEvaluatedWork = 4e6;

/// Constants are folded on the host, whatever the back end.
ir::Graph optimise(const ir::Graph& graph, const Options& options) {
  const auto fold = [&](const ir::Values& values, double work) {
    if (work <= kLargestEvaluatedWork) return eval::evaluate({{}, values});
    ir::ArrayResults results;
    cpu::compile({{}, values}, options.cpu)->run({}, results);
    return std::move(results.arrays);
  };
  using rewriting::Cost;
  return rewriting::optimise(graph, fold,
                             options.backend == Backend::Mlx ? Cost::PerOperation : Cost::PerPass);
}

/// For the back ends that fuse loops, which gain from guessing that checks will pass.
Executable compile_with_guesses(const ir::Graph& graph, const Options& options,
                                const std::function<Executable(const ir::Graph&)>& generate) {
  auto guessing = rewriting::speculate(graph);
  if (guessing) guessing = optimise(*guessing, options);
  if (auto condensed = rewriting::condense_rows(guessing.value_or(graph))) guessing = condensed;
  if (!guessing) return generate(graph);
  return with_fallback(generate(*guessing), [=] { return generate(graph); });
}

}  // namespace

Executable compile(const ir::Graph& source, const Options& options) {
  if (auto real = math::lower_complex(source, host::as_call)) {
    return math::relabelled(compile(real->graph, options), std::move(real->positions));
  }
  if (options.backend == Backend::Evaluator) return std::make_shared<Evaluated>(source);
  const ir::Graph graph = optimise(source, options);
  switch (options.backend) {
    case Backend::Cpu:
      return compile_with_guesses(graph, options, [cpu = options.cpu](const ir::Graph& final) {
        return cpu::compile(final, cpu);
      });
    case Backend::Cuda:
      return compile_with_guesses(graph, options, [options](const ir::Graph& final) {
        return cuda::compile(final, options);
      });
    case Backend::Mlx: return mlx::compile(graph, options);
    default: fail(ErrorKind::Unsupported, "this back end is not available");
  }
}

void warn(const Options& options, const std::string& message) {
  if (options.warn) {
    options.warn(message);
  } else {
    std::fputs(text("tenfold: {}\n", message).c_str(), stderr);
  }
}

}  // namespace tenfold::backend

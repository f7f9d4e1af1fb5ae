#include "backend/backend.h"

#include <cstdio>

#include "eval/evaluate.h"
#include "graph/print.h"
#include "support/text.h"

namespace tenfold::backend {
namespace {

class Evaluated : public ir::Routine {
 public:
  explicit Evaluated(ir::Graph graph) : graph_(std::move(graph)) {}
  std::string describe() const override { return to_string(graph_); }

  void run(std::span<const ArrayView> inputs, ir::Results& results) const override {
    std::vector<Array> arguments;
    for (const ArrayView& input : inputs) arguments.push_back(Array::copy_of(input));
    size_t position = 0;
    for (const Array& value : eval::evaluate(graph_, arguments)) {
      value.view().copy_to(results.allocate(position++, value.dtype(), value.shape()));
    }
  }

 private:
  ir::Graph graph_;
};

}  // namespace

Executable compile(const ir::Graph& graph, const Options& options) {
  switch (options.backend) {
    case Backend::Cpu:
    case Backend::Evaluator: return std::make_shared<Evaluated>(graph);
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

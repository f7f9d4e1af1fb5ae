// A root finder or a minimiser as a routine, which calls an objective that is compiled on its own.
#include "solvers/solvers.h"

#include <map>

#include "bindings/bindings.h"
#include "graph/elementwise.h"
#include "host/scratch.h"
#include "ops/shapes.h"
#include "runtime/function.h"
#include "support/interrupt.h"
#include "support/text.h"

namespace tenfold::python {
namespace {

using ir::Value;
using ir::Values;
using solvers::Answer;
using solvers::Problem;
using Method = std::function<Answer(const Problem&)>;

struct Numbers : ir::Results {
  void* allocate(size_t position, DType, std::span<const int64_t>) override {
    return &values[position];
  }
  std::array<double, 3> values{};
};

/// inputs: the points, then the objective's other arguments. Results: x, and whether it is good.
class Solver : public ir::Routine {
 public:
  Solver(std::string name, Method method, ir::Graph objective, Problem settings)
      : name_(std::move(name)),
        method_(std::move(method)),
        objective_(std::move(objective), {}),
        settings_(std::move(settings)) {}

  std::string describe() const override { return "solve by " + name_; }
  /// The objective may call Python.
  bool is_pure() const override { return false; }

  void run(std::span<const ArrayView> inputs, ir::Results& results) const override {
    host::Scratch scratch;
    struct {
      const runtime::Function& objective;
      std::span<ArrayView> arguments;
      double x = 0;
      float single_x = 0;
      int64_t count = 0;
    } call{objective_, {scratch.take<ArrayView>(std::ssize(inputs)), inputs.size()}};
    std::ranges::uninitialized_copy(inputs, call.arguments);
    call.arguments[0] = settings_.is_single ? ArrayView{&call.single_x, DType::Float32}
                                            : ArrayView{&call.x, DType::Float64};
    Problem problem = settings_;
    problem.points = {static_cast<const double*>(inputs[0].data),
                      static_cast<size_t>(inputs[0].size())};
    problem.evaluate = [&call](double x) {
      if (++call.count % 256 == 0) poll_interrupt();
      call.single_x = static_cast<float>(call.x = x);
      Numbers numbers;
      call.objective.call(call.arguments, numbers);
      return numbers.values;
    };
    const Answer answer = method_(problem);
    *static_cast<double*>(results.allocate(0, DType::Float64, {})) = answer.x;
    *static_cast<bool*>(results.allocate(1, DType::Bool, {})) = answer.succeeded;
  }

 private:
  std::string name_;
  Method method_;
  runtime::Function objective_;
  Problem settings_;
};

Method method_named(const std::string& name, const Value& points) {
  const std::map<std::string, Method> from_start{
      {"newton", solvers::newton}, {"halley", solvers::halley}, {"secant", solvers::secant}};
  const std::map<std::string, Method> from_interval{{"toms748", solvers::toms748},
                                                    {"brent", solvers::brent_minimum},
                                                    {"golden", solvers::golden_minimum},
                                                    {"bounded", solvers::bounded_minimum}};
  if (points.rank() == 0 && from_start.contains(name)) return from_start.at(name);
  if (from_interval.contains(name)) return from_interval.at(name);
  const auto table =
      nb::module_::import_("scipy.optimize.cython_optimize._zeros").attr("__pyx_capi__");
  if (name != "bisect" && name != "ridder" && name != "brentq" && name != "brenth") {
    fail(ErrorKind::Value, "no scalar solver is named {}", in_quotes(name));
  }
  void* function = nb::cast<nb::capsule>(table[name.c_str()]).data();
  return [function](const Problem& problem) { return solvers::bracketed_root(problem, function); };
}

/// `parameters` are x and one for each argument. `values` are the objective and its derivatives.
Values solve_scalar(const std::string& method, const Values& parameters, Values values,
                    const Value& points, Values arguments, double xtol, double rtol,
                    int64_t max_steps) {
  expect(!values.empty() && values.size() <= 3, "an objective and at most two derivatives");
  for (Value& value : values) value = ops::reshape_to(ir::cast(value, DType::Float64), {});
  const Problem settings{.is_single = parameters.at(0).dtype() == DType::Float32,
                         .xtol = xtol,
                         .rtol = rtol,
                         .max_steps = max_steps};
  arguments.insert(arguments.begin(), ir::cast(points, DType::Float64));
  return ir::call(std::make_shared<Solver>(method, method_named(method, points),
                                           ir::Graph{parameters, values}, settings),
                  arguments, {{DType::Float64}, {DType::Bool}});
}

}  // namespace

void bind_solvers(nb::module_& module) { module.def("solve_scalar", &solve_scalar); }

}  // namespace tenfold::python

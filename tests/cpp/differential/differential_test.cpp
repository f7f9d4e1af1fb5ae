// TENFOLD_FUZZ_FIRST and TENFOLD_FUZZ_COUNT pick the seeds, TENFOLD_FUZZ_BACKEND the back end, and
// TENFOLD_FUZZ_VERBOSE prints each graph before it runs. MLX runs eagerly unless
// TENFOLD_FUZZ_MLX_COMPILE is 1, and plans odd seeds as for a GPU.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>

#include "differential/needed_errors.h"
#include "differential/random_graph.h"
#include "eval/evaluate.h"
#include "graph/print.h"
#include "runtime/function.h"
#include "support/memory.h"
#include "support/strided.h"
#include "support/text.h"

namespace tenfold::testing {
namespace {

int64_t setting(const char* name, int64_t otherwise) {
  const char* value = std::getenv(name);
  return value ? std::strtoll(value, nullptr, 10) : otherwise;
}

size_t page_size() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

/// Sanitizers do not see generated code, so its arrays touch a page that faults.
Array guarded_array(DType dtype, std::vector<int64_t> shape, bool guards_end) {
  const size_t page = page_size();
  const size_t bytes = bytes_for(dtype, shape), inner = align_up(bytes, page);
  auto* start = static_cast<char*>(
      mmap(nullptr, inner + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(start + page, inner, PROT_READ | PROT_WRITE);
  std::memset(start + page, 0x55, inner);
  return {dtype, std::move(shape), start + page + (guards_end ? inner - bytes : 0),
          Object(start, [=](void*) { munmap(start, inner + 2 * page); })};
}

struct Outcome : ir::Results {
  void* allocate(size_t position, DType dtype, std::span<const int64_t> shape) override {
    arrays.resize(std::max(arrays.size(), position + 1));
    arrays[position] = guarded_array(dtype, {shape.begin(), shape.end()}, guards_end);
    return arrays[position].raw();
  }

  bool guards_end = true;
  std::vector<Array> arrays;
  std::optional<Error> error;
};

/// The argument in guarded, read-only memory: dense, unaligned, transposed, reversed or with gaps.
struct Disguised {
  Disguised(const Array& value, uint64_t how) : view(value.view()) {
    const auto element = static_cast<int64_t>(size_of(value.dtype()));
    const bool is_unaligned = how % 16 == 0;
    const int64_t spacing = how % 16 == 3 ? 2 : 1;
    memory =
        guarded_array(DType::UInt8, {static_cast<int64_t>(value.bytes()) * spacing + is_unaligned},
                      how / 16 % 4 != 0);
    char* data = static_cast<char*>(memory.raw()) + (is_unaligned && how / 16 % 4 == 0);
    const std::vector<int64_t> dense = dense_strides(value.shape(), element);
    strides = dense_strides(value.shape(), element * spacing);
    if (how % 16 == 1) {
      strides = dense_strides(std::vector(value.shape().rbegin(), value.shape().rend()), element);
      std::ranges::reverse(strides);
    } else if (how % 16 == 2 && value.rank() > 0 && value.size() > 0) {
      data += strides[0] * (value.shape()[0] - 1);
      strides[0] = -strides[0];
    }
    copy_strided(value.shape(), element, value.raw(), dense.data(), data, strides.data());
    const size_t into_page = reinterpret_cast<uintptr_t>(memory.raw()) % page_size();
    mprotect(static_cast<char*>(memory.raw()) - into_page, into_page + memory.bytes(), PROT_READ);
    view.data = data;
    view.strides = strides.data();
  }

  Array memory;
  std::vector<int64_t> strides;
  ArrayView view;
};

Outcome outcome_of(const runtime::Function& function, const std::vector<Array>& arguments,
                   uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<Disguised> disguised;
  disguised.reserve(arguments.size());
  std::vector<ArrayView> views;
  for (const Array& argument : arguments)
    views.push_back(disguised.emplace_back(argument, random()).view);
  Outcome outcome;
  outcome.guards_end = random() % 4 != 0;
  try {
    function.call(views, outcome);
  } catch (const Error& error) {
    outcome.error = error;
  }
  return outcome;
}

std::string difference(const Array& got, const Array& wanted) {
  if (got.dtype() != wanted.dtype() || got.shape() != wanted.shape()) {
    return text("shape {}, wanted {}", to_string(got.shape()), to_string(wanted.shape()));
  }
  const size_t size = size_of(got.dtype());
  for (size_t at = 0; at < got.bytes(); at += size) {
    const auto a = ir::Scalar::load(got.dtype(), static_cast<char*>(got.raw()) + at);
    const auto b = ir::Scalar::load(got.dtype(), static_cast<char*>(wanted.raw()) + at);
    const double x = a.to_double(), y = b.to_double();
    if (a != b && !(is_float(a.dtype) && (x == y || (std::isnan(x) && std::isnan(y))))) {
      return text("element {} is {}, wanted {}", at / size, a.to_string(), b.to_string());
    }
  }
  return "";
}

Options options_for(uint64_t seed) {
  const char* name = std::getenv("TENFOLD_FUZZ_BACKEND");
  const std::string backend = name ? name : "cpu";
  Options options{backend == "mlx"    ? Backend::Mlx
                  : backend == "cuda" ? Backend::Cuda
                                      : Backend::Cpu};
  options.cpu = {.vector_bits = 512 >> (seed % 5 % 3 * (seed % 5 < 3)),
                 .threads = 1 + static_cast<int>(seed % 3)};
  options.mlx.use_compile = setting("TENFOLD_FUZZ_MLX_COMPILE", 0) != 0;
  options.mlx.device = seed % 2 == 1 ? "cpu-as-gpu" : "";
  options.warn = [](const std::string&) {};
  return options;
}

Outcome evaluated(const ir::Graph& graph, const std::vector<Array>& arguments) {
  Outcome outcome;
  try {
    outcome.arrays = eval::evaluate(graph, arguments);
  } catch (const Error& error) {
    outcome.error = error;
  }
  return outcome;
}

/// The oracle is the graph as it was built, which nothing has specialised or rewritten.
std::string fault_in(const Outcome& got, const ir::Graph& graph,
                     const std::vector<Array>& arguments) {
  Outcome wanted = evaluated(graph, arguments);
  for (const auto& error : {got.error, wanted.error}) {
    if (error && error->kind() == ErrorKind::Internal) return error->what();
  }
  if (got.error) return wanted.error ? "" : got.error->what();
  if (wanted.error) {
    const auto regardless = results_past_failed_checks(graph, arguments);
    if (!regardless) return text("this error was lost: {}", wanted.error->what());
    wanted.arrays = *regardless;
  }
  for (size_t i = 0; i < wanted.arrays.size(); ++i) {
    const std::string fault = difference(got.arrays.at(i), wanted.arrays[i]);
    if (!fault.empty()) return text("result {}: {}", i, fault);
  }
  return "";
}

/// Empty if the back end agrees with the evaluator.
std::string fault_in(uint64_t seed, int steps) {
  RandomGraph random(seed, steps);
  const ir::Graph& graph = random.graph();
  const runtime::Function compiled(graph, options_for(seed));
  const bool is_verbose = setting("TENFOLD_FUZZ_VERBOSE", 0) != 0;
  if (is_verbose) std::cerr << text("seed {}, {} steps\n{}", seed, steps, to_string(graph));
  for (int call = 0; call < 3; ++call) {
    const std::vector<Array> arguments = random.arguments();
    std::vector<ArrayView> views;
    for (const Array& argument : arguments) views.push_back(argument.view());
    if (is_verbose) std::cerr << compiled.executable(views)->describe();
    const std::string fault = fault_in(outcome_of(compiled, arguments, seed), graph, arguments);
    if (fault.empty()) continue;
    return text("call {} on {}: {}\n{}", call,
                join(arguments, [](const Array& array) { return to_string(array.shape()); }), fault,
                to_string(graph));
  }
  return "";
}

TEST(Differential, CompiledCodeAgreesWithTheEvaluator) {
  const int64_t first = setting("TENFOLD_FUZZ_FIRST", 0);
  int faults = 0;
  for (int64_t seed = first; seed < first + setting("TENFOLD_FUZZ_COUNT", 1500) && faults < 3;
       ++seed) {
    const int steps = 1 + static_cast<int>(seed * 7 % 24);
    if (fault_in(seed, steps).empty()) continue;
    int fewest = 1;
    while (fewest < steps && fault_in(seed, fewest).empty()) ++fewest;
    ADD_FAILURE() << "seed " << seed << ", " << fewest << " steps, " << fault_in(seed, fewest);
    ++faults;
  }
}

}  // namespace
}  // namespace tenfold::testing

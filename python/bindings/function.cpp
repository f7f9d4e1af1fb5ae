#include "bindings/function.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "backend/mlx/results.h"
#include "bindings/device_arrays.h"
#include "bindings/interpreter.h"
#include "graph/primitives.h"
#include "graph/print.h"
#include "support/text.h"

namespace tenfold::python {
namespace {

using namespace nb::literals;

/// Taking the GIL back from a busy thread can take milliseconds, so a shorter call keeps it.
constexpr std::chrono::microseconds kSlowCall{50};
constexpr int kCallsBetweenTimings = 31;

/// Default-constructed elements, on the stack unless there are many.
template <class T>
class Scratch {
 public:
  explicit Scratch(size_t count)
      : elements_(count <= kInline ? reinterpret_cast<T*>(inline_.data())
                                   : std::allocator<T>().allocate(count),
                  count) {
    std::uninitialized_default_construct(elements_.begin(), elements_.end());
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::destroy(elements_.begin(), elements_.end());
    if (elements_.size() > kInline)
      std::allocator<T>().deallocate(elements_.data(), elements_.size());
  }

  std::span<T> all() const { return elements_; }
  T& operator[](size_t i) const { return elements_[i]; }

 private:
  static constexpr size_t kInline = 64;
  alignas(T) std::array<std::byte, kInline * sizeof(T)> inline_;
  std::span<T> elements_;
};

std::string input_name(const runtime::Function& function, size_t i) {
  const std::string& name = function.graph().parameters[i]->payload<ir::ParameterName>().name;
  return name.empty() ? text("input {}", i) : text("input {} ({})", i, in_quotes(name));
}

Backend backend_named(const std::string& name) {
  if (name == "cpu") return Backend::Cpu;
  if (name == "mlx") return Backend::Mlx;
  if (name == "cuda") return Backend::Cuda;
  if (name == "evaluator") return Backend::Evaluator;
  fail(ErrorKind::Value, "there is no back end named {}", in_quotes(name));
}

void init_options(Options* self, const std::string& backend, const nb::callable& warn,
                  int vector_bits, int threads, bool use_compile,
                  std::optional<bool> auto_cast_unsupported, const std::string& mlx_device,
                  const std::string& installation, int cuda_device, bool reproducible) {
  Options options{.backend = backend_named(backend)};
  options.cpu.vector_bits = vector_bits;
  options.cpu.threads = threads;
  options.mlx.use_compile = use_compile;
  options.mlx.auto_cast_unsupported = auto_cast_unsupported;
  options.mlx.device = mlx_device;
  options.mlx.installation = installation;
  options.cuda.device = cuda_device;
  options.cuda.reproducible = reproducible;
  options.warn = [receiver = share(warn)](const std::string& message) {
    const nb::gil_scoped_acquire gil;
    shared_object(receiver)(message);
  };
  new (self) Options(std::move(options));
}

void init_function(Function* self, ir::Values parameters, ir::Values results,
                   std::vector<Boundary> inputs, std::vector<Boundary> outputs,
                   const Options& options) {
  const auto dtypes_agree = [](const ir::Values& values, const std::vector<Boundary>& types) {
    return std::ranges::equal(values, types, {}, &ir::Value::dtype, &Boundary::dtype);
  };
  expect(dtypes_agree(parameters, inputs) && dtypes_agree(results, outputs),
         "the type of each input and output");
  ir::Graph graph{std::move(parameters), std::move(results)};
  new (self) Function(std::make_shared<runtime::Function>(std::move(graph), options),
                      std::move(inputs), std::move(outputs));
}

nb::object call_with(Function& function, const nb::args& arguments) {
  if (arguments.size() != function.inputs().size()) {
    fail(ErrorKind::Type, "the function takes {} inputs, but got {}", function.inputs().size(),
         arguments.size());
  }
  const auto item = [](const void* tuple, size_t i) {
    return (*static_cast<const nb::args*>(tuple))[i].ptr();
  };
  return function.call(item, &arguments);
}

}  // namespace

/// Compiled code writes straight into the arrays that Python gets.
class Function::Outputs : public backend::mlx::MlxResults {
 public:
  Outputs(const std::vector<Boundary>& types, int device)
      : types_(types), device_(device), slots_(types.size()) {}

  void* allocate(size_t position, DType dtype, std::span<const int64_t> shape) override {
    Slot& slot = slots_[position];
    if (dtype == DType::Object) return &slot.object;
    std::optional<nb::gil_scoped_acquire> gil;
    if (!holds_gil) gil.emplace();
    void* data = nullptr;
    slot.array = types_[position].is_on_device ? new_device_array(device_, dtype, shape, data)
                                               : new_array(dtype, shape, data);
    return data;
  }

  void* array_for(size_t position) override {
    if (!types_[position].new_mlx_array) return nullptr;
    std::optional<nb::gil_scoped_acquire> gil;
    if (!holds_gil) gil.emplace();
    slots_[position].array = shared_object(types_[position].new_mlx_array)(false);
    slots_[position].is_mlx = true;
    // MLX has a nanobind of its own. Those of the supported releases lay instances out as ours
    // does.
    return nb::inst_ptr<void>(slots_[position].array);
  }

  /// Makes `old` into an object output, if its holder is the only one who could tell.
  void recycle(size_t position, nb::handle old) {
    const auto overwrite = types_[position].kind.overwrite;
    if (overwrite && Py_REFCNT(old.ptr()) == 1 && overwrite(old, slots_[position].object)) {
      slots_[position].array = nb::borrow(old);
    }
  }

  nb::object to_list() {
    nb::object list = nb::steal(PyList_New(std::ssize(types_)));
    if (!list.is_valid()) throw nb::python_error();
    for (size_t i = 0; i < types_.size(); ++i) {
      nb::object& value = slots_[i].array;
      if (!value.is_valid()) value = copy_to_python({&slots_[i].object, DType::Object}, types_[i]);
      if (types_[i].is_scalar) value = scalar_of(value);
      if (i < transpositions.size() && !transpositions[i].empty()) {
        transpose_in_place(value, transpositions[i]);
      }
      // Code that wraps the back end, as for complex numbers, asks for plain memory.
      if (types_[i].new_mlx_array && !slots_[i].is_mlx) {
        value = shared_object(types_[i].new_mlx_array)(value);
      }
      PyList_SetItem(list.ptr(), static_cast<Py_ssize_t>(i), value.release().ptr());
    }
    return list;
  }

  bool holds_gil = true;
  runtime::Function::Transpositions transpositions;

 private:
  struct Slot {
    nb::object array;
    Object object;
    bool is_mlx = false;
  };

  const std::vector<Boundary>& types_;
  int device_;
  Scratch<Slot> slots_;
};

Function::Function(std::shared_ptr<const runtime::Function> compiled, std::vector<Boundary> inputs,
                   std::vector<Boundary> outputs)
    : compiled_(std::move(compiled)), inputs_(std::move(inputs)), outputs_(std::move(outputs)) {
  for (Boundary& input : inputs_)
    input.is_on_device = compiled_->options().backend == Backend::Cuda;
}

ArrayView Function::bind(Argument& argument, PyObject* value, size_t i) const {
  if (value == Py_None && inputs_[i].dtype != DType::Object) {
    fail(ErrorKind::Type, "{} is missing", input_name(*compiled_, i));
  }
  try {
    return argument.bind(value, inputs_[i]);
  } catch (nb::python_error& error) {
    error.value().attr("add_note")(text("In {}.", input_name(*compiled_, i)));
    throw;
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", input_name(*compiled_, i), error.what());
  }
}

nb::object Function::call(Source source, const void* context, std::span<const Update> updates) {
  const Scratch<Argument> arguments(inputs_.size());
  const Scratch<ArrayView> views(inputs_.size());
  for (size_t i = 0; i < inputs_.size(); ++i) views[i] = bind(arguments[i], source(context, i), i);
  Outputs outputs(outputs_, compiled_->options().cuda.device);
  if (untimed_calls_ > 0) {
    --untimed_calls_;
    run(views.all(), outputs);
  } else {
    call_timed(arguments.all(), views.all(), outputs);
  }
  for (const auto& [output, input] : updates) outputs.recycle(output, source(context, input));
  return outputs.to_list();
}

void Function::run(std::span<const ArrayView> views, Outputs& outputs) const {
  // A device's arrays are row-major.
  if (compiled_->options().backend != Backend::Cpu) return compiled_->call(views, outputs);
  outputs.transpositions = compiled_->call_in_any_order(views, outputs);
}

void Function::call_timed(std::span<Argument> arguments, std::span<ArrayView> views,
                          Outputs& outputs) {
  // A device's own threads may need the GIL while this one waits for them.
  const Backend backend = compiled_->options().backend;
  const bool must_release = backend == Backend::Mlx || backend == Backend::Cuda;
  std::chrono::nanoseconds elapsed{};
  {
    std::optional<nb::gil_scoped_release> released;
    if (was_slow_ || must_release) {
      for (size_t i = 0; i < views.size(); ++i) arguments[i].isolate(views[i]);
      outputs.holds_gil = false;
      released.emplace();
    }
    const auto start = std::chrono::steady_clock::now();
    run(views, outputs);
    elapsed = std::chrono::steady_clock::now() - start;
  }
  was_slow_ = elapsed > kSlowCall;
  untimed_calls_ = was_slow_ || must_release ? 0 : kCallsBetweenTimings;
}

void Function::return_mlx_array(size_t position, const nb::callable& new_array) {
  expect(compiled_->options().backend == Backend::Mlx, "the MLX back end, for MLX arrays");
  outputs_.at(position).new_mlx_array = share(new_array);
}

void Function::return_device_array(size_t position) {
  expect(compiled_->options().backend == Backend::Cuda, "the CUDA back end, for device arrays");
  outputs_.at(position).is_on_device = true;
}

Function Function::prepare(const nb::dict& fixed) const {
  std::map<size_t, Array> values;
  for (const auto [key, value] : fixed) {
    size_t i = 0;
    if (!nb::try_cast(key, i) || i >= inputs_.size()) {
      fail(ErrorKind::Index, "the function has no input {}", nb::repr(key).c_str());
    }
    if (is_device_array(value)) {
      fail(ErrorKind::Type, "{} must be on the host to be fixed", input_name(*compiled_, i));
    }
    Argument argument;
    values[i] = Array::copy_of(bind(argument, value.ptr(), i));
  }
  std::vector<Boundary> remaining;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (!values.contains(i)) remaining.push_back(inputs_[i]);
  }
  return {compiled_->prepare(values), std::move(remaining), outputs_};
}

void bind_function(nb::module_& module) {
  nb::class_<Options>(module, "Options")
      .def("__init__", &init_options, "backend"_a, "warn"_a, "vector_bits"_a = 0, "threads"_a = 0,
           "use_compile"_a = true, "auto_cast_unsupported"_a = nb::none(), "mlx_device"_a = "",
           "installation"_a = "", "cuda_device"_a = 0, "reproducible"_a = false);

  nb::class_<Function>(module, "Function")
      .def("__init__", &init_function)
      .def("__call__", &call_with)
      .def("prepare", &Function::prepare)
      .def("return_device_array", &Function::return_device_array)
      .def("return_mlx_array", &Function::return_mlx_array)
      .def("describe", [](const Function& self) { return self.compiled()->describe(); })
      .def("describe_graph",
           [](const Function& self) { return to_string(self.compiled()->graph()); })
      .def_prop_ro("variant_count",
                   [](const Function& self) { return self.compiled()->variant_count(); });
}

}  // namespace tenfold::python

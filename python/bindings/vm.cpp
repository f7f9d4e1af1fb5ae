// The object that PyTensor's Function calls. Its inputs are in cells, lists of one element.
#include <nanobind/stl/pair.h>

#include <algorithm>

#include "bindings/function.h"
#include "bindings/interpreter.h"
#include "support/text.h"

namespace tenfold::python {
namespace {

class Vm {
 public:
  /// The first `argument_count` cells hold nothing between calls. A cell may be listed again later.
  Vm(const nb::object& function, const std::vector<nb::list>& cells, size_t argument_count,
     std::vector<nb::list> output_cells, std::vector<Function::Update> updates)
      : owner_(function),
        function_(nb::cast<Function*>(function)),
        argument_count_(argument_count),
        output_cells_(std::move(output_cells)),
        updates_(std::move(updates)) {
    expect(cells.size() == function_->inputs().size() && argument_count <= cells.size(),
           "a cell for each input");
    expect(output_cells_.size() == function_->outputs().size(), "a cell for each output");
    const auto arguments = std::span(cells).first(argument_count);
    for (const nb::list& cell : cells) {
      const auto same = std::ranges::find(arguments, cell.ptr(), &nb::list::ptr);
      inputs_.push_back({cell, same == arguments.end() ? -1 : same - arguments.begin()});
    }
    for (const auto& [output, input] : updates_) {
      expect(input < cells.size(), "an input for each update");
      if (function_->outputs().at(output).kind.overwrite) recycled_.emplace_back(output, input);
    }
  }

  const nb::object& function() const { return owner_; }

  // These two are raw slots, which skip the argument handling of a bound method.

  /// PyTensor's protocol: it fills the cells, and applies the updates, which follow the outputs.
  static PyObject* call(PyObject* self, PyObject*, PyObject*) noexcept {
    return guarded(self, [](const Vm& vm) {
      try {
        nb::object outputs = vm.run(nullptr);
        // PyTensor's own Scan reads these, if a step is linked here and the loop is not.
        Py_ssize_t position = 0;
        for (const nb::list& cell : vm.output_cells_) {
          store(cell, nb::borrow(PyList_GetItem(outputs.ptr(), position++)));
        }
        return outputs;
      } catch (...) {
        // PyTensor leaves these after a failure, and a call with too few arguments would reuse
        // them.
        for (size_t i = 0; i < vm.argument_count_; ++i) store(vm.inputs_[i].cell, nb::none());
        throw;
      }
    });
  }

  /// `call_directly(arguments, trusted)`: a whole call, which leaves the arguments' cells alone.
  /// Returns NotImplemented for arguments that PyTensor must check or convert.
  static PyObject* call_directly(PyObject* self, PyObject* const* given,
                                 Py_ssize_t count) noexcept {
    return guarded(self, [=](const Vm& vm) {
      expect(count == 2 && PyTuple_CheckExact(given[0]), "a tuple of arguments and a flag");
      if (!vm.accepts(given[0], given[1] == Py_True)) return nb::borrow(Py_NotImplemented);
      nb::object outputs = vm.run(given[0]);
      if (!vm.updates_.empty()) vm.apply_updates(nb::borrow<nb::list>(outputs));
      return outputs;
    });
  }

 private:
  struct Input {
    nb::list cell;
    /// Its position among the arguments, or -1.
    Py_ssize_t position;
  };

  template <class Body>
  static PyObject* guarded(PyObject* self, const Body& body) noexcept {
    try {
      expect(nb::inst_ready(self), "an initialised Vm");
      return body(*nb::inst_ptr<Vm>(self)).release().ptr();
    } catch (...) {
      raise_current_exception();
      return nullptr;
    }
  }

  bool accepts(PyObject* arguments, bool trusted) const {
    if (PyTuple_Size(arguments) != static_cast<Py_ssize_t>(argument_count_)) return false;
    for (size_t i = 0; !trusted && i < argument_count_; ++i) {
      PyObject* value = PyTuple_GetItem(arguments, static_cast<Py_ssize_t>(i));
      if (!needs_no_filter(value, function_->inputs()[i])) return false;
    }
    return true;
  }

  /// Without a tuple of arguments, they too come from their cells.
  nb::object run(PyObject* arguments) const {
    using Context = std::pair<const Input*, PyObject*>;
    const auto source = [](const void* context, size_t i) {
      const auto [inputs, tuple] = *static_cast<const Context*>(context);
      PyObject* value = tuple && inputs[i].position >= 0
                            ? PyTuple_GetItem(tuple, inputs[i].position)
                            : PyList_GetItem(inputs[i].cell.ptr(), 0);
      if (!value) throw nb::python_error();
      return value;
    };
    const Context context{inputs_.data(), arguments};
    // A tuple's own reference would make the caller's value look as if nothing else held it.
    const bool may_recycle = !arguments || std::ranges::none_of(recycled_, [&](const auto& update) {
      return inputs_[update.second].position >= 0;
    });
    return function_->call(source, &context,
                           std::span(recycled_).first(may_recycle ? recycled_.size() : 0));
  }

  void apply_updates(const nb::list& outputs) const {
    for (const auto& [output, input] : updates_) {
      if (inputs_[input].position < 0) store(inputs_[input].cell, outputs[output]);
    }
    const auto end = static_cast<Py_ssize_t>(outputs.size());
    if (PyList_SetSlice(outputs.ptr(), end - std::ssize(updates_), end, nullptr) != 0) {
      throw nb::python_error();
    }
  }

  static void store(const nb::list& cell, nb::object value) {
    if (PyList_SetItem(cell.ptr(), 0, value.release().ptr()) != 0) {
      throw nb::python_error();
    }
  }

  nb::object owner_;
  Function* function_;
  std::vector<Input> inputs_;
  size_t argument_count_;
  std::vector<nb::list> output_cells_;
  std::vector<Function::Update> updates_;
  /// The updates whose old value may be recycled.
  std::vector<Function::Update> recycled_;
};

}  // namespace

void bind_vm(nb::module_& module) {
  static PyMethodDef methods[] = {
      {"call_directly", reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(&Vm::call_directly)),
       METH_FASTCALL, nullptr},
      {}};
  static PyType_Slot slots[] = {
      {Py_tp_call, reinterpret_cast<void*>(&Vm::call)}, {Py_tp_methods, methods}, {}};
  nb::class_<Vm>(module, "Vm", nb::type_slots(slots), nb::dynamic_attr())
      .def(nb::init<const nb::object&, const std::vector<nb::list>&, size_t, std::vector<nb::list>,
                    std::vector<Function::Update>>())
      .def_prop_ro("function", &Vm::function)
      .def("describe", [](const Vm& vm) { return vm.function().attr("describe")(); });
}

}  // namespace tenfold::python

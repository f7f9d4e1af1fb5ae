// The object that PyTensor's Function calls. It takes no arguments: its inputs are in cells, lists
// of one element that PyTensor fills. PyTensor applies the updates, which follow the outputs.
#include <nanobind/stl/pair.h>

#include "bindings/function.h"
#include "bindings/interpreter.h"
#include "support/text.h"

namespace tenfold::python {
namespace {

class Vm {
 public:
  Vm(const nb::object& function, std::vector<nb::list> cells,
     const std::vector<Function::Update>& updates)
      : owner_(function), function_(nb::cast<Function*>(function)), cells_(std::move(cells)) {
    expect(cells_.size() == function_->inputs().size(), "a cell for each input");
    for (const auto& [output, input] : updates) {
      expect(input < cells_.size(), "an input for each update");
      if (function_->outputs().at(output).kind.overwrite) updates_.emplace_back(output, input);
    }
    for (const nb::list& cell : cells_) {
      if (nb::object(cell[0]).is_none()) argument_cells_.push_back(cell);
    }
  }

  const nb::object& function() const { return owner_; }

  /// A type slot, which skips the argument handling of a bound method.
  static PyObject* call(PyObject* self, PyObject*, PyObject*) noexcept {
    if (!nb::inst_ready(self)) return PyErr_Format(PyExc_TypeError, "the Vm is not initialised");
    const Vm& vm = *nb::inst_ptr<Vm>(self);
    try {
      return vm.function_->call(content_of_cell, &vm, vm.updates_).release().ptr();
    } catch (...) {
      // PyTensor leaves these after a failure, and a call with too few arguments would reuse them.
      for (const nb::list& cell : vm.argument_cells_) {
        PyList_SetItem(cell.ptr(), 0, Py_NewRef(Py_None));
      }
      raise_current_exception();
      return nullptr;
    }
  }

 private:
  static PyObject* content_of_cell(const void* vm, size_t i) {
    PyObject* content = PyList_GetItem(static_cast<const Vm*>(vm)->cells_[i].ptr(), 0);
    if (!content) throw nb::python_error();
    return content;
  }

  nb::object owner_;
  Function* function_;
  std::vector<nb::list> cells_;
  /// Those that hold no shared variable and no default.
  std::vector<nb::list> argument_cells_;
  /// Those whose old value may be recycled.
  std::vector<Function::Update> updates_;
};

}  // namespace

void bind_vm(nb::module_& module) {
  static PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(&Vm::call)}, {0, nullptr}};
  nb::class_<Vm>(module, "Vm", nb::type_slots(slots), nb::dynamic_attr())
      .def(nb::init<const nb::object&, std::vector<nb::list>,
                    const std::vector<Function::Update>&>())
      .def_prop_ro("function", &Vm::function)
      .def("describe", [](const Vm& vm) { return vm.function().attr("describe")(); });
}

}  // namespace tenfold::python

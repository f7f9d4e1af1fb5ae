// For `tenfold.explain` and `python -m tenfold`.
#include "backend/code_cache.h"
#include "backend/cpu/machine.h"
#include "backend/report.h"
#include "bindings/function.h"
#include "support/text.h"

namespace tenfold::python {
namespace {

using backend::Explainable;
using backend::Report;

std::optional<Report> explain(const Function& function, const std::optional<nb::list>& values) {
  const runtime::Function& compiled = *function.compiled();
  std::vector<Array> arrays;
  std::vector<ArrayView> views;
  if (values) {
    expect(values->size() == function.inputs().size(), "a value for each input");
    for (const nb::handle value : *values) {
      Argument argument;
      arrays.push_back(Array::copy_of(argument.bind(value, function.inputs()[arrays.size()])));
    }
    for (const Array& array : arrays) views.push_back(array.view());
  }
  const nb::gil_scoped_release released;
  backend::Executable code = values ? compiled.executable(views) : compiled.newest();
  if (!code) code = backend::compile(compiled.graph(), compiled.options());
  return backend::report_of(*code, values ? Explainable::Inputs(views) : std::nullopt);
}

nb::dict describe_host() {
  const cpu::Machine machine = cpu::Machine::host(0);
  nb::dict facts;
  facts["triple"] = machine.triple;
  facts["processor"] = machine.processor;
  facts["features"] = machine.features;
  facts["vector_bits"] = machine.vector_bits;
  return facts;
}

}  // namespace

void bind_inspection(nb::module_& module) {
  using backend::CacheStatus;
  using loops::Stage;
  nb::class_<Stage>(module, "Stage")
      .def_ro("kind", &Stage::kind)
      .def_ro("subject", &Stage::subject)
      .def_ro("contents", &Stage::contents)
      .def_ro("is_parallel", &Stage::is_parallel)
      .def_ro("calls", &Stage::calls)
      .def_ro("inputs", &Stage::inputs)
      .def_ro("sources", &Stage::sources)
      .def_ro("outputs", &Stage::outputs);
  nb::class_<Report>(module, "Report")
      .def_ro("device", &Report::device)
      .def_ro("workspace_bytes", &Report::workspace_bytes)
      .def_ro("stages", &Report::stages)
      .def_ro("seconds", &Report::seconds);
  module.def("explain", &explain, nb::arg("function"), nb::arg("values").none());

  nb::class_<CacheStatus>(module, "CacheStatus")
      .def_prop_ro("folder", [](const CacheStatus& self) { return nb::bytes(self.folder.c_str()); })
      .def_ro("entries", &CacheStatus::entries)
      .def_ro("used_bytes", &CacheStatus::bytes)
      .def_ro("largest_bytes", &CacheStatus::largest_bytes)
      .def_ro("memory_hits", &CacheStatus::memory_hits)
      .def_ro("disk_hits", &CacheStatus::disk_hits)
      .def_ro("misses", &CacheStatus::misses);
  module.def("cache_status", &backend::cache_status);
  module.def("clear_cache", &backend::clear_cache);
  module.def("describe_host", &describe_host);
}

}  // namespace tenfold::python

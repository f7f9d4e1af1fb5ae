#include "bindings/bindings.h"
#include "bindings/interpreter.h"

NB_MODULE(_core, module) {
  using namespace tenfold::python;
  // Functions and graphs that are still alive at exit are no leak.
  nb::set_leak_warnings(false);
  connect_interpreter();
  bind_boundary(module);
  bind_graph(module);
  bind_ops(module);
  bind_library(module);
  bind_sparse(module);
  bind_solvers(module);
  bind_control(module);
  bind_cuda(module);
  bind_function(module);
  bind_vm(module);
  bind_sampling(module);
  bind_inspection(module);
}

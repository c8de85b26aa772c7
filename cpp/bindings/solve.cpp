#include "sceneparse/inference/solve.h"

#include "inference.h"

namespace sceneparse::bindings {

void bind_solve(py::module_& module) {
  py::class_<SolveOptions>(module, "SolveOptions")
      .def(py::init())
      .def_readwrite("time_limit", &SolveOptions::time_limit)
      .def_readwrite("memory_limit", &SolveOptions::memory_limit)
      .def_readwrite("threads", &SolveOptions::threads)
      .def_readwrite("seed", &SolveOptions::seed)
      .def_readwrite("tolerance", &SolveOptions::tolerance);
  def_solver(module, "solve_map", solve_map);
  def_solver(module, "solve_marginals", solve_marginals);
  def_solver(module, "solve_log_z", solve_log_z);
}

}  // namespace sceneparse::bindings

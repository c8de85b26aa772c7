#include <pybind11/pybind11.h>

// Each binding file defines `void bind_NAME(py::module_&)`, which fills the submodule `_core.NAME`.
#define SCENEPARSE_SUBMODULES(X) \
  X(graph)                       \
  X(pursuit)                     \
  X(inference)                   \
  X(learning)                    \
  X(solve)                       \
  X(uai)                         \
  X(sampling)                    \
  X(factors)                     \
  /* Classes come before the submodules that use them. */

namespace sceneparse::bindings {
#define SCENEPARSE_DECLARE(name) void bind_##name(pybind11::module_& module);
SCENEPARSE_SUBMODULES(SCENEPARSE_DECLARE)
}  // namespace sceneparse::bindings

PYBIND11_MODULE(_core, core) {
#define SCENEPARSE_BIND(name)                                  \
  pybind11::module_ name##_module = core.def_submodule(#name); \
  sceneparse::bindings::bind_##name(name##_module);
  SCENEPARSE_SUBMODULES(SCENEPARSE_BIND)
}

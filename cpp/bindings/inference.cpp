#include "inference.h"

#include <pybind11/functional.h>

#include "sceneparse/inference/belief_propagation.h"

namespace sceneparse::bindings {
namespace {

// Messages are opaque outside the library.
struct WarmStart {
  std::shared_ptr<const Messages> messages;
};

void bind_options(py::module_& module) {
  py::enum_<Counting>(module, "Counting")
      .value("bethe", Counting::kBethe)
      .value("tree_reweighted", Counting::kTreeReweighted)
      .value("ones", Counting::kOnes);
  py::enum_<Schedule>(module, "Schedule")
      .value("sequential", Schedule::kSequential)
      .value("parallel", Schedule::kParallel);
  py::class_<Progress>(module, "Progress", "What a callback sees after each iteration.")
      .def_readonly("iteration", &Progress::iteration)
      .def_readonly("seconds", &Progress::seconds)
      .def_readonly("dual", &Progress::dual)
      .def_readonly("value", &Progress::value)
      .def_readonly("residual", &Progress::residual);

  using Shared = PropagationOptions;
  py::class_<Shared>(module, "PropagationOptions")
      .def_readwrite("schedule", &Shared::schedule)
      .def_readwrite("max_iterations", &Shared::max_iterations)
      .def_readwrite("time_limit", &Shared::time_limit)
      .def_readwrite("threads", &Shared::threads)
      .def_readwrite("callback", &Shared::callback)
      .def_property("warm_start", nullptr,
                    [](Shared& self, const WarmStart& start) { self.warm_start = start.messages; });
  py::class_<Entropy>(module, "Entropy")
      .def(py::init())
      .def_readwrite("temperature", &Entropy::temperature)
      .def_readwrite("counting", &Entropy::counting)
      .def_readwrite("factor_counts", &Entropy::factor_counts);
  py::class_<MaxProductOptions, Shared>(module, "MaxProductOptions")
      .def(py::init())
      .def_readwrite("tolerance", &MaxProductOptions::tolerance)
      .def_readwrite("anneal", &MaxProductOptions::anneal);
  py::class_<SumProductOptions, Shared, Entropy>(module, "SumProductOptions")
      .def(py::init())
      .def_readwrite("tolerance", &SumProductOptions::tolerance)
      .def_readwrite("damping", &SumProductOptions::damping);
}

// In the order of the fields of the Python class Summary.
py::tuple summarise(const Summary& summary) {
  return py::make_tuple(to_string(summary.stop_reason), summary.method, summary.bound, summary.iterations,
                        summary.seconds, WarmStart{summary.messages});
}

}  // namespace

void bind_inference(py::module_& module) {
  // Results travel between processes without their messages.
  py::class_<WarmStart>(module, "WarmStart").def(py::init()).def("__reduce__", [](const py::object& self) {
    return py::make_tuple(py::type::of(self), py::tuple());
  });
  bind_options(module);
  py::class_<MapResult>(module, "MapResult").def("take", [](MapResult& self) {
    return py::make_tuple(summarise(self), to_numpy(std::move(self.labels)), self.value);
  });
  py::class_<MarginalResult>(module, "MarginalResult").def("take", [](MarginalResult& self) {
    return py::make_tuple(summarise(self), to_numpy(std::move(self.marginals)), self.log_z);
  });
  def_solver(module, "max_product", max_product);
  def_solver(module, "sum_product", sum_product);
}

}  // namespace sceneparse::bindings

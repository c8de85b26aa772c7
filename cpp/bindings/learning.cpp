#include <pybind11/functional.h>
#include <pybind11/stl.h>

#include "common.h"
#include "sceneparse/learning/fit.h"

namespace sceneparse::bindings {
namespace {

using Ints = const Array<int>&;
using Doubles = const Array<double>&;

template <class T>
std::vector<T> copy(const Array<T>& array) {
  return {array.data(), array.data() + array.size()};
}

Features::Target target(bool unaries) {
  return unaries ? Features::Target::kUnaries : Features::Target::kParameters;
}

py::tuple evaluate(Objective& objective, Doubles weights, double temperature, int sweeps, double tolerance) {
  const Query query{copy(weights), temperature, sweeps, tolerance};
  Evaluation result;
  {
    const LongCall call;
    result = objective.evaluate(query);
  }
  return py::make_tuple(result.value, to_numpy(std::move(result.gradient)),
                        to_numpy(std::move(result.curvature)));
}

py::tuple fit_weights(const py::function& evaluate, Doubles weights, const FitOptions& options) {
  const auto call = [&](const Query& query) {
    const py::tuple sums =
        evaluate(to_numpy(query.weights), query.temperature, query.sweeps, query.sweep_tolerance);
    return Evaluation{sums[0].cast<double>(), copy(Array<double>(sums[1])), copy(Array<double>(sums[2]))};
  };
  FitResult result = fit(call, copy(weights), options);
  return py::make_tuple(to_numpy(std::move(result.weights)), result.objective, to_string(result.stop_reason),
                        result.iterations, result.evaluations, result.seconds);
}

}  // namespace

void bind_learning(py::module_& module) {
  py::class_<Features>(module, "Features")
      .def(py::init())
      .def_property_readonly("num_weights", &Features::num_weights)
      .def("add", &Features::add)
      .def("add_terms",
           [](Features& self, bool unaries, Ints entries, Ints indices, Doubles values) {
             self.add_terms(target(unaries), flat(entries), flat(indices), flat(values));
           })
      .def("add_product",
           [](Features& self, bool unaries, Ints entries, Ints indices, Doubles inputs) {
             self.add_product(target(unaries), flat(entries), flat(indices), flat(inputs),
                              static_cast<int>(indices.shape(0)));
           })
      .def("apply", [](const Features& self, const Graph& base, Doubles weights) {
        return self.apply(base, flat(weights));
      });
  py::class_<Example>(module, "Example")
      .def(
          py::init([](const Graph& graph, const Features& features, Ints labels, Doubles loss,
                      double weight) { return Example{graph, features, copy(labels), copy(loss), weight}; }));
  py::class_<Objective>(module, "Objective")
      .def(py::init<std::vector<Example>, const Entropy&, int>())
      .def("evaluate", evaluate);

  py::class_<FitProgress>(module, "FitProgress", "What a callback sees after each weight step.")
      .def_readonly("iteration", &FitProgress::iteration)
      .def_readonly("seconds", &FitProgress::seconds)
      .def_readonly("objective", &FitProgress::objective)
      .def_readonly("temperature", &FitProgress::temperature)
      .def_readonly("sweeps", &FitProgress::sweeps)
      .def_property_readonly("weights", [](const FitProgress& self) { return to_numpy(self.weights); });
  py::class_<FitOptions>(module, "FitOptions")
      .def(py::init())
      .def_readwrite("l2", &FitOptions::l2)
      .def_readwrite("prior", &FitOptions::prior)
      .def_readwrite("lower_bounds", &FitOptions::lower_bounds)
      .def_readwrite("temperature", &FitOptions::temperature)
      .def_readwrite("max_iterations", &FitOptions::max_iterations)
      .def_readwrite("time_limit", &FitOptions::time_limit)
      .def_readwrite("tolerance", &FitOptions::tolerance)
      .def_readwrite("inference_tolerance", &FitOptions::inference_tolerance)
      .def_readwrite("callback", &FitOptions::callback);
  module.def("fit", fit_weights);
}

}  // namespace sceneparse::bindings

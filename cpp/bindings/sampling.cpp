#include <pybind11/stl.h>

#include <vector>

#include "common.h"
#include "sceneparse/graph/parallel.h"
#include "sceneparse/sampling/diagnostics.h"
#include "sceneparse/sampling/gibbs.h"

namespace sceneparse::bindings {
namespace {

py::tuple diagnose_each(const Array<double>& series, int threads) {
  const auto count = static_cast<std::size_t>(series.shape(0));
  const auto chains = static_cast<int>(series.shape(1));
  const auto length = static_cast<std::size_t>(chains * series.shape(2));
  std::vector<double> r_hat(count);
  std::vector<double> effective_sample_size(count);
  {
    const LongCall call;
    parallel_for(count, threads, [&](std::size_t i, int) {
      const Diagnostics found = diagnose(flat(series).subspan(i * length, length), chains);
      r_hat[i] = found.r_hat;
      effective_sample_size[i] = found.effective_sample_size;
    });
  }
  return py::make_tuple(to_numpy(std::move(r_hat)), to_numpy(std::move(effective_sample_size)));
}

}  // namespace

void bind_sampling(py::module_& module) {
  py::class_<GibbsOptions>(module, "GibbsOptions")
      .def(py::init())
      .def_readwrite("chains", &GibbsOptions::chains)
      .def_readwrite("draws", &GibbsOptions::draws)
      .def_readwrite("warmup", &GibbsOptions::warmup)
      .def_readwrite("thin", &GibbsOptions::thin)
      .def_readwrite("variables", &GibbsOptions::variables)
      .def_readwrite("initial", &GibbsOptions::initial)
      .def_readwrite("seed", &GibbsOptions::seed)
      .def_readwrite("threads", &GibbsOptions::threads);
  module.def("gibbs", [](const Graph& graph, const GibbsOptions& options) {
    return to_numpy([&] {
      const LongCall call;
      return gibbs(graph, options);
    }());
  });
  module.def("diagnose", diagnose_each);
}

}  // namespace sceneparse::bindings

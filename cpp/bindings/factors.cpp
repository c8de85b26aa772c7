#include <vector>

#include "common.h"
#include "sceneparse/graph/graph.h"

namespace sceneparse::bindings {

void bind_factors(py::module_& module) {
  py::enum_<FactorKind>(module, "Kind")
      .value("table", FactorKind::kTable)
      .value("sparse_table", FactorKind::kSparseTable)
      .value("potts", FactorKind::kPotts)
      .value("label_switch", FactorKind::kLabelSwitch)
      .value("cardinality", FactorKind::kCardinality)
      .value("or_gate", FactorKind::kOr)
      .value("and_gate", FactorKind::kAnd);
  module.def("records", [](const Graph& graph) {
    std::vector<int> rows;
    for (const Topology::Record& f : graph.topology().factors) {
      rows.insert(rows.end(), {static_cast<int>(f.kind), f.arity, f.num_parameters, f.scope_begin,
                               f.parameter_begin, f.details_begin});
    }
    return to_numpy(std::move(rows));
  });
  module.def("scopes",
             [](const Graph& graph) { return view<int>(graph.topology().scopes, py::cast(graph)); });
  module.def("details",
             [](const Graph& graph) { return view<int>(graph.topology().details, py::cast(graph)); });
  module.def("parameters", [](const Graph& graph) { return view(graph.parameters(), py::cast(graph)); });
}

}  // namespace sceneparse::bindings

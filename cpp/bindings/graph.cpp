#include "common.h"
#include "sceneparse/graph/builder.h"
#include "sceneparse/graph/require.h"

namespace sceneparse::bindings {
namespace {

using Ints = const Array<int>&;
using Doubles = const Array<double>&;

int arity(Ints scopes) { return static_cast<int>(scopes.shape(scopes.ndim() - 1)); }

int count_labels(const GraphBuilder& builder, int variable) {
  builder.check_variable(variable);
  return builder.topology().num_labels[variable];
}

// The label counts of the first scope.
py::tuple table_shape(const GraphBuilder& builder, Ints scopes) {
  py::tuple shape(scopes.size() == 0 ? 0 : arity(scopes));
  for (std::size_t i = 0; i < shape.size(); ++i) shape[i] = count_labels(builder, scopes.data()[i]);
  return shape;
}

// The label count that all of some variables have.
int common_labels(const GraphBuilder& builder, Ints variables) {
  const int first = variables.size() == 0 ? 0 : count_labels(builder, *variables.data());
  for (const int variable : flat(variables)) {
    require(count_labels(builder, variable) == first,
            "variables given together need equal label counts, but ", "variable ", *variables.data(), " has ",
            first, " and variable ", variable, " has ", count_labels(builder, variable));
  }
  return first;
}

}  // namespace

void bind_graph(py::module_& module) {
  using G = const Graph&;
  py::class_<Graph>(module, "Graph")
      .def_property_readonly("num_variables", &Graph::num_variables)
      .def_property_readonly("num_factors", &Graph::num_factors)
      .def_property_readonly("label_offsets",
                             [](G self) { return view(self.label_offsets(), py::cast(self)); })
      .def_property_readonly("unaries", [](G self) { return view(self.unaries(), py::cast(self)); })
      .def("value", [](G self, Ints labels) { return self.value(flat(labels)); })
      .def("with_evidence", [](G self, Ints labels) { return self.with_evidence(flat(labels)); });

  using B = GraphBuilder&;
  py::class_<GraphBuilder>(module, "GraphBuilder")
      .def(py::init())
      .def(py::init<G>())
      .def_property_readonly("num_parameters", [](B self) { return self.freeze().parameters().size(); })
      .def("table_shape", table_shape)
      .def("common_labels", common_labels)
      .def("add_variables",
           [](B self, std::int64_t count, int labels) { return self.add_variables(count, labels); })
      .def("add_mixed_variables", [](B self, Ints labels) { return self.add_variables(flat(labels)); })
      .def("add_unaries",
           [](B self, Ints variables, Doubles values) { self.add_unaries(flat(variables), flat(values)); })
      .def("add_tables",
           [](B self, Ints scopes, Doubles values) {
             return self.add_tables(flat(scopes), arity(scopes), flat(values));
           })
      .def("add_sparse_tables",
           [](B self, Ints scopes, Ints listed, Doubles values) {
             return self.add_sparse_tables(flat(scopes), arity(scopes), flat(listed), flat(values));
           })
      .def("add_potts",
           [](B self, Ints pairs, Doubles values) { return self.add_potts(flat(pairs), flat(values)); })
      .def("add_label_switches",
           [](B self, Ints pairs, Ints labels, Doubles values) {
             return self.add_label_switches(flat(pairs), flat(labels), flat(values));
           })
      .def("add_cardinalities",
           [](B self, Ints scopes, Doubles values) {
             return self.add_cardinalities(flat(scopes), arity(scopes), flat(values));
           })
      .def("add_ors", [](B self, Ints scopes) { self.add_ors(flat(scopes), arity(scopes)); })
      .def("add_ands", [](B self, Ints scopes) { self.add_ands(flat(scopes), arity(scopes)); })
      .def("freeze", &GraphBuilder::freeze);
}

}  // namespace sceneparse::bindings

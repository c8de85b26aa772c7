#include "common.h"
#include "sceneparse/graph/builder.h"
#include "sceneparse/graph/recognise.h"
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

// As `add_tables`, and in the same order, but each factor gets the fastest kind that has its values.
void add_fixed_tables(GraphBuilder& builder, Ints scopes, Doubles tables) {
  const int width = arity(scopes);
  const std::size_t count = builder.check_scopes(flat(scopes), width);
  builder.check_same_shape(flat(scopes), width);
  check_log_potentials(flat(tables), "the log-potentials");
  if (tables.ndim() > width || count == 1) {
    const std::size_t size = tables.size() / count;
    for (std::size_t i = 0; i < count; ++i) {
      add_recognised(builder, flat(scopes).subspan(i * width, width), width,
                     flat(tables).subspan(i * size, size));
    }
    return;
  }
  // A shared table stays shared, which is worth giving up only for Potts.
  if (width == 2) {
    GraphBuilder trial;
    trial.add_variables(std::array{static_cast<int>(tables.shape(0)), static_cast<int>(tables.shape(1))});
    add_recognised(trial, std::array{0, 1}, 2, flat(tables));
    if (const Graph found = trial.freeze(); found.factor(0).kind == FactorKind::kPotts) {
      builder.add_potts(flat(scopes), found.parameters());
      return;
    }
  }
  builder.add_tables(flat(scopes), width, flat(tables));
}

}  // namespace

void bind_graph(py::module_& module) {
  module.attr("MAX_ENTRIES") = kMaxEntries;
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
      .def("add_fixed_tables", add_fixed_tables)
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

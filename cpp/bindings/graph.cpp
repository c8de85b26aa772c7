#include "common.h"
#include "sceneparse/graph/builder.h"

namespace sceneparse::bindings {
namespace {

using Ints = const Array<int>&;
using Doubles = const Array<double>&;

template <auto kMember>
auto view_of(const py::object& self) {
  return view((self.cast<const Graph&>().*kMember)(), self);
}

int width(Ints scopes) { return static_cast<int>(scopes.shape(1)); }

}  // namespace

void bind_graph(py::module_& module) {
  py::class_<Graph>(module, "Graph")
      .def_property_readonly("num_variables", &Graph::num_variables)
      .def_property_readonly("num_factors", &Graph::num_factors)
      .def_property_readonly("label_offsets", view_of<&Graph::label_offsets>)
      .def_property_readonly("unaries", view_of<&Graph::unaries>)
      .def("value", [](const Graph& graph, Ints labels) { return graph.value(flat(labels)); })
      .def("with_evidence", [](const Graph& graph, Ints labels) { return graph.with_evidence(flat(labels)); })
      .def("with_unaries", [](const Graph& graph, Doubles unaries) {
        return graph.with_unaries({unaries.data(), unaries.data() + unaries.size()});
      });

  using Builder = GraphBuilder;
  py::class_<Builder>(module, "GraphBuilder")
      .def(py::init())
      .def("add_variables",
           [](Builder& self, Ints num_labels) { return self.add_variables(flat(num_labels)); })
      .def("add_unaries", [](Builder& self, Ints variables,
                             Doubles values) { self.add_unaries(flat(variables), flat(values)); })
      .def("add_tables",
           [](Builder& self, Ints scopes, Doubles tables) {
             return self.add_tables(flat(scopes), width(scopes), flat(tables));
           })
      .def("freeze", &Builder::freeze);
}

}  // namespace sceneparse::bindings

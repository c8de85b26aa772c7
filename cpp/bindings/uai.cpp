#include "sceneparse/graph/uai.h"

#include "common.h"

namespace sceneparse::bindings {
namespace {

/// Reads from a binary Python file. It may be called without the GIL.
ByteSource source_of(py::handle file) {
  return [file](std::span<char> buffer) {
    const py::gil_scoped_acquire gil;
    return file.attr("readinto")(py::memoryview::from_memory(buffer.data(), std::ssize(buffer)))
        .cast<std::size_t>();
  };
}

}  // namespace

void bind_uai(py::module_& module) {
  py::class_<UaiModel>(module, "UaiModel")
      .def(py::init([](py::handle file) {
        const LongCall call;
        return UaiModel(source_of(file));
      }))
      .def(
          "build", [](UaiModel& self) { return std::move(self).build().freeze(); },
          py::call_guard<LongCall>());
  module.def("read_evidence", [](py::handle file, const Array<int>& num_labels) {
    return to_numpy(read_uai_evidence(source_of(file), flat(num_labels)));
  });
  module.def("write", [](const Graph& graph, py::handle file, bool bayes) {
    const LongCall call;
    const ByteSink sink = [file](std::string_view text) {
      const py::gil_scoped_acquire gil;
      file.attr("write")(py::bytes(text));
    };
    write_uai(graph, sink, bayes ? UaiType::kBayes : UaiType::kMarkov);
  });
}

}  // namespace sceneparse::bindings

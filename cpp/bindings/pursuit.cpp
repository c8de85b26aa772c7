#include <pybind11/stl.h>

#include <memory>
#include <tuple>

#include "common.h"
#include "sceneparse/graph/require.h"
#include "sceneparse/pursuit/candidates.h"
#include "sceneparse/pursuit/posterior.h"
#include "sceneparse/pursuit/selection.h"

namespace sceneparse::bindings {
namespace {

using namespace pursuit;
using Four = std::array<double, 4>;

std::vector<int> copy(const Array<int>& array) { return {flat(array).begin(), flat(array).end()}; }
Frame to_frame(const Four& f) { return {f[0], f[1], {f[2], f[3]}}; }
Shape to_shape(const Four& s) { return {s[0], s[1], s[2], s[3]}; }

CameraPrior to_camera_prior(const std::array<Four, kCameraParameters>& rows) {
  std::array<Range, kCameraParameters> ranges;
  std::ranges::transform(rows, ranges.begin(), [](const Four& r) { return Range{r[0], r[1], r[2], r[3]}; });
  return CameraPrior(ranges);
}

std::vector<Sighting> to_sightings(const Array<int>& categories, const Array<double>& boxes, int limit) {
  if (boxes.size() != 4 * categories.size()) reject("each category needs one box");
  std::vector<Sighting> sightings;
  for (const int category : flat(categories)) {
    const auto box = flat(boxes).subspan(4 * sightings.size(), 4);
    const bool finite = std::isfinite(box[0] + box[1] + box[2] + box[3]);
    if (category < 0 || category >= limit || !finite) reject("bad category or box");
    sightings.push_back({0, category, {box[0], box[1], box[2], box[3]}});
  }
  return sightings;
}

/// (draws, 1 + camera parameters) and (objects, 9), flattened.
py::tuple draws_to_numpy(const Posterior& posterior) {
  std::vector<double> views;
  std::vector<double> objects;
  double index = 0;
  for (const Draw& draw : posterior.draws()) {
    views.push_back(draw.table);
    views.insert(views.end(), draw.camera.begin(), draw.camera.end());
    for (const auto& [category, place, seen, box] : draw.objects) {
      objects.insert(objects.end(), {index, static_cast<double>(category), seen ? 1.0 : 0.0, place.x, place.y,
                                     box.x0, box.y0, box.x1, box.y1});
    }
    ++index;
  }
  return py::make_tuple(to_numpy(std::move(views)), to_numpy(std::move(objects)));
}

void bind_geometry(py::module_& module) {
  module.def("window", [](int annocell) {
    const Box box = window(annocell);
    return Four{box.x0, box.y0, box.x1, box.y1};
  });
  py::class_<Annobits>(module, "Annobits")
      .def(py::init<int, double, std::vector<double>>())
      .def("answers", [](const Annobits& annobits, const Array<int>& categories, const Array<double>& boxes) {
        std::vector<Footprint> objects;
        for (const Sighting& object : to_sightings(categories, boxes, annobits.categories())) {
          objects.push_back(annobits.footprint(object.category, object.box));
        }
        return Array<int>(kAnnocells, annobits.answers(objects).data());
      });
  module.def("sample_camera", [](const std::array<Four, kCameraParameters>& ranges, std::uint64_t seed) {
    RandomStream random(seed);
    return to_camera_prior(ranges).sample(random);
  });
  py::class_<View>(module, "View")
      .def(py::init([](const Camera& camera, std::array<double, 2> size, const Four& frame) {
        return View(camera, {size[0], size[1]}, to_frame(frame));
      }))
      .def("valid", &View::valid)
      .def("homography", &View::homography)
      .def("table_annobits", &View::table_annobits)
      .def("box", [](const View& view, const Four& shape, const Four& pose) -> std::optional<Four> {
        const auto usual = view.appearance(to_shape(shape), {pose[0], pose[1]});
        if (!usual) return std::nullopt;
        const Box box = view.box(usual->centre, usual->marked(pose[2], pose[3]));
        return Four{box.x0, box.y0, box.x1, box.y1};
      });
}

void bind_models(py::module_& module) {
  py::class_<Field, std::shared_ptr<Field>>(module, "Field")
      .def(py::init([](std::array<int, 3> shape, double cell, const std::array<Array<int>, 6>& indices,
                       const Array<double>& weights) {
        return Field({shape[0], shape[1], shape[2], cell, copy(indices[0]), copy(indices[1]),
                      copy(indices[2]), copy(indices[3]), copy(indices[4]), copy(indices[5])},
                     flat(weights));
      }))
      .def("set_weights",
           [](Field& field, const Array<double>& weights) { field.set_weights(flat(weights)); })
      .def("statistics",
           [](const Field& field, const Sites& scene) { return to_numpy(field.statistics(scene)); })
      .def("advance", &Field::advance, py::call_guard<LongCall>());
  py::class_<Posterior>(module, "Posterior")
      .def(py::init([](const std::vector<std::tuple<std::shared_ptr<Field>, double, double>>& tables,
                       const std::array<Four, kCameraParameters>& camera, const std::vector<Four>& shapes,
                       const Annobits& annobits, const Four& frame, const Array<double>& table_log_odds,
                       const std::vector<std::vector<double>>& counts, int chains, std::uint64_t seed,
                       int threads, bool plain) {
        Prior prior{{}, to_camera_prior(camera), {}};
        for (const auto& [field, log_prior, log_normaliser] : tables) {
          prior.tables.push_back({field, log_prior, log_normaliser});
        }
        for (const Four& shape : shapes) prior.shapes.push_back(to_shape(shape));
        return std::make_unique<Posterior>(std::move(prior),
                                           Evidence(annobits, to_frame(frame), flat(table_log_odds), counts),
                                           SamplerOptions{chains, seed, threads, plain});
      }))
      .def("set_answers",
           [](Posterior& posterior, const Array<int>& annocells, const Array<double>& values) {
             posterior.set_answers(flat(annocells), flat(values));
           })
      .def("sample", &Posterior::sample, py::call_guard<LongCall>())
      .def("draws", &draws_to_numpy)
      .def("beliefs", [](const Posterior& posterior) { return to_numpy(posterior.beliefs()); });
}

}  // namespace

void bind_pursuit(py::module_& module) {
  bind_geometry(module);
  bind_models(module);
  module.def("mutual_information",
             [](const Array<float>& beliefs, const Array<float>& channel, int states, int threads) {
               std::vector<double> bits;
               {
                 const LongCall call;
                 bits = mutual_information(flat(beliefs), flat(channel), states, threads);
               }
               return to_numpy(std::move(bits));
             });
  module.def("group_sightings", [](const Array<int>& draws, const Array<int>& categories,
                                   const Array<double>& boxes, double needed) {
    std::vector<Sighting> sightings = to_sightings(categories, boxes, kMaxCategories);
    for (py::ssize_t k = 0; k < std::ssize(sightings); ++k) sightings[k].draw = draws.at(k);
    return to_numpy(group_sightings(sightings, needed));
  });
}

}  // namespace sceneparse::bindings

#include <cmath>
#include <vector>

#include "harness.h"
#include "sceneparse/pursuit/annocells.h"
#include "sceneparse/pursuit/camera.h"
#include "sceneparse/pursuit/candidates.h"
#include "sceneparse/pursuit/evidence.h"
#include "sceneparse/pursuit/selection.h"

namespace sceneparse::pursuit {
namespace {

Box random_box(RandomStream& random) {
  const double x = random.uniform(0, 0.9);
  const double y = random.uniform(0, 0.9);
  return {x, y, x + (random.uniform() * random.uniform(0, 1 - x)),
          y + (random.uniform() * random.uniform(0, 1 - y))};
}

TEST(pursuit_an_object_is_visible_in_the_windows_that_hold_it) {
  const Annobits annobits(1, 1, {});
  RandomStream random(1);
  for (int trial = 0; trial < 100; ++trial) {
    const Box box = random_box(random);
    const auto answers = annobits.answers(std::vector{annobits.footprint(0, box)});
    for (int annocell = 0; annocell < kAnnocells; ++annocell) {
      const Box w = window(annocell);
      CHECK((answers[annocell] == 1) ==
            (w.x0 <= box.x0 && w.y0 <= box.y0 && box.x1 <= w.x1 && box.y1 <= w.y1));
    }
  }
  CHECK_THROWS(window(kAnnocells), "1036");
}

TEST(pursuit_the_incremental_likelihood_equals_a_fresh_sum) {
  const Annobits annobits(3, 0.5, {0.3, 0.6});
  RandomStream random(2);
  std::vector<int> asked;
  std::vector<double> values;
  for (int annocell = 0; annocell < kAnnocells; annocell += 3) {
    asked.push_back(annocell);
    for (int state = 0; state < annobits.states(); ++state) values.push_back(random.normal());
  }
  Evidence evidence(annobits, {}, std::vector<double>(kFinest * kFinest), {{0}, {0}, {0}});
  evidence.set_answers(asked, values);
  Likelihood likelihood;
  likelihood.reset(evidence);
  std::vector<Footprint> scene;
  double running = 0;
  for (int step = 0; step < 300; ++step) {
    if (scene.empty() || random.bernoulli(0.6)) {
      scene.push_back(annobits.footprint(random.below(3), random_box(random)));
      running += likelihood.gain(scene.back(), 1);
      likelihood.change(scene.back(), 1);
    } else {
      std::swap(scene[random.below(static_cast<int>(scene.size()))], scene.back());
      running += likelihood.change(scene.back(), -1);
      scene.pop_back();
    }
    const auto answers = annobits.answers(scene);
    double fresh = 0;
    for (std::size_t k = 0; k < asked.size(); ++k) {
      fresh += values[(k * annobits.states()) + answers[asked[k]]] - values[k * annobits.states()];
    }
    CHECK_NEAR(running, fresh, 1e-3);
  }
}

TEST(pursuit_a_view_and_its_inverse_agree) {
  const Frame frame{1, 0.7, {0.3, 0.5}};
  const View view({0.1, -0.2, 0.7, 0.6, 0.1, 0.2, 0.3}, {1.5, 0.9}, frame);
  const auto h = view.homography(0);
  const double depth = (h[6] * 0.15) - (h[7] * 0.18) + h[8];
  CHECK_NEAR(((h[0] * 0.15) - (h[1] * 0.18) + h[2]) / depth, frame.anchor.x, 1e-12);
  CHECK_NEAR(((h[3] * 0.15) - (h[4] * 0.18) + h[5]) / depth, frame.anchor.y, 1e-12);

  const Shape bottle{0.06, 0.25, 0.1, 0.1};
  const auto at = [&](double x, double y) { return view.appearance(bottle, {x, y}).value_or(Appearance{}); };
  const Appearance seen = at(0.2, 0);
  CHECK(seen.half.y > 2 * seen.half.x);
  CHECK_NEAR(view.place(bottle, seen.centre).value_or(Point{}).x, 0.2, 1e-12);
  const Point a = at(0.2 + 1e-6, 0).centre;
  const Point b = at(0.2, 1e-6).centre;
  const Point o = seen.centre;
  CHECK_NEAR(std::abs(((a.x - o.x) * (b.y - o.y)) - ((a.y - o.y) * (b.x - o.x))) / 1e-12, seen.stretch, 1e-4);
}

TEST(pursuit_a_noisy_bit_gives_its_channels_capacity) {
  const auto bits =
      mutual_information(std::vector{0.5F, 0.5F, 1.0F, 0.0F}, std::vector{0.9F, 0.1F, 0.1F, 0.9F}, 2);
  CHECK_NEAR(bits[0], 1 + (0.9 * std::log2(0.9)) + (0.1 * std::log2(0.1)), 1e-6);
  CHECK(bits[1] == 0);
}

TEST(pursuit_two_objects_of_one_draw_are_never_one_candidate) {
  const Box left{0.1, 0.1, 0.3, 0.3};
  const Box right{0.15, 0.1, 0.35, 0.3};
  const std::vector<Sighting> sightings = {
      {0, 0, left}, {0, 0, right}, {1, 0, left}, {1, 1, left}, {2, 0, left}};
  const std::vector<int> groups = group_sightings(sightings, 0.3);
  CHECK(groups[0] == groups[2] && groups[0] == groups[4]);
  CHECK(groups[1] != groups[0] && groups[3] != groups[0]);
}

}  // namespace
}  // namespace sceneparse::pursuit

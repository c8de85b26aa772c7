#include "sceneparse/graph/uai.h"

#include <array>
#include <cmath>
#include <cstdlib>
#include <sstream>
#include <string>

#include "harness.h"
#include "models.h"
#include "sceneparse/graph/recognise.h"
#include "sceneparse/inference/solve.h"
#include "sceneparse/sampling/random.h"

using namespace sceneparse;
using namespace sceneparse::testing;

namespace {

std::string text_of(const Graph& graph) {
  std::string text;
  write_uai(graph, [&](std::string_view piece) { text += piece; });
  return text;
}

Graph parse(const std::string& text) {
  std::istringstream stream(text);
  return read_uai(stream);
}

Graph recognised(std::array<int, 2> shape, const std::vector<double>& table) {
  GraphBuilder builder;
  builder.add_variables(shape);
  add_recognised(builder, std::array{0, 1}, 2, table);
  const Graph graph = builder.freeze();
  for (int entry = 0; entry < std::ssize(table); ++entry) {
    CHECK(graph.value(std::array{entry / shape[1], entry % shape[1]}) == table[entry]);
  }
  return graph;
}

}  // namespace

TEST(uai_round_trip_keeps_every_kind_and_any_range) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    const Graph graph = random_model({.seed = seed, .scale = seed % 2 == 0 ? 1 : 3000.0, .forbidden = 0.03});
    const Truth before = enumerate(graph);
    const Truth after = enumerate(parse(text_of(graph)));
    CHECK_NEAR(after.best, before.best, 1e-9);
    CHECK_NEAR(after.log_z, before.log_z, 1e-9);
  }
}

TEST(uai_tokens_may_arrive_a_byte_at_a_time) {
  const std::string text = "\xEF\xBB\xBFmarkov # comment\r\n1 2 1 1 0 2 1e-400 +2.5E+2";
  std::size_t next = 0;
  const Graph graph = UaiModel([&](std::span<char> buffer) {
                        return next < text.size() ? text.copy(buffer.data(), 1, next++) : 0;
                      })
                          .build()
                          .freeze();
  CHECK_NEAR(graph.unary(0)[0], -400 * std::log(10), 1e-9);
  CHECK_NEAR(graph.unary(0)[1], std::log(250), 1e-12);
}

TEST(structured_tables_are_recognised_and_near_misses_are_not) {
  constexpr double kNo = kForbidden;
  const auto kind = [](std::array<int, 2> shape, const std::vector<double>& table) {
    return recognised(shape, table).factor(0).kind;
  };
  CHECK(kind({3, 3}, {1, 0, 0, 0, 1, 0, 0, 0, 1}) == FactorKind::kPotts);
  CHECK(kind({2, 2}, {kNo, 0, 0, kNo}) == FactorKind::kPotts);
  CHECK(kind({3, 3}, {1, 0, 0, 0, 1, 0, 0, 1e-12, 1}) == FactorKind::kTable);
  CHECK(kind({3, 3}, {1, 0, 0, 0, 1, 0, 0, 0, 2}) == FactorKind::kTable);
  CHECK(kind({3, 2}, {5, 6, 1, 2, 1, 2}) == FactorKind::kLabelSwitch);
  CHECK(kind({3, 2}, {1, 2, kNo, 6, 1, 2}) == FactorKind::kLabelSwitch);
  CHECK(kind({2, 3}, {1, 1, 5, 2, 2, 6}) == FactorKind::kLabelSwitch);
  CHECK(kind({3, 2}, {1, 2, 3, 4, 5, 6}) == FactorKind::kTable);
  std::vector<double> sparse(20, kNo);
  sparse[3] = 1;
  sparse[16] = 2;
  CHECK(kind({4, 5}, sparse) == FactorKind::kSparseTable);
}

// A damaged file is refused with std::invalid_argument, or gives a model that can be solved. For a longer
// run, set SCENEPARSE_FUZZ_RUNS in a build with sanitizers.
TEST(uai_reader_survives_fuzzing) {
  constexpr std::array kSplices{"0",          "1",
                                "2",          " ",
                                "\n",         "-",
                                ".",          "e",
                                "#",          " 0 ",
                                " 1 ",        "nan",
                                "inf",        "1e999",
                                "1e-999",     "e99999999999999999999",
                                "4294967297", "99999999999999999999",
                                "\xFF",       "+"};
  const std::array seeds{text_of(random_model({.seed = 1, .forbidden = 0.1})), std::string("MARKOV 0 0"),
                         std::string("BAYES 3 2 1 3 4 1 0 2 0 1 0 2 0 2 2 .5 .5 2 1 1 1 7 6 1 0 0 0 1 0")};
  const char* setting = std::getenv("SCENEPARSE_FUZZ_RUNS");
  const int runs = setting == nullptr ? 3000 : std::stoi(setting);
  int accepted = 0;
  for (int run = 0; run < runs; ++run) {
    RandomStream random(0, run);
    std::string text = seeds[run % seeds.size()];
    for (int edits = 1 + random.below(3); edits > 0; --edits) {
      text.replace(random.below(static_cast<int>(text.size()) + 1),
                   random.bernoulli(0.02) ? text.size() : random.below(3),
                   kSplices[random.below(kSplices.size())]);
    }
    try {
      const Graph graph = parse(text);
      CHECK(!std::isnan(solve_map(graph).value));
      for (const double probability : solve_marginals(graph).marginals)
        CHECK(probability >= 0 && probability < 1.001);
      ++accepted;
    } catch (const std::invalid_argument& error) {
      CHECK(std::string_view(error.what()).size() < 200);
    }
  }
  CHECK(accepted > runs / 50);
}

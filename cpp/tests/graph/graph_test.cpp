#include <cmath>
#include <vector>

#include "harness.h"
#include "sceneparse/graph/builder.h"

namespace sceneparse {

using Ints = std::vector<int>;
using Doubles = std::vector<double>;

TEST(each_kind_expands_to_its_table) {
  GraphBuilder builder;
  builder.add_variables(Ints{3, 3, 2, 2, 2});
  builder.add_potts(Ints{0, 1}, Doubles{1, -2});
  builder.add_label_switches(Ints{0, 2}, Ints{1}, Doubles{1, 2, 3, 4});
  builder.add_cardinalities(Ints{2, 3}, 2, Doubles{5, 6, 7});
  builder.add_sparse_tables(Ints{2, 0}, 2, Ints{1, 2, 0, 1}, Doubles{8, 9});
  builder.add_ors(Ints{2, 3, 4}, 3);
  builder.add_ands(Ints{2, 3, 4}, 3);
  const Graph graph = builder.freeze();
  constexpr double kNo = kForbidden;
  CHECK(graph.factor(0).to_table() == Doubles{1, -2, -2, -2, 1, -2, -2, -2, 1});
  CHECK(graph.factor(1).to_table() == Doubles{1, 2, 3, 4, 1, 2});
  CHECK(graph.factor(2).to_table() == Doubles{5, 6, 6, 7});
  CHECK(graph.factor(3).to_table() == Doubles{kNo, 9, kNo, kNo, kNo, 8});
  CHECK(graph.factor(4).to_table() == Doubles{0, kNo, kNo, 0, kNo, 0, kNo, 0});
  CHECK(graph.factor(5).to_table() == Doubles{0, kNo, 0, kNo, 0, kNo, kNo, 0});
}

TEST(a_frozen_graph_outlives_changes_to_its_builder) {
  GraphBuilder builder;
  builder.add_variables(2, 2);
  builder.add_unaries(Ints{0}, Doubles{1, 2});
  const Graph before = builder.freeze();
  builder.add_unaries(Ints{0}, Doubles{10, 20});
  builder.add_potts(Ints{0, 1}, Doubles{0, -5});
  CHECK(before.value(Ints{1, 0}) == 2);
  CHECK(builder.freeze().value(Ints{1, 0}) == 17);
}

TEST(mistakes_are_named_and_change_nothing) {
  GraphBuilder builder;
  builder.add_variables(Ints{2, 2, 3});
  CHECK_THROWS(builder.add_variables(1, 0), "labels, got 0");
  CHECK_THROWS(builder.add_variables(1 << 20, 1 << 20), "the limit is");
  CHECK_THROWS(builder.add_potts(Ints{0, 3}, Doubles{0, 1}), "no variable 3");
  CHECK_THROWS(builder.add_potts(Ints{1, 1}, Doubles{0, 1}), "repeated");
  CHECK_THROWS(builder.add_potts(Ints{0, 2}, Doubles{0, 1}), "equal label counts");
  CHECK_THROWS(builder.add_potts(Ints{0, 1}, Doubles{0, NAN}), "nan");
  CHECK_THROWS(builder.add_tables(Ints{0, 2}, 2, Doubles{0, 1}), "expected 6");
  CHECK_THROWS(builder.add_label_switches(Ints{0, 2}, Ints{0}, Doubles(4)), "must be binary");
  CHECK_THROWS(builder.add_sparse_tables(Ints{0, 1}, 2, Ints{0, 1, 0, 1}, Doubles(2)), "are the same");
  CHECK(builder.freeze().num_factors() == 0);
  CHECK(builder.freeze().parameters().empty());
}

}  // namespace sceneparse

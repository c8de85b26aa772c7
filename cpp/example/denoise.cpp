// Cleans a noisy row of bits with a Potts chain, and says how sure it is.

#include <sceneparse/graph/builder.h>
#include <sceneparse/inference/solve.h>

#include <array>
#include <iostream>
#include <string>

int main() {
  const std::string noisy = "0010000111011110";
  const int size = static_cast<int>(noisy.size());

  sceneparse::GraphBuilder builder;
  builder.add_variables(size, 2);
  for (int v = 0; v < size; ++v) {
    builder.add_unaries(std::array{v}, std::array{0.0, noisy[v] == '1' ? 2.0 : -2.0});
    if (v > 0) builder.add_potts(std::array{v - 1, v}, std::array{0.0, -1.5});  // {equal, differ}
  }
  const sceneparse::Graph graph = builder.freeze();

  const sceneparse::MapResult best = sceneparse::solve_map(graph);
  std::cout << noisy << " -> ";
  for (const int label : best.labels) std::cout << label;
  std::cout << "\nP(third bit is 1) = "
            << sceneparse::solve_marginals(graph).marginals[graph.label_offsets()[2] + 1] << '\n';
  return best.exact() ? 0 : 1;
}

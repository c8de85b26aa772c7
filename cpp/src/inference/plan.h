#pragma once

// The topology of a graph, laid out for passes over its variables.
//
// One update serves every temperature T. Variable v sums its unary and its messages into a belief B_v, and
// gives each factor f ahead of it
//
//     lambda_vf = rho_f scale_v B_v - m_fv,
//
// from which f makes its message to the next variable u, with smax a soft maximum at temperature T rho_f:
//
//     m_fu(x_u) = smax over x_f but x_u of [theta_f(x_f) + sum over v but u of lambda_vf(x_v)] - delta_f.
//
// Convex BP has rho_f = c_f and scale_v = 1 / (c_v + sum of its c_f). SRMP, which is TRW-S on pairwise
// graphs, has rho_f = 1 and scale_v = 1 / max(factors behind, factors ahead). After a backward pass the dual
// is
//
//     sum_f delta_f + sum_v residual_v smax_T(scale_v B_v),   residual_v = 1 / scale_v - sum of rho_f ahead,
//
// and it is an upper bound whenever no residual is negative.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "sceneparse/graph/graph.h"
#include "sceneparse/inference/belief_propagation.h"

namespace sceneparse {

/// Vectors over labels are padded to a multiple of this: a cache line, and the widest vector.
inline constexpr int kLine = 8;
constexpr int pad_to_line(int count) { return (count + kLine - 1) / kLine * kLine; }

/// A variable, in sweep order. Its links of each sort run up to those of the next node; those to earlier
/// variables come first, and those to later ones start at the split.
struct Node {
  int variable;
  int num_labels;
  int label_offset;
  int edges;
  int edge_split;
  int switches;
  int switch_split;
  int memberships;
  int hub;  ///< Its index in `hubs`, or -1.
  double scale;
  double residual;
};

/// One end of a Potts factor or a dense table of two variables. The two ends share one slot, which holds the
/// message to whichever is visited next.
struct Edge {
  std::uint32_t slot;  ///< In lines.
  int other;           ///< The variable at the other end.
  int table;  ///< Potts: its first parameter. Dense: ~(2 * index in `pair_tables` + position in scope).
  float rho;

  [[nodiscard]] bool is_potts() const { return table >= 0; }
};

/// A dense table of two variables, which several edges may share.
struct PairTable {
  int parameter;
  std::array<int, 2> shape;
  float rho;
};

/// The ends of the pairwise factors that see each variable only through "is its label this one?":
/// label-switch factors, and all that join two binary variables. A message is then one number. Parallel
/// arrays.
struct Switches {
  Buffer<int> label;
  Buffer<int> other;
  Buffer<int> twin;  ///< The index of the other end.
  Buffer<int> parameter;
  Buffer<std::array<std::uint8_t, 4>> entries;  ///< Counted from `parameter`, by 2 * this end + other end.
  Buffer<double> rho;
};

/// Any other factor. Its members keep both m and lambda.
struct Clique {
  int factor;
  int members;
  float rho;
  std::size_t work;  ///< Its share of the workspace, which lasts through a pass.
};

struct Member {
  int clique;
  int rank;  ///< In the clique, by sweep order.
  int num_labels;
  std::size_t slot;  ///< m; lambda follows.
};

/// A variable whose factors echo its belief back, negated and amplified by up to `gain` = sum rho_f (1 -
/// rho_f), so that plain updates can oscillate. Its forward steps are shortened while they do.
struct Hub {
  std::size_t slot;  ///< The belief it last sent, the step that it last wanted, and 1 - the share it took.
  double gain;
};

/// Where the sorts of message lie in one buffer: edges, switches, members and hubs.
struct MessageLayout {
  std::size_t switches = 0;
  std::size_t members = 0;
  std::size_t hubs = 0;
  std::size_t size = 0;
  /// Tells apart plans whose messages have different meanings.
  std::uint64_t fingerprint = 0;

  bool operator==(const MessageLayout&) const = default;
};

struct Messages {
  MessageLayout layout;
  Schedule schedule;
  Buffer<double> values;
};

struct Plan {
  /// `entropy` is null for MAP. Factors that are true in `omitted` get no links, but the order and the
  /// counting numbers stay those of the whole graph.
  Plan(const Graph& graph, Schedule schedule, const Entropy* entropy, const std::vector<bool>& omitted = {});

  [[nodiscard]] int num_nodes() const { return static_cast<int>(nodes.size()) - 1; }
  /// Whether the edges' messages outgrow a core's own cache, so that memory traffic sets the pace.
  [[nodiscard]] bool beyond_cache() const { return layout.switches * sizeof(double) > (1U << 20); }

  Schedule schedule;
  bool exact = false;       ///< A forest, in an order and with weights that make the answer exact.
  bool gives_bound = true;  ///< No residual is negative.
  double dilution = 1;      ///< The most by which rho_f scale_v divides a belief.
  Buffer<Node> nodes;       ///< With a sentinel.
  Buffer<Edge> edges;
  std::vector<PairTable> pair_tables;
  Switches switches;
  std::vector<Hub> hubs;
  std::vector<Clique> cliques;
  std::vector<Member> members;   ///< By clique, then by position in its scope.
  std::vector<int> visits;       ///< By clique, the positions in sweep order.
  std::vector<int> memberships;  ///< By node, indices into `members`.
  std::vector<int> constants;    ///< The parameters of factors with no variables.
  MessageLayout layout;
  std::size_t work_size = 0;
  int max_labels = 0;  ///< Padded.
  std::size_t max_clique_scratch = 0;
};

/// How a factor's messages are stored.
enum class LinkSort : std::uint8_t { kEdge, kSwitch, kClique };
LinkSort link_sort(const Factor& factor);

}  // namespace sceneparse

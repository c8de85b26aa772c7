#include "inference/propagator.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "sceneparse/graph/parallel.h"
#include "sceneparse/graph/require.h"

namespace sceneparse {
namespace {

// Next to a log-potential below this, a double has no digits left for ordinary ones. It counts as forbidden.
constexpr double kLowestFinite = -1e15;
// A larger penalty would cost precision where it cancels.
constexpr double kPenaltyCap = 1e9;
// In units of the temperature, a cost whose probability is 0 in a double.
constexpr double kUnderflow = 1000;

// After n good iterations the momentum is n / (n + kRamp), up to a limit. Soft updates overshoot sooner.
constexpr double kRounding = 1e-14;
constexpr double kRamp = 2;
constexpr double kMaxHardMomentum = 0.9;
constexpr double kMaxSoftMomentum = 0.6;

// Threads share the page faults.
Buffer<double> zeros(std::size_t size, int threads) {
  constexpr std::size_t kChunk = 1 << 20;
  Buffer<double> values(size);
  parallel_for((size + kChunk - 1) / kChunk, threads, [&](std::size_t chunk, int /*worker*/) {
    std::fill_n(values.data() + chunk * kChunk, std::min(kChunk, size - chunk * kChunk), 0.0);
  });
  return values;
}

Buffer<double> raised(std::span<const double> values, double penalty) {
  Buffer<double> result(values.size());
  std::ranges::transform(values, result.begin(), [&](double value) { return std::max(value, -penalty); });
  return result;
}

}  // namespace

void check_temperature(double temperature) {
  require(temperature >= 1e-9 && temperature <= 1e9, "temperature is ", temperature,
          ", but must be from 1e-9 to 1e9; max_product solves temperature 0");
}

std::shared_ptr<Messages> start_messages(const Plan& plan, const Messages* warm_start, int threads) {
  if (warm_start == nullptr) {
    return std::make_shared<Messages>(Messages{plan.layout, plan.schedule, zeros(plan.layout.size, threads)});
  }
  require(
      warm_start->layout == plan.layout,
      "the warm start comes from a graph with other factors, or from a run with another schedule or other "
      "counting numbers");
  return std::make_shared<Messages>(*warm_start);
}

Propagator::Propagator(const Plan& plan, const Graph& graph, Buffer<double>& messages, Settings settings)
    : plan_(plan),
      graph_(graph),
      wavefront_(plan, graph, settings.threads),
      work_(plan.work_size),
      node_values_(plan.num_nodes()),
      // The slack keeps threads off each other's cache lines, and holds each one's largest change.
      scratch_stride_((scratch_size(plan) / kLine + 32) * kLine) {
  scratch_.assign(scratch_stride_ * wavefront_.threads(), 0.0);
  if (settings.temperature > 0) marginals_ = zeros(graph.unaries().size(), settings.threads);
  if (settings.damping > 0) trace_.assign(plan.layout.members, 0.0);
  sweep_.plan = &plan;
  sweep_.graph = &graph_;
  sweep_.prepared = &prepared_;
  sweep_.temperature = settings.temperature;
  sweep_.damping = settings.damping;
  sweep_.messages = messages.data();
  sweep_.work = work_.data();
  sweep_.node_values = node_values_.data();
  sweep_.marginals = marginals_.data();
  sweep_.trace = trace_.data();
  replace_infinities();
  sweep_.unaries = graph_.unaries().data();
  sweep_.parameters = graph_.parameters().data();
  SCENEPARSE_SIMD_SELECT(prepare)(sweep_, prepared_);
}

void Propagator::replace_infinities() {
  const auto [largest_unary, lowest_unary] = SCENEPARSE_SIMD_SELECT(measure)(graph_.unaries(), kLowestFinite);
  const auto [largest_entry, lowest_entry] =
      SCENEPARSE_SIMD_SELECT(measure)(graph_.parameters(), kLowestFinite);
  // No allowed labelling has a value beyond +-reach.
  const double reach = graph_.num_variables() * largest_unary + graph_.num_factors() * largest_entry;
  const double margin =
      plan_.dilution * (kUnderflow * sweep_.temperature + 4 * (largest_unary + largest_entry)) + 1;
  magnitude_ = std::max(largest_unary, largest_entry);
  // Floats would round away the ordinary numbers that a message holds beside a penalty.
  fits_floats_ = std::max(magnitude_, -lowest_entry) < 1e4;
  sweep_.penalty = std::min(3 * reach, kPenaltyCap) + margin;
  if (lowest_unary <= kLowestFinite) graph_ = graph_.with_unaries(raised(graph_.unaries(), sweep_.penalty));
  if (lowest_entry <= kLowestFinite)
    graph_ = graph_.with_parameters(raised(graph_.parameters(), sweep_.penalty));
  if (std::min(lowest_unary, lowest_entry) <= kLowestFinite) infeasible_below_ = -reach - margin / 2;
}

void Propagator::run(const Sweep& sweep, Pass pass) {
  const auto kernel = SCENEPARSE_SIMD_SELECT(run_pass);
  const auto change_of = [&](int worker) -> double& {
    return scratch_[worker * scratch_stride_ + scratch_size(plan_)];
  };
  const auto body = [&](int begin, int end, int worker) {
    change_of(worker) =
        std::max(change_of(worker), kernel(sweep, pass, begin, end, &scratch_[worker * scratch_stride_]));
  };
  wavefront_.run(pass != Pass::kBackward, std::cref(body));
  if (pass == Pass::kForward) change_ = 0;
  for (int worker = 0; worker < wavefront_.threads(); ++worker) {
    change_ = std::max(change_, std::exchange(change_of(worker), 0));
  }
}

double Propagator::sum_node_values() const {
  double total = std::reduce(node_values_.begin(), node_values_.end());
  for (const int parameter : plan_.constants) total += sweep_.parameters[parameter];
  return total;
}

void Propagator::forward() { run(sweep_, Pass::kForward); }

double Propagator::backward(bool record) {
  if (record) {
    trace_.resize(plan_.layout.members);
    if (!sweep_.soft()) beliefs_.resize(graph_.unaries().size());
    sweep_.trace = trace_.data();
    sweep_.beliefs = beliefs_.data();
  }
  sweep_.record = record;
  run(sweep_, Pass::kBackward);
  return sum_node_values();
}

double Propagator::descend() {
  if (std::isinf(dual_)) {
    forward();
    return dual_ = backward();
  }
  if (plan_.beyond_cache() && fits_floats_) {
    coarse_previous_.resize(plan_.layout.hubs);
  } else {
    previous_.resize(plan_.layout.hubs);
  }
  Sweep sweep = sweep_;
  sweep.previous = previous_.data();
  sweep.coarse_previous = coarse_previous_.data();
  sweep.momentum = std::min(sweep_.soft() ? kMaxSoftMomentum : kMaxHardMomentum, streak_ / (streak_ + kRamp));
  ++streak_;
  SCENEPARSE_SIMD_SELECT(extrapolate_others)(sweep);
  run(sweep, Pass::kForward);
  double dual = backward();
  if (sweep.momentum > 0 && dual > dual_ + kRounding * std::abs(dual_)) {
    std::ranges::copy(previous_, sweep_.messages);
    std::ranges::copy(coarse_previous_, sweep_.messages);
    forward();
    dual = backward();
    streak_ = 1;
  }
  return dual_ = dual;
}

void Propagator::restart() {
  dual_ = INFINITY;
  streak_ = 0;
}

void Propagator::add_expectations(std::span<double> expected) {
  SCENEPARSE_SIMD_SELECT(add_expectations)(sweep_, expected.data(), scratch_.data());
}

double Propagator::decode(std::vector<int>& labels) {
  labels.resize(plan_.num_nodes());
  decoded_members_.assign(sweep_.messages + plan_.layout.members, sweep_.messages + plan_.layout.hubs);
  Sweep sweep = sweep_;
  sweep.labels = labels.data();
  sweep.trace = decoded_members_.data();
  run(sweep, Pass::kDecode);
  double value = sum_node_values();
  for (const Clique& clique : plan_.cliques) value += graph_.factor(clique.factor).value(labels);
  return value;
}

Buffer<double> Propagator::reparametrization() const {
  // A node's links of each sort and side are in factor order, so cursors find a factor's.
  std::vector<Node> cursors(graph_.num_variables());
  std::vector<int> ranks(graph_.num_variables());
  for (int rank = 0; rank < plan_.num_nodes(); ++rank) {
    cursors[plan_.nodes[rank].variable] = plan_.nodes[rank];
    ranks[plan_.nodes[rank].variable] = rank;
  }
  Buffer<double> moved;
  auto member = plan_.members.begin();
  for (int f = 0; f < graph_.num_factors(); ++f) {
    const Factor factor = graph_.factor(f);
    const LinkSort sort = link_sort(factor);
    for (const int variable : factor.scope) {
      Node& node = cursors[variable];
      const int count = node.num_labels;
      moved.resize(moved.size() + count);
      double* phi = &moved.back() + 1 - count;
      // A factor's earliest variable takes its message, and the others give it their lambdas.
      if (sort == LinkSort::kClique) {
        const double* message = sweep_.messages + plan_.layout.members + member->slot;
        for (int k = 0; k < count; ++k) phi[k] = member->rank == 0 ? message[k] : -message[count + k];
        ++member;
        continue;
      }
      const bool earliest = ranks[variable] == std::min(ranks[factor.scope[0]], ranks[factor.scope[1]]);
      for (int k = 0; k < count; ++k) phi[k] = earliest ? 0 : -beliefs_[node.label_offset + k];
      if (sort == LinkSort::kSwitch) {
        const int end = (earliest ? node.switch_split : node.switches)++;
        phi[plan_.switches.label[end]] += sweep_.messages[plan_.layout.switches + end];
      } else {
        const std::size_t slot =
            std::size_t{plan_.edges[(earliest ? node.edge_split : node.edges)++].slot} * kLine;
        for (int k = 0; k < count; ++k) phi[k] = earliest ? sweep_.messages[slot + k] : -trace_[slot + k];
      }
    }
  }
  return moved;
}

}  // namespace sceneparse

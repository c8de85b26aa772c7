#include "inference/approximate_marginals.h"

#include <algorithm>
#include <numeric>

#include "inference/mini_bucket_estimates.h"
#include "sampling/site_sweep.h"
#include "sceneparse/graph/parallel.h"
#include "sceneparse/inference/belief_propagation.h"

namespace sceneparse {
namespace {

/// With this many effective draws a probability's standard error is at most 0.0025.
constexpr double kEnoughDraws = 40000;
/// With fewer, propagation among large mini-buckets is often more accurate.
constexpr double kFewDraws = 2000;
/// With fewer, their own count cannot be trusted.
constexpr double kLeastDraws = 20;

constexpr double kFirstWork = 1e6;
constexpr double kWorkGrowth = 12;
constexpr int kTighteningPasses = 5;
/// Where the bound stays this far above the estimate of log Z, no proposal will be good enough.
constexpr double kHopelessGap = 30;

/// The share of each label in Gibbs chains from random starts. The spread among the chains gives the
/// effective draws; if it shows that they have not mixed, nothing is returned. The model must forbid nothing.
Estimate run_chains(const Graph& graph, const WholeModel& whole, std::uint64_t seed, int threads,
                    const Deadline& deadline) {
  constexpr int kChains = 8;
  constexpr int kSweepsToMix = 2048;
  const Selection& selection = whole.model().selection;
  std::vector<RandomStream> streams;
  std::vector<std::vector<int>> states;
  for (int chain = 0; chain < kChains; ++chain) {
    RandomStream& random = streams.emplace_back(seed, chain);
    std::vector<int> own(selection.size());
    for (int v = 0; v < selection.size(); ++v) own[v] = random.below(selection.labels.count(v));
    states.push_back(whole.labelling(own));
  }
  const SiteSweep sweep(graph, selection.variables, states.front(), kChains * kSweepsToMix);

  // Each round is twice as long as the last, which it throws away as warm-up.
  Estimate estimate;
  std::vector<std::vector<double>> shares(kChains);
  for (int sweeps = 64; estimate.draws < kEnoughDraws; sweeps *= 2) {
    const Deadline watch;
    parallel_for(kChains, threads, [&](std::size_t chain, int) {
      std::vector<double> counts(graph.unaries().size(), 0);
      for (int done = 0; done < sweeps && !deadline.expired(); ++done) {
        sweep.run(states[chain], streams[chain]);
        for (const int v : selection.variables)
          counts[graph.label_offsets()[v] + states[chain][v]] += 1.0 / sweeps;
      }
      shares[chain] = whole.own_marginals(counts);
    });
    if (deadline.expired()) break;
    std::vector<double> means(selection.labels.items.size(), 0);
    double spread = 0;
    double variance = 0;
    for (std::size_t i = 0; i < means.size(); ++i) {
      for (const auto& share : shares) means[i] += share[i] / kChains;
      for (const auto& share : shares)
        spread += (share[i] - means[i]) * (share[i] - means[i]) / (kChains - 1);
      variance += means[i] * (1 - means[i]);
    }
    const double draws_a_chain = std::min<double>(variance / spread, sweeps);
    estimate = {};
    if (draws_a_chain >= kLeastDraws)
      estimate = {.marginals = std::move(means), .draws = draws_a_chain * kChains};
    const bool too_slow = draws_a_chain * kSweepsToMix < kLeastDraws * sweeps;
    if (too_slow || 2 * watch.elapsed() > deadline.remaining()) break;
  }
  return estimate;
}

double squared_distance(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus(),
                            [](double x, double y) { return (x - y) * (x - y); });
}

/// Moves `marginals` towards a sampler's by the share of their difference that its noise does not explain
/// (James and Stein), and returns that share.
double correct(std::span<double> marginals, const Estimate& sampled) {
  if (sampled.marginals.empty()) return 0;
  constexpr double kCaution = 2;  // Heavy-tailed weights make a sampler overrate its own draws.
  double noise = 0;
  for (std::size_t i = 0; i < marginals.size(); ++i) {
    const double probability = (sampled.marginals[i] * sampled.draws + marginals[i]) / (sampled.draws + 1);
    noise += kCaution * probability * (1 - probability) / sampled.draws;
  }
  const double difference = squared_distance(marginals, sampled.marginals);
  if (difference <= noise) return 0;
  const double share = 1 - noise / difference;
  for (std::size_t i = 0; i < marginals.size(); ++i)
    marginals[i] += share * (sampled.marginals[i] - marginals[i]);
  return share;
}

/// The stages of `approximate_marginals`, which refine `result`.
class Approximation {
 public:
  Approximation(const Graph& graph, const WholeModel& whole, std::span<const int> order, const Budget& budget,
                RandomStream& random, MarginalResult& result)
      : graph_(graph),
        whole_(whole),
        order_(order),
        budget_(budget),
        random_(random),
        result_(result),
        eliminator_(budget.threads) {}

  /// Samples from ever larger mini-buckets. Returns the work of the last.
  double sample(bool with_chains) {
    const double most_work = budget_.work() / 150;
    double work = std::min(kFirstWork + 4 * whole_.model().entries, most_work);
    // While larger mini-buckets are to come, only a good proposal is worth sampling from.
    const auto weigh_at = [&] { weigh(work, work < most_work ? 0.3 : 0.001); };
    weigh_at();
    if (with_chains && draws() < kEnoughDraws && std::ranges::min(whole_.model().values) != kForbidden) {
      chains_ = run_chains(graph_, whole_, random_.bits(), budget_.threads, share(0.35));
    }
    for (bool promising = true; promising && work < most_work && draws() < kEnoughDraws;) {
      const double earlier_bound = result_.bound;
      work = std::min(work * kWorkGrowth, most_work);
      weigh_at();
      promising =
          result_.bound - std::max(result_.log_z, mode().value) - 2 * (earlier_bound - result_.bound) <
          kHopelessGap;
    }
    return work;
  }

  void combine(double work, bool with_marginals) {
    std::vector<double> marginals = whole_.own_marginals(result_.marginals);
    const bool by_chains = chains_.draws > weighted_.draws;
    const Estimate& sampled = by_chains ? chains_ : weighted_;
    if (weighted_.draws < kFewDraws && draws() < kEnoughDraws) {
      // Even a few draws can tell which kind of propagation is nearer the truth.
      Estimate found = propagate_from_mode(work / 4);
      if (!found.marginals.empty() &&
          (draws() < kLeastDraws || squared_distance(found.marginals, sampled.marginals) <
                                        squared_distance(marginals, sampled.marginals))) {
        marginals = std::move(found.marginals);
        result_.log_z = found.log_z;
        result_.method = "mini-bucket propagation";
      }
    }
    const double share = correct(marginals, sampled);
    if (with_marginals ? share > 0.5 : weighted_.draws >= kLeastDraws) {
      result_.method = by_chains ? "Gibbs sampling" : "importance sampling";
    }
    if (weighted_.draws >= kLeastDraws) result_.log_z = weighted_.log_z;
    if (mode_) result_.log_z = std::max(result_.log_z, mode_->value);
    result_.log_z = std::min(result_.log_z, result_.bound);
    result_.marginals = whole_.marginals(marginals);
    result_.stop_reason = draws() >= kEnoughDraws ? StopReason::kConverged : StopReason::kTimeLimit;
  }

 private:
  [[nodiscard]] double draws() const { return std::max(weighted_.draws, chains_.draws); }
  [[nodiscard]] Deadline share(double of_the_rest) const {
    return Deadline(of_the_rest * budget_.deadline.remaining());
  }

  [[nodiscard]] std::optional<BucketTree> plan(double work) const {
    if (budget_.deadline.expired()) return std::nullopt;
    return largest_mini_buckets(whole_.model(), order_, work, budget_.entries - whole_.model().entries);
  }

  const MapResult& mode() {
    if (!mode_) {
      mode_ = solve_map(graph_, {.time_limit = std::clamp(budget_.deadline.remaining() / 20, 0.0, 10.0),
                                 .memory_limit = static_cast<std::size_t>(budget_.entries),
                                 .threads = budget_.threads});
    }
    return *mode_;
  }

  /// Bounds log Z with mini-buckets of that much work, and samples from them if `least_share` of the draws
  /// count.
  void weigh(double work, double least_share) {
    const auto tree = plan(work);
    if (!tree) return;
    try {
      const double bound = tighten_bound(*tree, eliminator_, kTighteningPasses, share(0.5));
      if (bound == kForbidden) reject_infeasible();
      result_.bound = std::min(result_.bound, bound);
      Estimate found = sample_by_importance(*tree, eliminator_, bound, least_share, kEnoughDraws,
                                            random_.bits(), budget_.threads, share(0.6));
      if (found.draws <= weighted_.draws) return;
      // Far below its bound, a sampler may agree with itself and yet have missed the mode, which alone
      // outweighs it.
      if (found.log_z > bound - 3 || found.log_z > mode().value - 1) weighted_ = std::move(found);
    } catch (const OutOfTime&) {
      return;
    }
  }

  Estimate propagate_from_mode(double work) {
    const auto tree = plan(work);
    if (!tree) return {};
    const Selection& selection = whole_.model().selection;
    std::vector<int> start;
    for (int v = 0; v < selection.size() && mode().value != kForbidden; ++v) {
      const std::span<const int> labels = selection.labels[v];
      start.push_back(static_cast<int>(std::ranges::find(labels, mode().labels[selection.variables[v]]) -
                                       labels.begin()));
    }
    return propagate_among_copies(*tree, eliminator_, start, share(0.98));
  }

  const Graph& graph_;
  const WholeModel& whole_;
  std::span<const int> order_;
  const Budget& budget_;
  RandomStream& random_;
  MarginalResult& result_;
  Eliminator eliminator_;
  Estimate weighted_;
  Estimate chains_;
  std::optional<MapResult> mode_;
};

}  // namespace

MarginalResult propagate(const Graph& graph, double seconds, int threads) {
  const Deadline deadline(seconds);
  SumProductOptions options;
  options.time_limit = seconds;
  options.threads = threads;
  options.tolerance = 1e-5;
  options.max_iterations = 100;
  MarginalResult plain = sum_product(graph, options);
  if (plain.stop_reason != StopReason::kIterationLimit) return plain;
  options.time_limit = deadline.remaining();
  options.warm_start = plain.messages;
  options.damping = 0.5;
  options.max_iterations = 400;
  MarginalResult damped = sum_product(graph, options);
  damped.iterations += plain.iterations;
  return damped;
}

MarginalResult approximate_marginals(const Graph& graph, const WholeModel& whole, std::span<const int> order,
                                     const Budget& budget, RandomStream& random, bool with_marginals) {
  MarginalResult result = propagate(graph, budget.deadline.remaining() / 10, budget.threads);
  if (result.exact()) return result;
  Approximation approximation(graph, whole, order, budget, random, result);
  approximation.combine(approximation.sample(with_marginals), with_marginals);
  return result;
}

}  // namespace sceneparse

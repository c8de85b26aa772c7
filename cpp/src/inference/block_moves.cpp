#include "inference/block_moves.h"

#include <algorithm>
#include <cmath>

#include "inference/elimination_order.h"

namespace sceneparse {
namespace {

constexpr double kSetUpWorkPerTable = 400;
constexpr double kSetUpWorkPerEntry = 8;
constexpr double kLargestBlock = 4000;

/// A value below any that a block's allowed labellings are likely to lose among themselves.
double penalty_for(const Graph& graph) {
  double largest = 1;
  for (const std::span<const double> values : {graph.unaries(), graph.parameters()}) {
    for (const double value : values) largest = std::max(largest, value == kForbidden ? 0 : std::abs(value));
  }
  return -1e4 * largest;
}

}  // namespace

Neighbourhoods::Neighbourhoods(const Graph& graph)
    : graph_(graph), is_free_(graph.num_variables()), taken_(graph.num_variables()) {
  for (int v = 0; v < graph.num_variables(); ++v) {
    const std::span<const double> unary = graph.unary(v);
    const auto is_allowed = [](double value) { return value != kForbidden; };
    const auto first = std::ranges::find_if(unary, is_allowed);
    is_free_[v] = first != unary.end() && std::any_of(first + 1, unary.end(), is_allowed);
  }
}

std::span<const int> Neighbourhoods::around(int start, int size, RandomStream& random) {
  for (const int variable : found_) taken_[variable] = false;
  found_.assign(1, start);
  taken_[start] = true;
  // Visits a list from a random place on, so that a hub costs no more than the block takes from it.
  const auto visit_until_full = [&](auto list, auto visit) {
    const int length = static_cast<int>(list.size());
    const int first = length > 2 ? random.below(length) : 0;
    for (int i = 0; i < length && std::ssize(found_) < size; ++i) visit(list[(first + i) % length]);
  };
  for (std::size_t next = 0; next < found_.size() && std::ssize(found_) < size; ++next) {
    visit_until_full(graph_.incidences(found_[next]), [&](Incidence incidence) {
      visit_until_full(graph_.factor(incidence.factor).scope, [&](int member) {
        if (taken_[member] || !is_free_[member]) return;
        taken_[member] = true;
        found_.push_back(member);
      });
    });
  }
  return found_;
}

BlockMoves::BlockMoves(const Graph& graph, RandomStream& random, double block_work)
    : graph_(graph),
      random_(random),
      block_work_(block_work),
      penalty_(penalty_for(graph)),
      neighbourhoods_(graph),
      tabulator_(graph) {
  for (int v = 0; v < graph.num_variables(); ++v) {
    if (neighbourhoods_.is_free(v)) free_.push_back(v);
  }
  block_sizes_.fill(16);
}

/// Calls `move(start)`, which returns its block nearest first, on uncovered variables in random order.
template <class Move>
void BlockMoves::cover(std::span<const int> variables, Move move) {
  std::vector<int> starts(variables.begin(), variables.end());
  random_.shuffle(std::span(starts));
  std::vector<bool> covered(graph_.num_variables());
  for (const int start : starts) {
    if (covered[start] || !neighbourhoods_.is_free(start)) continue;
    const std::span<const int> block = move(start);
    if (block.empty()) return;
    for (const int variable : block.first((2 * block.size() + 2) / 3)) covered[variable] = true;
  }
}

bool BlockMoves::plan(Selection selection, double max_work) {
  model_ = tabulator_.outline(std::move(selection));
  work_ += kSetUpWorkPerTable * model_.scopes.size();
  if (model_.entries > max_work) return false;
  EliminationOrder order = min_fill_order(model_, max_work);
  if (order.work > max_work) return false;
  work_ += order.work + kSetUpWorkPerEntry * model_.entries;
  order_ = std::move(order.variables);
  return true;
}

Selection BlockMoves::select(std::span<const int> block, int kind, std::span<int> labels) {
  guided_ = !guide_.empty() && random_.bernoulli(0.5);
  Selection selection;
  for (const int variable : block) {
    if (variable == pinned_) continue;
    offer_labels(variable, kChoices[kind], labels, selection.labels.items);
    selection.close(variable, labels);
  }
  return selection;
}

/// Takes a block too wide to eliminate, and holds enough of it fixed, preferring variables that are sure of
/// their label. Such a block reaches much further than a solid one.
std::span<const int> BlockMoves::plan_sparse(int start, int kind, std::span<int> labels) {
  const double size = std::min(block_sizes_[kind] * std::exp2(random_.uniform(1, 6)), kLargestBlock);
  const std::span<const int> block = around(start, static_cast<int>(size));
  model_ = tabulator_.outline(select(block, kind, labels));
  work_ += kSetUpWorkPerTable * model_.scopes.size();
  if (model_.entries > 4 * block_work_) return plan_around(start, kind, labels);
  const std::span<const double> guide = guided_ ? std::span<const double>(guide_) : graph_.unaries();
  std::vector<double> firmness;
  for (int v = 0; const int variable : model_.selection.variables) {
    const std::span<const int> offered = model_.selection.labels[v++];
    const double* scores = &guide[graph_.label_offsets()[variable]];
    const int rival = std::ranges::max(offered.subspan(1), {}, [&](int label) { return scores[label]; });
    firmness.push_back(std::pow(std::max(0.1, 1 + scores[offered[0]] - scores[rival]), 4) *
                       random_.uniform());
  }
  EliminationOrder order = narrow_order(model_, block_work_ / 32, firmness);
  work_ += order.work + kSetUpWorkPerEntry * model_.entries;
  order_ = std::move(order.variables);
  return block;
}

std::span<const int> BlockMoves::plan_around(int start, int kind, std::span<int> labels) {
  for (double& size = block_sizes_[kind];; size = std::max(1.0, 0.8 * size)) {
    const std::span<const int> block = neighbourhoods_.around(start, static_cast<int>(size), random_);
    if (!plan(select(block, kind, labels), block.size() == 1 ? HUGE_VAL : block_work_)) continue;
    if (std::ssize(block) == static_cast<int>(size)) size = std::min(1.04 * size + 0.1, kLargestBlock);
    return block;
  }
}

/// Offers the present label, first, and the allowed ones that do best, give or take noise, as things stand.
void BlockMoves::offer_labels(int variable, int choices, std::span<const int> labels,
                              std::vector<int>& offered) {
  const std::span<const double> unary = graph_.unary(variable);
  const int count = graph_.num_labels(variable);
  if (unary[labels[variable]] != kForbidden) offered.push_back(labels[variable]);
  const auto others = std::ssize(offered);
  for (int label = 0; label < count; ++label) {
    if (label != labels[variable] && unary[label] != kForbidden) offered.push_back(label);
  }
  if (std::ssize(offered) - others < choices) return;
  scores_.resize(count);
  if (guided_) {
    std::copy_n(&guide_[graph_.label_offsets()[variable]], count, scores_.begin());
  } else {
    graph_.conditional(variable, labels, scores_);
  }
  const double best = std::max(std::ranges::max(scores_), penalty_);
  for (double& score : scores_) score = (best - std::max(score, penalty_) + 1e-9) * random_.uniform(0.2, 1);
  std::ranges::nth_element(offered.begin() + others, offered.begin() + others + choices - 1, offered.end(),
                           {}, [&](int label) { return scores_[label]; });
  offered.resize(others + choices - 1);
}

/// Moves the planned block, and returns whether its value rose above that of the first labels offered.
bool BlockMoves::eliminate(Pass pass, std::span<int> labels) {
  tabulator_.fill(model_, labels, pass == Pass::kMax ? penalty_ : kForbidden);
  model_.constant = 0;
  double before = 0;
  for (int table = 0; table < model_.scopes.size(); ++table) before += model_.table(table).front();
  const BucketTree tree(model_, order_);
  std::vector<int> own(model_.num_variables(), 0);
  const Deadline none;
  Pace pace(none);
  eliminator_.reset(tree);
  const double after = eliminator_.forward(pass, own, pace);
  if (pass == Pass::kMax) {
    eliminator_.decode(own, pace);
  } else {
    eliminator_.sample(random_, own);
  }
  model_.selection.apply(own, labels);
  return after > before * (1 - 1e-10);
}

bool BlockMoves::improve(std::span<const int> variables, std::span<int> labels, const Deadline& deadline) {
  bool rose = false;
  cover(variables, [&](int start) {
    if (deadline.expired()) return std::span<const int>();
    const int kind = random_.below(kChoices.size());
    // Each shape of block gets time in step with its gains for its work.
    const auto promise = [](const Record& record) {
      return (record.gains + 1) / (record.work * record.work + 1);
    };
    const bool sparse = promise(records_[1]) > promise(records_[0]);
    const double work_before = work_;
    const std::span<const int> block =
        sparse ? plan_sparse(start, kind, labels) : plan_around(start, kind, labels);
    const bool gained = eliminate(Pass::kMax, labels);
    records_[sparse ? 1 : 0].gains += gained ? 1 : 0;
    records_[sparse ? 1 : 0].work += work_ - work_before;
    rose |= gained;
    return block;
  });
  return rose;
}

void BlockMoves::kick(int variable, std::span<int> labels) {
  std::vector<int> offered;
  offer_labels(variable, 2, labels, offered);
  labels[variable] = offered.back();
  pinned_ = variable;
  plan_sparse(variable, kChoices.size() - 1, labels);
  pinned_ = -1;
  eliminate(Pass::kMax, labels);
}

bool BlockMoves::fuse(std::span<int> labels, std::span<const int> proposal) {
  Selection selection;
  for (const int variable : free_) {
    if (labels[variable] == proposal[variable]) continue;
    selection.variables.push_back(variable);
    selection.labels.add(std::array{labels[variable], proposal[variable]});
  }
  const double max_work = 16 * block_work_ + 64.0 * selection.size();
  if (!plan(std::move(selection), max_work)) return false;
  eliminate(Pass::kMax, labels);
  return true;
}

void BlockMoves::resample(std::span<const int> variables, std::span<int> labels) {
  cover(variables, [&](int start) {
    const std::span<const int> block = plan_around(start, kChoices.size() - 1, labels);
    eliminate(Pass::kSum, labels);
    return block;
  });
}

}  // namespace sceneparse

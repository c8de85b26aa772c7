#include "sceneparse/pursuit/posterior.h"

#include <cmath>
#include <cstddef>
#include <utility>

#include "sceneparse/graph/parallel.h"
#include "sceneparse/graph/require.h"

namespace sceneparse::pursuit {
namespace {

void check(const Prior& prior, int categories) {
  const auto fits = [&](const Table& table) {
    return table.field && table.field->mesh().categories == categories &&
           std::isfinite(table.log_prior + table.log_normaliser);
  };
  if (prior.tables.empty() || !std::ranges::all_of(prior.tables, fits)) {
    reject("each table needs a field over all the categories, and a finite log prior");
  }
  const auto solid = [](const Shape& shape) {
    return shape.diameter > 0 && shape.height > 0 && shape.size_deviation > 0 && shape.aspect_deviation > 0;
  };
  if (std::ssize(prior.shapes) != categories || !std::ranges::all_of(prior.shapes, solid)) {
    reject("each category needs a diameter, height and deviations above 0");
  }
}

void record(const Chain& chain, Draw& draw) {
  draw.table = chain.table();
  draw.camera = chain.camera();
  draw.objects.clear();
  for (const Item& item : chain.items()) {
    draw.objects.push_back({.category = item.category,
                            .place = item.place,
                            .seen = item.seen,
                            .box = item.seen ? chain.view().box(item.centre, item.half) : Box{}});
  }
}

}  // namespace

Posterior::Posterior(Prior prior, Evidence evidence, const SamplerOptions& options)
    : prior_(std::move(prior)), evidence_(std::move(evidence)), threads_(options.threads) {
  check(prior_, annobits().categories());
  if (options.chains < 1) {
    reject("chains must be at least 1");
  }
  chains_.reserve(options.chains);
  for (int chain = 0; chain < options.chains; ++chain) {
    chains_.emplace_back(prior_, evidence_, RandomStream(options.seed, chain), options.plain);
  }
}

void Posterior::set_answers(std::span<const int> annocells, std::span<const double> log_likelihoods) {
  evidence_.set_answers(annocells, log_likelihoods);
}

void Posterior::sample(int warm_up, int draws, int thinning) {
  if (warm_up < 0 || draws < 1 || thinning < 1) {
    reject("warm_up must be at least 0, and draws and thinning at least 1");
  }
  draws_.resize(chains_.size() * draws);
  parallel_for(chains_.size(), threads_, [&](std::size_t index, int /*worker*/) {
    Chain& chain = chains_[index];
    chain.refresh();
    for (int draw = 0; draw < draws; ++draw) {
      for (int round = draw == 0 ? -warm_up : 0; round < thinning; ++round) {
        chain.round();
      }
      record(chain, draws_[(index * draws) + draw]);
    }
  });
}

std::vector<float> Posterior::beliefs() const {
  const std::size_t states = annobits().states();
  std::vector<float> result(kAnnocells * states);
  std::vector<Footprint> footprints;
  const float share = 1 / static_cast<float>(draws_.size());
  for (const Draw& draw : draws_) {
    footprints.clear();
    for (const Draw::Object& object : draw.objects) {
      if (object.seen) {
        footprints.push_back(annobits().footprint(object.category, object.box));
      }
    }
    const auto answers = annobits().answers(footprints);
    for (int annocell = 0; annocell < kAnnocells; ++annocell) {
      result[(annocell * states) + answers[annocell]] += share;
    }
  }
  return result;
}

}  // namespace sceneparse::pursuit

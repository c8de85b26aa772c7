#include "sceneparse/sampling/random.h"

#include <array>
#include <cmath>
#include <vector>

#include "harness.h"
#include "sceneparse/sampling/diagnostics.h"
#include "sceneparse/sampling/metropolis.h"

using namespace sceneparse;

namespace {

constexpr int kDraws = 40000;

template <class Draw>
double mean_of(Draw draw) {
  double sum = 0;
  for (int i = 0; i < kDraws; ++i) sum += draw();
  return sum / kDraws;
}

/// Four chains of x' = correlation x + noise, whose autocorrelation time is (1 + correlation) / (1 -
/// correlation).
std::vector<double> autoregression(double correlation) {
  RandomStream random(5);
  std::vector<double> draws(kDraws);
  for (int i = 1; i < kDraws; ++i) draws[i] = correlation * draws[i - 1] + random.normal();
  return draws;
}

}  // namespace

TEST(random_streams_repeat_and_are_uncorrelated) {
  CHECK(RandomStream(1, 2).bits() == RandomStream(1, 2).bits());
  CHECK(RandomStream(1, 2).bits() != RandomStream(2, 1).bits());
  int stream = 0;
  CHECK_NEAR(mean_of([&] {
               ++stream;
               return RandomStream(0, stream).uniform() * RandomStream(0, stream + 1).uniform();
             }),
             0.25, 0.005);
}

TEST(random_distributions_have_their_moments) {
  RandomStream random(3);
  CHECK_NEAR(mean_of([&] { return random.uniform(2, 4); }), 3, 0.02);
  CHECK_NEAR(mean_of([&] { return random.below(7); }), 3, 0.05);
  CHECK_NEAR(mean_of([&] { return random.exponential(); }), 1, 0.02);
  CHECK_NEAR(mean_of([&] { return std::pow(random.normal(1, 2), 2); }), 5, 0.15);
  CHECK_NEAR(mean_of([&] { return random.categorical(std::array{1.0, 0.0, 3.0, 0.0}); }), 1.5, 0.02);
  CHECK(random.categorical(std::array{0.0, 0.0}) == -1);
  std::array logs{-HUGE_VAL, 1000.0, -1000.0};
  CHECK(random.categorical_from_logs(logs) == 1);
}

TEST(metropolis_hastings_corrects_an_uneven_proposal) {
  // An exponential target, walked by multiplying: q(x | y) / q(y | x) = y / x.
  RandomStream random(4);
  MetropolisHastings move;
  double x = 1;
  CHECK_NEAR(mean_of([&] {
               const double y = x * std::exp(random.normal(0, 2));
               if (move.accept(random, x - y, std::log(y / x))) x = y;
               return x;
             }),
             1, 0.05);
  CHECK(move.acceptance_rate() > 0.2 && move.acceptance_rate() < 0.8);
  CHECK(!move.accept(random, NAN) && !move.accept(random, -HUGE_VAL));
}

TEST(diagnostics_find_the_autocorrelation_time) {
  for (const double correlation : {0.0, 0.8, -0.3}) {
    const Diagnostics found = diagnose(autoregression(correlation), 4);
    CHECK_NEAR(found.r_hat, 1, 0.01);
    CHECK_NEAR(found.effective_sample_size / kDraws * (1 + correlation) / (1 - correlation), 1, 0.15);
  }
}

TEST(diagnostics_expose_chains_that_do_not_mix) {
  CHECK(std::isinf(diagnose(std::array{0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0}, 2).r_hat));
  CHECK(diagnose(std::vector(8, 0.1), 2).r_hat == 1);
  CHECK(std::isnan(diagnose(std::array{1.0, 2.0, 3.0}, 1).r_hat));
  CHECK_THROWS(diagnose(std::vector(7, 0.0), 2), "equal length");
}

#include "sceneparse/pursuit/selection.h"

#include <Eigen/Core>
#include <algorithm>
#include <numbers>

#include "sceneparse/graph/parallel.h"
#include "sceneparse/graph/require.h"

namespace sceneparse::pursuit {
namespace {

constexpr int kBatch = 128;

double entropy(const Eigen::Ref<const Eigen::ArrayXf>& chances) {
  return -(chances * chances.max(1e-30F).log()).sum() / std::numbers::ln2;
}

}  // namespace

std::vector<double> mutual_information(std::span<const float> beliefs, std::span<const float> channel,
                                       int states, int threads) {
  if (states < 1 || channel.empty() || beliefs.size() % states != 0 || channel.size() % states != 0) {
    reject("beliefs need a column, and the channel a row, for each state");
  }
  const Eigen::Map<const Eigen::ArrayXXf> belief(beliefs.data(), states, std::ssize(beliefs) / states);
  const Eigen::Map<const Eigen::ArrayXXf> heard(channel.data(), std::ssize(channel) / states, states);
  std::vector<double> noise(states);
  for (int state = 0; state < states; ++state) {
    noise[state] = entropy(heard.col(state));
  }
  const int questions = static_cast<int>(belief.cols());
  std::vector<double> result(questions);
  parallel_for((questions + kBatch - 1) / kBatch, threads, [&](int batch, int /*worker*/) {
    Eigen::ArrayXf mixture(heard.rows());
    for (int question = batch * kBatch; question < std::min((batch + 1) * kBatch, questions); ++question) {
      if ((belief.col(question) > 0).count() < 2) {
        continue;
      }
      mixture.setZero();
      double expected_noise = 0;
      for (int state = 0; state < states; ++state) {
        if (const float chance = belief(state, question); chance > 0) {
          mixture += chance * heard.col(state);
          expected_noise += chance * noise[state];
        }
      }
      result[question] = std::max(entropy(mixture) - expected_noise, 0.0);
    }
  });
  return result;
}

}  // namespace sceneparse::pursuit

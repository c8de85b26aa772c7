#pragma once

#include <span>
#include <vector>

namespace sceneparse::pursuit {

/// For each question, the mutual information in bits between its true answer Y and the answer X that is
/// heard:
///
///   I(X; Y) = H(sum_y P(y) P(X | y)) - sum_y P(y) H(X | y).
///
/// `beliefs` is questions x `states`, with rows P(Y). `channel` is `states` x outcomes, with rows P(X | y).
/// With the identity for a channel this is H(Y), the slides' rule.
std::vector<double> mutual_information(std::span<const float> beliefs, std::span<const float> channel,
                                       int states, int threads = 0);

}  // namespace sceneparse::pursuit

#include "sceneparse/learning/fit.h"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <utility>

#include "sceneparse/graph/deadline.h"
#include "sceneparse/graph/require.h"

namespace sceneparse {
namespace {

using Vector = Eigen::ArrayXd;
using Evaluate = std::function<Evaluation(const Query&)>;

constexpr int kMaxSweeps = 4;
constexpr int kConvergedSweeps = 1000;
constexpr double kCooling = 0.25;
// Progress is judged by the mean objective over this many steps.
constexpr int kWindow = 10;

double dot(const Vector& a, const Vector& b) { return a.matrix().dot(b.matrix()); }

Vector per_weight(const std::vector<double>& values, Eigen::Index size, const char* name) {
  if (values.size() == 1) return Vector::Constant(size, values[0]);
  require(std::ssize(values) == size, name, " has ", values.size(), " numbers for ", size, " weights");
  return Eigen::Map<const Vector>(values.data(), size);
}

struct Point {
  Vector weights;
  double value = 0;
  Vector gradient;
  Vector curvature;
};

// The L-BFGS estimate of the inverse Hessian, built on the diagonal that comes with each point.
class InverseHessian {
 public:
  // `predicted` is the change of gradient that the estimate so far gives for the step.
  void learn(Vector step, Vector change, const Vector& predicted) {
    // Latent variables and lagging messages can both bend the objective the wrong way. Powell's damping keeps
    // a fifth of the predicted curvature.
    const double expected = dot(step, predicted);
    const double found = dot(step, change);
    if (found < 0.2 * expected)
      change = predicted + 0.8 * expected / (expected - found) * (change - predicted);
    const double product = dot(step, change);
    if (!(product > 0)) return;
    const std::size_t memory = step.size() > 100'000 ? 10 : 30;
    pairs_.push_front({std::move(step), std::move(change), product});
    if (pairs_.size() > memory) pairs_.pop_back();
  }

  // Minus the inverse Hessian times the gradient, within the weights where `movable` is 1.
  [[nodiscard]] Vector direction(const Point& at, const Vector& movable) const {
    Vector result = -at.gradient * movable;
    std::vector<double> shares(pairs_.size());
    std::vector<double> inverses(pairs_.size());
    double scale = 0;
    for (std::size_t i = 0; i < pairs_.size(); ++i) {
      const Vector change = pairs_[i].change * movable;
      const double product = dot(pairs_[i].step, change);
      if (product <= 0.1 * pairs_[i].product) continue;  // It says little about these weights.
      if (scale == 0) scale = product / dot(change, change / at.curvature);
      inverses[i] = 1 / product;
      shares[i] = dot(pairs_[i].step, result) / product;
      result -= shares[i] * change;
    }
    result *= (scale == 0 ? 0.3 : scale) / at.curvature;
    for (std::size_t i = pairs_.size(); i-- > 0;) {
      result += (shares[i] - dot(pairs_[i].change, result) * inverses[i]) * pairs_[i].step * movable;
    }
    return result;
  }

 private:
  struct Pair {
    Vector step;
    Vector change;
    double product;
  };
  std::deque<Pair> pairs_;
};

// Quasi-Newton steps in a trust region. Each evaluation also advances the messages, so the objective at one
// point drifts, and a line search that demands a fall would stall.
class Learner {
 public:
  Learner(const Evaluate& evaluate, const std::vector<double>& weights, const FitOptions& options)
      : evaluate_(evaluate),
        options_(options),
        deadline_(options.time_limit),
        l2_(per_weight(options.l2, std::ssize(weights), "l2")),
        prior_(per_weight(options.prior, l2_.size(), "prior")),
        lower_(per_weight(options.lower_bounds, l2_.size(), "lower_bounds")) {
    point_.weights = per_weight(weights, l2_.size(), "weights");
    require(point_.weights.allFinite() && prior_.allFinite(),
            "the initial weights and the prior must be finite");
    require(l2_.allFinite() && (l2_ >= 0).all(), "l2 must be finite and not negative");
    require((lower_ < INFINITY).all(), "lower bounds must be numbers or -inf");
    point_.weights = point_.weights.max(lower_);
    query_.sweep_tolerance = options.inference_tolerance;
  }

  // Minimises at one temperature, and returns whether it converged.
  bool descend(double temperature, double tolerance) {
    query_.temperature = temperature;
    hessian_ = {};
    radius_ = INFINITY;
    point_ = probe(point_.weights);
    first_value_ = point_.value;
    recent_.fill(point_.value);
    double previous_mean = INFINITY;
    double mean = 0;
    for (int steps = 1, quiet = 0; quiet < 3; ++steps) {
      if (result_.iterations >= options_.max_iterations) return stop(StopReason::kIterationLimit);
      if (deadline_.expired()) return stop(StopReason::kTimeLimit);
      const double negligible = tolerance * std::abs(point_.value);
      const double before = point_.value;
      const double promised = step();
      quiet = std::max(promised, std::abs(point_.value - before)) <= negligible / 100 ? quiet + 1 : 0;
      ++result_.iterations;
      if (options_.callback && options_.callback({result_.iterations,
                                                  deadline_.elapsed(),
                                                  point_.value,
                                                  temperature,
                                                  sweeps_,
                                                  {point_.weights.begin(), point_.weights.end()}})) {
        return stop(StopReason::kCallback);
      }

      mean += point_.value / kWindow;
      if (steps % kWindow != 0) continue;
      if (mean > previous_mean - kWindow * negligible) {
        // No progress, though steps promise some: the messages lag, or the objective is as smooth as it gets.
        if (sweeps_ == kMaxSweeps || options_.inference_tolerance > 0) break;
        sweeps_ *= 2;
      }
      previous_mean = std::exchange(mean, 0);
    }
    return true;
  }

  FitResult finish() {
    result_.weights.assign(point_.weights.begin(), point_.weights.end());
    result_.objective = point_.value;
    result_.seconds = deadline_.elapsed();
    return result_;
  }

 private:
  bool stop(StopReason reason) {
    result_.stop_reason = reason;
    return false;
  }

  Point probe(const Vector& weights) {
    query_.weights.assign(weights.begin(), weights.end());
    query_.sweeps = options_.inference_tolerance > 0 ? kConvergedSweeps : sweeps_;
    const Evaluation data = evaluate_(query_);
    ++result_.evaluations;
    const Vector pull = l2_ * (weights - prior_);
    Point point{weights, data.value + dot(pull, weights - prior_) / 2,
                per_weight(data.gradient, weights.size(), "the gradient") + pull,
                per_weight(data.curvature, weights.size(), "the curvature") + l2_};
    require(std::isfinite(point.value) && point.gradient.allFinite(),
            "the objective or its gradient is not finite");
    // A weight that nothing uses has no gradient either.
    point.curvature = (point.curvature > 0).select(point.curvature, 1);
    return point;
  }

  // Tries one step, and returns the fall that the full quasi-Newton step promised.
  double step() {
    const Vector movable = (point_.weights > lower_ || point_.gradient < 0).cast<double>();
    const Vector direction = hessian_.direction(point_, movable);
    const double full_length = std::sqrt(dot(direction, direction * point_.curvature));
    double share = full_length > radius_ ? radius_ / full_length : 1;
    // Bounds can bend a long step uphill, but not a short one.
    const auto clipped = [&]() -> Vector { return (share * direction).max(lower_ - point_.weights); };
    for (int halvings = 0; halvings < 30 && dot(point_.gradient, clipped()) > 0; ++halvings) share /= 2;
    const Vector step = clipped();
    const double length = share * full_length;
    const double promised = -dot(point_.gradient, direction) / 2;

    Point trial = probe((point_.weights + step).max(lower_));
    hessian_.learn(step, trial.gradient - point_.gradient, -share * point_.gradient * movable);
    // While the slope has barely turned, a convex objective has fallen, whatever the drifting value says.
    const bool overshot = dot(trial.gradient, step) > -0.5 * dot(point_.gradient, step);
    if (trial.value <= (overshot ? std::ranges::max(recent_) : std::max(first_value_, point_.value))) {
      point_ = std::move(trial);
      radius_ = overshot ? length : std::max(std::isinf(radius_) ? 0 : radius_, 3 * length);
    } else {
      radius_ = 0.3 * length;
      if (++rejections_ < 2) return promised;
      point_ = probe(point_.weights);
    }
    rejections_ = 0;
    std::ranges::rotate(recent_, recent_.begin() + 1);
    recent_.back() = point_.value;
    return promised;
  }

  const Evaluate& evaluate_;
  const FitOptions& options_;
  Deadline deadline_;
  Vector l2_;
  Vector prior_;
  Vector lower_;
  Query query_;
  int sweeps_ = 1;
  Point point_;
  InverseHessian hessian_;
  double radius_ = 0;  // In the norm of the curvature.
  int rejections_ = 0;
  double first_value_ = 0;
  std::array<double, 3> recent_{};
  FitResult result_{.weights = {}, .stop_reason = StopReason::kConverged};
};

}  // namespace

FitResult fit(const Evaluate& evaluate, const std::vector<double>& weights, const FitOptions& options) {
  require(!weights.empty(), "there are no weights to learn");
  require(options.temperature >= 0, "temperature is ", options.temperature, ", but cannot be negative");
  require(options.tolerance >= 0 && options.inference_tolerance >= 0, "tolerances cannot be negative");
  Learner learner(evaluate, weights, options);
  // A cold objective is nearly piecewise linear, so warmer ones lead the way.
  const double target = options.temperature > 0 ? options.temperature : kHingeTemperature;
  double temperature = 1;
  while (temperature > 2 * target) {
    if (!learner.descend(temperature, 10 * options.tolerance)) return learner.finish();
    temperature *= kCooling;
  }
  learner.descend(target, options.tolerance);
  return learner.finish();
}

}  // namespace sceneparse

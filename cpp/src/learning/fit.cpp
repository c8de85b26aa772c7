#include "sceneparse/learning/fit.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <deque>

#include "sceneparse/graph/deadline.h"
#include "sceneparse/graph/require.h"

namespace sceneparse {
namespace {

using Vector = Eigen::ArrayXd;
using Evaluate = std::function<Evaluation(const Query&)>;

constexpr int kMaxSweeps = 32;
constexpr int kConvergedSweeps = 1000;
constexpr int kWindow = 5;
constexpr double kCooling = 0.25;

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
  void learn(const Point& from, const Point& to) {
    Pair pair{to.weights - from.weights, to.gradient - from.gradient, 0};
    pair.product = dot(pair.step, pair.change);
    // Latent variables and lagging messages can both bend the objective the wrong way.
    if (!(pair.product > 1e-4 * std::sqrt(dot(pair.step, pair.step * to.curvature) *
                                          dot(pair.change, pair.change / to.curvature)))) {
      return;
    }
    pairs_.push_front(std::move(pair));
    // A long memory costs little next to inference, unless there are very many weights.
    if (std::ssize(pairs_) > std::clamp<Eigen::Index>(2'000'000 / to.weights.size(), 10, 100))
      pairs_.pop_back();
  }

  void forget() { pairs_.clear(); }
  [[nodiscard]] bool empty() const { return pairs_.empty(); }

  // Minus the inverse Hessian times the gradient, within the weights where `movable` is 1.
  [[nodiscard]] Vector direction(const Point& at, const Vector& movable) const {
    Vector result = -at.gradient * movable;
    std::vector<double> shares(pairs_.size());
    std::vector<double> products(pairs_.size());
    double scale = 0;
    for (std::size_t i = 0; i < pairs_.size(); ++i) {
      const Vector change = pairs_[i].change * movable;
      products[i] = dot(pairs_[i].step, change);
      if (products[i] <= 0.1 * pairs_[i].product)
        products[i] = INFINITY;  // It says little about these weights.
      if (scale == 0) scale = std::isinf(products[i]) ? 0 : products[i] / dot(change, change / at.curvature);
      shares[i] = dot(pairs_[i].step, result) / products[i];
      result -= shares[i] * change;
    }
    result *= (scale == 0 ? 0.5 : scale) / at.curvature;
    for (std::size_t i = pairs_.size(); i-- > 0;) {
      result += (shares[i] - dot(pairs_[i].change, result) / products[i]) * pairs_[i].step * movable;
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
    hessian_.forget();
    point_ = probe(point_.weights);
    std::deque<double> values{point_.value};
    while (true) {
      if (result_.iterations >= options_.max_iterations) return stop(StopReason::kIterationLimit);
      if (deadline_.expired()) return stop(StopReason::kTimeLimit);
      const double negligible = tolerance * std::abs(point_.value);
      const bool stepped = step();
      if (!stepped && !recover(negligible)) return true;
      ++result_.iterations;
      if (options_.callback && options_.callback({result_.iterations,
                                                  deadline_.elapsed(),
                                                  point_.value,
                                                  temperature,
                                                  sweeps_,
                                                  {point_.weights.begin(), point_.weights.end()}})) {
        return stop(StopReason::kCallback);
      }
      if (!stepped) continue;
      values.push_back(point_.value);
      if (values.size() <= kWindow) continue;
      const auto [lowest, highest] = std::ranges::minmax(values);
      if (highest - lowest <= kWindow * negligible) return true;
      values.pop_front();
    }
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

  // A projected quasi-Newton step with a short backtracking search. Returns whether it lowered the objective.
  bool step() {
    const Vector movable = (point_.weights > lower_ || point_.gradient < 0).cast<double>();
    const Vector direction = hessian_.direction(point_, movable);
    double length = 1;
    for (int trials = hessian_.empty() ? 12 : 3; trials > 0 && !deadline_.expired(); --trials) {
      const Vector weights = (point_.weights + length * direction).max(lower_);
      const double promised = dot(point_.gradient, weights - point_.weights);
      if (promised == 0) return false;
      if (promised > 0) {
        length *= 0.1;
        continue;
      }
      Point trial = probe(weights);
      const double change = trial.value - point_.value;
      if (change <= 1e-4 * promised) {
        hessian_.learn(point_, trial);
        point_ = std::move(trial);
        return true;
      }
      length *= std::clamp(promised / (2 * (promised - change)), 0.05, 0.5);
    }
    return false;
  }

  // After a failed step, blames the messages if more sweeps move the objective, and otherwise the Hessian.
  // Returns false if neither is left to blame.
  bool recover(double negligible) {
    if (deadline_.expired()) return true;
    const double before = point_.value;
    const bool can_sweep = options_.inference_tolerance == 0 && sweeps_ < kMaxSweeps;
    sweeps_ = std::min(sweeps_ + (sweeps_ + 1) / 2, kMaxSweeps);
    point_ = probe(point_.weights);
    if (can_sweep && std::abs(point_.value - before) > negligible) return true;
    if (hessian_.empty()) return false;
    hessian_.forget();
    return true;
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
    if (!learner.descend(temperature, std::max(options.tolerance, 1e-3))) return learner.finish();
    temperature *= kCooling;
  }
  learner.descend(target, options.tolerance);
  return learner.finish();
}

}  // namespace sceneparse

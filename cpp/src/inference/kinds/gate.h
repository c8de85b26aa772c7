#pragma once

// OR and AND factors: a pass in time linear in the scope. AND is OR with every label flipped. The work area
// holds an Inputs for the members already passed, and one for the members from each step on.

#include "inference/kinds/clique.h"

SCENEPARSE_SIMD_BEGIN

/// The scores of a set of inputs being all off, of at least one being on, and of either.
struct Inputs {
  double none = 0;
  double some = kNothing;
  double any = 0;
};

template <bool kSoft>
SCENEPARSE_INLINE double soft_max(double a, double b, Temperature t) {
  constexpr double kNegligible = 40;
  if (!kSoft || std::abs(a - b) * t.inverse > kNegligible) return std::max(a, b);
  return soft_max<true>(splat(a), splat(b), t)[0];
}

template <bool kSoft>
Inputs join(Inputs a, Inputs b, Temperature t) {
  return {a.none + b.none, soft_max<kSoft>(a.some + b.any, a.none + b.some, t), a.any + b.any};
}

template <bool kSoft>
void gate_message(const CliqueView& clique, int step, double* out) {
  const Temperature t = clique.t;
  const int output = clique.arity() - 1;
  const int on = clique.factor.kind == FactorKind::kOr ? 1 : 0;
  const int off = 1 - on;
  auto* passed = reinterpret_cast<Inputs*>(clique.work);
  Inputs* from = passed + 1;
  const auto input = [&](int at) {
    const double* lambda = clique.lambda(clique.position(at));
    if (clique.position(at) == output) return Inputs{};
    return Inputs{lambda[off], lambda[on], soft_max<kSoft>(lambda[off], lambda[on], t)};
  };
  if (step <= 1) {
    *passed = from[clique.arity()] = {};
    for (int s = output; s > step; --s) from[s] = join<kSoft>(input(s), from[s + 1], t);
  }
  if (step > 0) *passed = join<kSoft>(*passed, input(step - 1), t);

  const Inputs others = join<kSoft>(*passed, from[step + 1], t);
  const double kept = clique.factor.parameters[0];
  const double broken = clique.factor.parameters[1];
  if (clique.position(step) == output) {
    out[off] = soft_max<kSoft>(others.none + kept, others.some + broken, t);
    out[on] = soft_max<kSoft>(others.none + broken, others.some + kept, t);
  } else {
    const double* lambda = clique.lambda(output);
    const double if_none = soft_max<kSoft>(lambda[off] + kept, lambda[on] + broken, t);
    const double if_some = soft_max<kSoft>(lambda[off] + broken, lambda[on] + kept, t);
    out[off] = soft_max<kSoft>(others.none + if_none, others.some + if_some, t);
    out[on] = others.any + if_some;
  }
}

SCENEPARSE_SIMD_END

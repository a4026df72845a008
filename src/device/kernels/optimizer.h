#pragma once

#include "device/kernels/step.h"

// The rules of kernels/optimizer.h, for one weight.
namespace fitmill::device {

/// A weight and its optimizer's state. Only Adam and FTRL use `second`.
struct Learner {
  float weight;
  float first;
  float second;

  FITMILL_PORTABLE void learn(const kernels::UpdateRule& rule, float gradient) {
    using enum kernels::Optimizer;
    const float rate = rule.learning_rate;
    gradient += rule.l2 * weight;
    if (rule.optimizer == kMomentum) {
      first = rule.momentum * first + gradient;
      weight -= rate * first;
    } else if (rule.optimizer == kAdagrad) {
      first += gradient * gradient;
      weight -= rate * (gradient / (std::sqrt(first) + rule.epsilon));
    } else if (rule.optimizer == kAdam) {
      first += (1 - rule.momentum) * (gradient - first);
      second += (1 - rule.beta2) * (gradient * gradient - second);
      weight -= rate * (first / (std::sqrt(second) + rule.epsilon));
    } else {
      if (second == 0) first = weight * rule.epsilon;
      const float old_root = std::sqrt(second);
      second += gradient * gradient;
      const float root = std::sqrt(second);
      first += (root - old_root) * weight - rate * gradient;
      const float excess = std::fmax(std::abs(first) - rate * rule.l1, 0.0F);
      if (second != 0) weight = std::copysign(excess, first) / (root + rule.epsilon);
    }
  }

  /// Shrinks the weight as `catch_up_rows` does, for `elapsed` on the table's clock.
  FITMILL_PORTABLE void catch_up(kernels::Optimizer optimizer, float epsilon, float elapsed) {
    const float state = kernels::state_count(optimizer) == 2 ? second : first;
    if (state == 0) return;
    if (optimizer != kernels::Optimizer::kMomentum) elapsed /= std::sqrt(state) + epsilon;
    weight *= std::exp(std::fmax(-elapsed, -30.0F));
    if (std::abs(weight) < 1e-20F) weight = 0;
  }
};

/// Updates several parameters at once. A row of its grid is a block of one parameter's weights.
struct UpdateParameters {
  struct Parameter {
    float* weights;
    /// Each state in turn.
    float* state;
    const float* gradients;
    int64_t size;
    /// The row of the grid after its last.
    int64_t end;
    bool decays;
  };
  static constexpr int kBlock = 256;
  static constexpr int kMostParameters = 24;

  const StepFacts* step;
  const Tally* tally;
  int count = 0;
  std::array<Parameter, kMostParameters> parameters{};

  [[nodiscard]] Grid grid() const { return {count == 0 ? 0 : parameters[count - 1].end, kBlock}; }
  FITMILL_PORTABLE void operator()(int64_t block, int column) const {
    int number = 0;
    while (parameters[number].end <= block) ++number;
    const auto [weights, state, gradients, size, end, decays] = parameters[number];
    const int64_t i = (end - 1 - block) * kBlock + column;
    if (i >= size || tally->is_broken()) return;

    kernels::UpdateRule rule = step->dense_rule;
    if (!decays) rule.l2 = 0;
    const bool has_second = kernels::state_count(rule.optimizer) == 2;
    Learner learner{weights[i], state[i], has_second ? state[size + i] : 0};
    learner.learn(rule, gradients[i]);
    weights[i] = learner.weight;
    state[i] = learner.first;
    if (has_second) state[size + i] = learner.second;
  }
};

}  // namespace fitmill::device

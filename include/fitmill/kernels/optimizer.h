#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace fitmill::kernels {

enum class Optimizer : uint8_t { kAdam, kAdagrad, kMomentum, kFtrl };

/// How many floats of state, all starting at zero, an optimizer keeps for each weight.
constexpr size_t state_count(Optimizer optimizer) {
  return optimizer == Optimizer::kAdam || optimizer == Optimizer::kFtrl ? 2 : 1;
}

/// What one step does to a weight.
struct UpdateRule {
  Optimizer optimizer = Optimizer::kAdagrad;
  /// Counts from 1. Adam corrects its bias by this.
  int64_t step = 1;
  float learning_rate = 0;
  /// Momentum's factor, and Adam's first beta.
  float momentum = 0;
  float beta2 = 0;
  float epsilon = 0;
  /// FTRL's alone.
  float l1 = 0;
  /// Adds `l2 * weight` to the gradient.
  float l2 = 0;
};

/// For Adam, the rule with its correction of bias folded into its rate and epsilon.
UpdateRule without_bias(UpdateRule rule);

/// Applies the gradient `a + b`, where `b` may be null. The weights' first state is at `state`,
/// and their second is `state_stride` further on.
void update_dense(const UpdateRule& rule, std::span<float> weights, float* state,
                  size_t state_stride, const float* a, const float* b);

/// Row `index` of gradient matrix `source`.
struct GradientRow {
  uint32_t source;
  uint32_t index;
};

/// The two terms of a table row's gradient.
struct GradientTerms {
  GradientRow a;
  GradientRow b;
};

/// A run of columns in a table's rows, and the dense matrices that hold gradients for it.
struct ColumnGradients {
  size_t width = 0;
  std::span<const float* const> sources;
};

/// Updates scattered rows, given `terms` for each. A row holds its weights, which are the runs of
/// `columns` side by side, and then each of its states.
void update_rows(const UpdateRule& rule, std::span<float* const> rows, const GradientTerms* terms,
                 std::span<const ColumnGradients> columns);

/// Shrinks scattered rows as an L2 penalty would have in the steps since each was last shrunk.
/// After its `width` weights and their states, a row holds the `clock` of that time. The clock is
/// the sum, over the steps, of `decay_of_step`. A weight that has had no gradient stays as it is.
void catch_up_rows(const UpdateRule& rule, std::span<float* const> rows, size_t width, float clock);

/// How far the clock moves in a step of `rule` under a penalty whose gradient is `l2 * weight`.
double decay_of_step(const UpdateRule& rule, double l2);

}  // namespace fitmill::kernels

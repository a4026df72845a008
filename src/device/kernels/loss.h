#pragma once

#include "device/kernels/step.h"

namespace fitmill::device {

/// One head's part of `Heads::loss`. Adds the loss to the tally.
struct HeadLoss {
  enum class Kind : uint8_t { kLogistic, kCrossEntropy, kSquaredError };

  Kind kind;
  /// The head's own columns.
  Matrix logits;
  Matrix labels;
  Matrix gradients;
  const float* offsets;
  float unit;
  float head_weight;
  /// Null if all rows count equally.
  const float* weights;
  const StepFacts* step;
  Tally* tally;

  [[nodiscard]] Grid grid() const {
    return {(logits.rows + kRowsPerTeam - 1) / kRowsPerTeam, Grid::kTeam};
  }
  FITMILL_PORTABLE void operator()(int64_t block, int member) const {
    const int64_t end = std::min(logits.rows, (block + 1) * kRowsPerTeam);
    double loss = 0;
    for (int64_t row = block * kRowsPerTeam + member; row < end; row += kTeamSize)
      loss +=
          loss_of(row, step->loss_scale * head_weight * (weights == nullptr ? 1 : weights[row]));
    loss = team_sum(loss);
    if (member == 0) atomic_add(&tally->loss, loss);
  }

 private:
  static constexpr int kRowsPerTeam = 32;

  [[nodiscard]] FITMILL_PORTABLE float value(int64_t row, int column) const {
    return logits.load(row, column) * unit + offsets[column];
  }

  [[nodiscard]] FITMILL_PORTABLE float loss_of(int64_t row, float weight) const {
    const float label = labels.load(row, 0);
    float largest = value(row, 0);
    for (int i = 0; i < logits.width; ++i) {
      if (!std::isfinite(value(row, i))) return NAN;
      largest = std::fmax(largest, value(row, i));
    }
    if (kind == Kind::kSquaredError) {
      const float error = (largest - label) / unit;
      gradients.store(row, 0, 2 * weight * error);
      return weight * error * error;
    }
    if (kind == Kind::kLogistic) {
      const float decayed = std::exp(-std::abs(largest));
      gradients.store(row, 0, weight * ((largest < 0 ? decayed : 1) / (1 + decayed) - label));
      return weight * (std::fmax(largest, 0.0F) - label * largest + std::log1p(decayed));
    }
    const int truth = static_cast<int>(label);
    float total = 0;
    for (int i = 0; i < logits.width; ++i) total += std::exp(value(row, i) - largest);
    for (int i = 0; i < logits.width; ++i)
      gradients.store(row, i,
                      weight * (std::exp(value(row, i) - largest) / total - (i == truth ? 1 : 0)));
    return weight * (std::log(total) + largest - value(row, truth));
  }
};

}  // namespace fitmill::device

#pragma once

#include <array>
#include <span>

#include "fitmill/base/task.h"
#include "fitmill/metrics/metrics.h"

namespace fitmill {

/// What one head said of some rows, beside the truth. Each array has a value for each row, or none.
struct Outcomes {
  Task task = Task::kBinary;
  /// The probability of the positive class, which lies strictly between 0 and 1; the probability of
  /// the true class among many; or the predicted value.
  std::vector<float> scores;
  std::vector<float> labels;
  /// Among many classes, the most probable.
  std::vector<float> guesses;
  std::vector<float> weights;
  /// The key of each row's group, for the grouped AUC.
  std::vector<uint64_t> groups;

  [[nodiscard]] double weight(size_t row) const { return weights.empty() ? 1 : weights[row]; }

  [[nodiscard]] Outcomes select(std::span<const size_t> rows) const;
};

/// Appends to each head's outcomes.
void append(std::span<Outcomes> heads, std::span<const Outcomes> more);

/// Every metric of the task, exact and weighted. docs/evaluation.md defines them.
Metrics measure(const Outcomes& outcomes);

using Point = std::array<double, 2>;

/// Charts of a few hundred points at most. Those that do not suit the task are empty.
struct Curves {
  /// False against true positive rate.
  std::vector<Point> roc;
  /// Recall against precision.
  std::vector<Point> precision;
  /// Mean prediction against mean label, in bins of about equal size.
  std::vector<Point> calibration;
  /// A class's number against its recall.
  std::vector<Point> recall;
};

Curves trace_curves(const Outcomes& outcomes);

}  // namespace fitmill

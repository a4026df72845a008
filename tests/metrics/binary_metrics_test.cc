#include "fitmill/metrics/binary_metrics.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "support.h"

namespace fitmill {
namespace {

using Floats = std::vector<float>;

Metrics metrics_of(const Floats& probabilities, const Floats& labels) {
  BinaryMetrics metrics;
  metrics.add(probabilities, labels);
  return metrics.result();
}

TEST(BinaryMetrics, MatchASmallWorkedExample) {
  const Metrics metrics = metrics_of({0.25, 0.5, 0.5, 0.75}, {0, 0, 1, 1});
  EXPECT_EQ(metrics.auc, 0.875);
  EXPECT_DOUBLE_EQ(metrics.log_loss, -(std::log(0.75) + std::log(0.5)) / 2);
  EXPECT_EQ(metrics.accuracy, 0.75);
  EXPECT_EQ(metrics.calibration, 1);
}

TEST(BinaryMetrics, AucCountsEveryPairAndMergingChangesNoBit) {
  Random random(1);
  Floats probabilities;
  Floats labels;
  std::array<BinaryMetrics, 2> parts;
  for (int i = 0; i < 700; ++i) {
    labels.push_back(random.below(2));
    probabilities.push_back((1 + random.below(20) + 3 * labels.back()) / 25);
    parts[random.below(2)].add({&probabilities.back(), 1}, {&labels.back(), 1});
  }
  double wins = 0;
  double pairs = 0;
  for (size_t i = 0; i < labels.size(); ++i) {
    for (size_t j = 0; j < labels.size(); ++j) {
      if (labels[i] <= labels[j]) continue;
      pairs += 1;
      wins += probabilities[i] == probabilities[j]
                  ? 0.5
                  : static_cast<double>(probabilities[i] > probabilities[j]);
    }
  }
  const Metrics whole = metrics_of(probabilities, labels);
  EXPECT_DOUBLE_EQ(*whole.auc, wins / pairs);
  parts[1].merge(parts[0]);
  EXPECT_EQ(nlohmann::json(parts[1].result()), nlohmann::json(whole));
}

TEST(BinaryMetrics, OneClassLeavesAucUndefined) {
  EXPECT_THAT(describe(metrics_of({0.25}, {0})), HasSubstr("AUC undefined  log loss 0.2877"));
}

}  // namespace
}  // namespace fitmill

#include "fitmill/metrics/outcomes.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "support.h"

namespace fitmill {
namespace {

TEST(Outcomes, MatchASmallWorkedExample) {
  const Metrics metrics = measure({.scores = {0.25, 0.5, 0.5, 0.75}, .labels = {0, 0, 1, 1}});
  EXPECT_EQ(metrics["auc"], 0.875);
  EXPECT_DOUBLE_EQ(metrics["log_loss"], -(std::log(0.75) + std::log(0.5)) / 2);
  EXPECT_EQ(metrics["accuracy"], 0.75);
  EXPECT_EQ(metrics["calibration"], 1);
  EXPECT_EQ(nlohmann::json(nlohmann::json(metrics).get<Metrics>()), nlohmann::json(metrics));
}

TEST(Outcomes, AucCountsEveryPairAndOrderChangesNoBit) {
  Random random(1);
  Outcomes outcomes;
  auto& [task, scores, labels, guesses, weights, groups] = outcomes;
  std::vector<size_t> order;
  for (size_t i = 0; i < 700; ++i) {
    labels.push_back(random.below(2));
    scores.push_back((1 + random.below(20) + 3 * labels.back()) / 25);
    weights.push_back(random.below(4) / 3.0F);
    order.push_back(i);
  }
  double wins = 0;
  double pairs = 0;
  for (size_t i = 0; i < labels.size(); ++i) {
    for (size_t j = 0; j < labels.size(); ++j) {
      const double weight = labels[i] > labels[j] ? double{weights[i]} * weights[j] : 0;
      pairs += weight;
      wins += weight * (scores[i] == scores[j] ? 0.5 : static_cast<double>(scores[i] > scores[j]));
    }
  }
  EXPECT_NEAR(measure(outcomes)["auc"], wins / pairs, 1e-12);
  random.shuffle(std::span(order));
  EXPECT_EQ(nlohmann::json(measure(outcomes.select(order))), nlohmann::json(measure(outcomes)));
}

TEST(Outcomes, OneClassLeavesAucUndefined) {
  EXPECT_THAT(describe(measure({.scores = {0.25}, .labels = {0}})),
              HasSubstr("AUC undefined  log loss 0.2877"));
}

TEST(Outcomes, CurvesOfAPerfectRankingReachTheCorner) {
  const Curves curves = trace_curves({.scores = {0.1, 0.1, 0.8, 0.8}, .labels = {0, 0, 1, 1}});
  EXPECT_THAT(curves.roc, ElementsAre(Point{0, 0}, Point{0, 1}, Point{1, 1}));
  EXPECT_THAT(curves.precision, ElementsAre(Point{1, 1}, Point{1, 0.5}));
  EXPECT_NEAR(curves.calibration.at(0)[0], 0.45, 1e-6);
}

}  // namespace
}  // namespace fitmill

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "fitmill/base/range.h"
#include "metrics/ranking.h"

namespace fitmill {
namespace {

constexpr double kCurveStep = 0.005;
constexpr size_t kMostBins = 20;
constexpr size_t kFewestRowsInABin = 30;

void trace_thresholds(const Outcomes& outcomes, Curves& curves) {
  const Ranking ranking(outcomes);
  const Tally all = ranking.all();
  if (all.negatives == 0 || all.positives == 0) return;
  curves.roc = {{0, 0}};
  ranking.for_each_score([&](double /*score*/, Tally tied, Tally above) {
    const Tally chosen = above + tied;
    const Point point{chosen.negatives / all.negatives, chosen.positives / all.positives};
    const auto [x, y] = curves.roc.back();
    if (point[0] - x + point[1] - y < kCurveStep && chosen.total() < all.total()) return;
    curves.roc.push_back(point);
    curves.precision.push_back({point[1], chosen.positives / chosen.total()});
  });
}

std::vector<Point> trace_calibration(const Outcomes& outcomes) {
  std::vector<size_t> rows(outcomes.scores.size());
  std::ranges::iota(rows, 0);
  std::ranges::stable_sort(rows, {}, [&](size_t row) { return outcomes.scores[row]; });
  const size_t bins = std::clamp<size_t>(rows.size() / kFewestRowsInABin, 1, kMostBins);
  std::vector<Point> points;
  for (size_t bin = 0, at = 0; bin < bins; ++bin) {
    Point sums{};
    double total = 0;
    // Equal scores stay together, or a file sorted by label would look miscalibrated.
    const auto is_tied = [&] {
      return total > 0 && at < rows.size() &&
             outcomes.scores[rows[at]] == outcomes.scores[rows[at - 1]];
    };
    for (; at < nth_part(rows.size(), bins, bin).end || is_tied(); ++at) {
      const double weight = outcomes.weight(rows[at]);
      sums[0] += weight * outcomes.scores[rows[at]];
      sums[1] += weight * outcomes.labels[rows[at]];
      total += weight;
    }
    if (total > 0) points.push_back({sums[0] / total, sums[1] / total});
  }
  return points;
}

std::vector<Point> trace_recall(const Outcomes& outcomes) {
  std::map<float, Tally> by_class;
  for (size_t row = 0; row < outcomes.scores.size(); ++row) {
    Tally& tally = by_class[outcomes.labels[row]];
    (outcomes.guesses[row] == outcomes.labels[row] ? tally.positives : tally.negatives) +=
        outcomes.weight(row);
  }
  std::vector<Point> points;
  for (const auto& [label, tally] : by_class) {
    if (tally.total() > 0) points.push_back({label, tally.positives / tally.total()});
  }
  return points;
}

}  // namespace

Curves trace_curves(const Outcomes& outcomes) {
  if (outcomes.task == Task::kMulticlass) return {.recall = trace_recall(outcomes)};
  Curves curves{.calibration = trace_calibration(outcomes)};
  if (outcomes.task == Task::kBinary) trace_thresholds(outcomes, curves);
  return curves;
}

}  // namespace fitmill
